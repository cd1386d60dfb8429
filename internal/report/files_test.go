package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var green = Report{Notices: []string{"one", "two\nlines"}, Scenarios: []Scenario{{Name: "s", Status: Passed}}}

func TestEachWrittenFileIsKnownAsSeatrials(t *testing.T) {
	for name, r := range map[string]Report{"passed": green, "empty": {}, "a skipped shard": {Shard: &Shard{Index: 1, Count: 2}}, "a check": {Queues: &Queues{}}} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, r.Write(dir))
			for file := range signatures {
				path := filepath.Join(dir, file)
				assert.True(t, IsOwnFile(path), file)
				data, err := os.ReadFile(path)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n")), 0o644))
				assert.True(t, IsOwnFile(path), "%s with a BOM and CRLF", file)
			}
		})
	}
}

func TestAReportWithoutAVerdictIsReplaced(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{jsonFile: `{"run": "r7k2xq", "started": "2026-01-01T00:00:00Z", "seconds": 1.5, "clusters": [], "scenarios": []}`})
	assert.NoError(t, green.Write(dir))
}

func TestAnotherProgramsFileStaysAndNoPassBesideIt(t *testing.T) {
	for name, tc := range map[string]struct{ file, text string }{
		"notes":             {markdownFile, "# Seatrial: passed\n\nOur notes on it.\n"},
		"pytest":            {junitFile, `<?xml version="1.0"?><testsuites><testsuite name="seatrial" errors="0"/></testsuites>`},
		"a page":            {htmlFile, "<!doctype html><title>Seatrial: passed</title>"},
		"similar JSON keys": {jsonFile, `{"verdict": "passed", "scenarios": []}`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, green.Write(dir))
			require.NoError(t, os.WriteFile(filepath.Join(dir, tc.file), []byte(tc.text), 0o644))
			require.ErrorContains(t, green.Write(dir), "holds "+tc.file+", which Seatrial did not write")
			for file := range signatures {
				data, err := os.ReadFile(filepath.Join(dir, file))
				require.NoError(t, err)
				if file == tc.file {
					assert.Equal(t, tc.text, string(data))
				} else {
					assert.Contains(t, string(data), "which Seatrial did not write")
				}
			}
		})
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	baseline := t.TempDir()
	require.NoError(t, green.Write(baseline))
	for name, tc := range map[string]struct {
		link    func(target, name string) error
		target  string
		refused bool
	}{
		"symbolic": {os.Symlink, jsonFile, true}, "dangling": {os.Symlink, "absent", true}, "hard": {os.Link, jsonFile, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, tc.link(filepath.Join(baseline, tc.target), filepath.Join(dir, jsonFile)))
			assert.Equal(t, tc.refused, Report{}.Write(dir) != nil)
			kept, err := Read(baseline)
			require.NoError(t, err)
			assert.Equal(t, Passed, kept.Verdict())
			assert.NoFileExists(t, filepath.Join(baseline, "absent"))
		})
	}
}
