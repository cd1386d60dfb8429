package frontend

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/seatrial-k8s/seatrial/internal/run"
)

// command returns the shell command with which the front end starts with some options.
func (in *Invocation) command(o run.Options) string {
	words := []string{shellescape.QuoteCommand(in.dialect.Begin(&o))}
	// The first words hold no secret, and must stay readable even if some Secret has the value "test".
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

// quoteSet returns one --set as a word for a shell. If its value holds a secret, the word reads the value from a variable.
// If the user has not set that variable, the shell says so.
func (in *Invocation) quoteSet(setting string) string {
	name, text, _ := strings.Cut(setting, "=")
	if len(secretsOfSetting(setting)) == 0 && in.Options.Secrets.Redact(text) == text {
		return shellescape.Quote("--set=" + setting)
	}
	return shellescape.Quote("--set="+name+"=") + `"${` + notInVariable.ReplaceAllString(strings.ToUpper(name), "_") + `:?}"`
}
