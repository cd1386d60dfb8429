package frontend

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/seatrial-k8s/seatrial/internal/run"
)

// command returns the shell command that starts the front end with the given options.
func (in *Invocation) command(o run.Options) string {
	words := []string{shellescape.QuoteCommand(in.dialect.Begin(&o))}
	// Exempt the first words from redaction. They hold no secret, and must stay readable even if a Secret has the value "test".
	in.Options.Secrets.Exempt(words[0])
	flags := flagsOf(o)
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range flags[name] {
			switch {
			case in.Flags.Lookup(name).Value.Type() == "bool":
				words = append(words, "--"+name)
			case name == "set":
				words = append(words, in.quoteSet(value))
			default:
				words = append(words, shellescape.Quote("--"+name+"="+value))
			}
		}
	}
	return strings.Join(words, " ")
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// quoteSet quotes one --set flag for a shell. If the value holds a secret, the result refers to an environment variable instead.
// The shell reports an error if the user has not set that variable.
func (in *Invocation) quoteSet(setting string) string {
	name, text, _ := strings.Cut(setting, "=")
	if len(secretsOfSetting(setting)) == 0 && in.Options.Secrets.Redact(text) == text {
		return shellescape.Quote("--set=" + setting)
	}
	return shellescape.Quote("--set="+name+"=") + `"${` + notInVariable.ReplaceAllString(strings.ToUpper(name), "_") + `:?}"`
}
