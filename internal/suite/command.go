package suite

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
		return shellescape.QuoteCommand(f.Repeat(pattern, realFlag))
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
		values := []string{given.Value.String()}
		if repeated, ok := given.Value.(*list); ok {
			values = *repeated
		}
		for _, value := range values {
			words = append(words, "--"+given.Name+"="+value)
		}
	})
	if realFlag != "" {
		words = append(words, realFlag)
	} else if !f.Kind && !f.onCluster() {
		words = append(words, "--seed="+f.other("seed"))
	}
	return shellescape.QuoteCommand(words)
}
