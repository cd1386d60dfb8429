package selftest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A test that only runs with a variable, or that a pattern selects, can drop out of every target of make, and go test still passes.
func TestMakeRunsTheTestsThatItNames(t *testing.T) {
	read := func(patterns ...string) (text string) {
		for _, pattern := range patterns {
			files, _ := filepath.Glob("../../../" + pattern)
			for _, file := range files {
				data, err := os.ReadFile(file)
				require.NoError(t, err)
				text += string(data)
			}
		}
		return text
	}
	find := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, strings.Split(match[1], "|")...)
		}
		require.NotEmpty(t, found, pattern)
		return found
	}
	targets, tests := read("Makefile", ".ci/run"), read("e2e/*_test.go", "internal/*/*_test.go", "internal/*/*/*_test.go")
	for prefix, pattern := range map[string]string{
		"": `-run '?(Test\w+)`, `Benchmark\w*`: `-bench '(.*?)'`,
		"TestCheck": `test-check RUN='(.*)'`, "TestReplay": `test-replay RUN='(.*)'`, "TestVolcano": `test-volcano-check RUN='(.*)'`,
	} {
		for _, name := range find(pattern, targets) {
			assert.True(t, regexp.MustCompile("func "+prefix+name).MatchString(tests), "%s selects no test", name)
		}
	}
	// Only the user can supply YuniKorn's program.
	for _, variable := range find(`Getenv\("(SEATRIAL_\w+)`, tests) {
		assert.True(t, strings.Contains(targets, variable+"=") || variable == "SEATRIAL_YUNIKORN", "no target sets %s", variable)
	}
}
