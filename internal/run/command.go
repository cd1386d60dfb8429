package run

import (
	"flag"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// command returns the shell command that runs one scenario again, on the same target and with the same seed.
// If realFlag is not empty, the command runs it on the local cluster, with that flag too.
func (f *Flags) command(test, name, realFlag string) string {
	elements := strings.Split(path.Join(test, testName(name)), "/")
	for i, element := range elements {
		elements[i] = "^" + regexp.QuoteMeta(element) + "$"
	}
	pattern := strings.Join(elements, "/")
	if f.Repeat != nil {
		return f.quoteCommand(f.Repeat(pattern, realFlag), pattern)
	}
	words := []string{os.Args[0], "-test.run", pattern}
	if dir, err := os.Getwd(); err == nil && f.UnderGoTest() {
		pkg, _ := filepath.Rel(f.Root, dir)
		words = []string{"go", "test", "./" + filepath.ToSlash(pkg), "-count=1", "-run", pattern}
		if realFlag != "" {
			// The first build of a controller can take longer than go test allows.
			words = append(words, "-timeout=1h")
		}
		words = append(words, "-args")
	}
	f.set.Visit(func(given *flag.Flag) {
		if strings.HasPrefix(given.Name, "test.") || slices.Contains([]string{"labels", "skip-labels", "feature", "skip-features", "faults", "seed", "budget", "shard", "watch"}, given.Name) {
			return
		}
		if given.Name == "fault" && realFlag != "" {
			return
		}
		for _, value := range valuesOf(given) {
			words = append(words, "--"+given.Name+"="+value)
		}
	})
	if realFlag != "" {
		words = append(words, realFlag)
	} else if !f.Kind && !f.onCluster() {
		words = append(words, "--seed="+f.other("seed"))
	}
	return f.quoteCommand(words, pattern)
}

// quoteCommand joins words for a shell. The words up to the pattern only name the program and the scenario, so they stay readable.
func (f *Flags) quoteCommand(words []string, pattern string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellescape.Quote(word)
		if setting, isSetting := strings.CutPrefix(word, "--set="); isSetting {
			quoted[i] = f.quoteSetting(setting)
		}
	}
	f.Secrets.Exempt(strings.Join(quoted[:slices.Index(words, pattern)+1], " "))
	return strings.Join(quoted, " ")
}
