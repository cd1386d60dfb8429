package selftest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// filesUnder returns the text of each file by its path in a folder. It leaves out the lock of the artifacts.
func filesUnder(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == ".seatrial.lock" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

// writePass leaves the report of a run that has passed. The shard may be nil.
func writePass(t testing.TB, dir string, shard *report.Shard) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, report.Report{Shard: shard, Scenarios: []report.Scenario{{Name: "s", Status: report.Passed, Warnings: []string{"take care"}}}}.Write(dir))
}

func TestAUsersOwnReportIsNotReplaced(t *testing.T) {
	for _, args := range []string{"run s --simulat", "run s --simulate", "check nope", "explore kueue --simulate", "merge one", "--seed=x", "--scenarios=s"} {
		t.Run(args, func(t *testing.T) {
			dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIs("one"), "artifacts/report.md": "# Mine\n", "artifacts/junit.xml": "<testsuites/>"})
			before := filesUnder(t, dir)
			out, err := run(t, dir, strings.Fields(args)...)
			require.Error(t, err, out)
			assert.Equal(t, 1, strings.Count(out, "junit.xml and report.md, which Seatrial did not write"), out)
			assert.Equal(t, before, filesUnder(t, dir))
		})
	}
}

func TestUpdateFollowsNoLinkToAnotherKindOfFile(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIs("one"), "notes.yaml": "# Mine\n"})
	require.NoError(t, os.Symlink("../notes.yaml", filepath.Join(dir, "s/golden.yaml")))
	assert.Contains(t, exitsWith(t, 1, dir, "run", "s", "--simulate", "--update"), "is a link")
	assert.Equal(t, "# Mine\n", filesUnder(t, dir)["notes.yaml"])
}

func TestAWrongCommandLeavesNoPass(t *testing.T) {
	for args, code := range map[string]int{
		"run --simulat": 2, "run --artifacts=": 2, "explore": 2, "check --nodes=": 2, "merge": 2, "merge one two --output all": 2,
		"--no-such-flag --artifacts=artifacts": 2, "--seed=x": 2, "--kind --context=x": 1, "--parallel --fail-fast": 1,
		"-test.count=0": 1, "-test.run=TestNothing": 1, "-test.skip=TestScenarios": 1,
	} {
		t.Run(args, func(t *testing.T) {
			dir := t.TempDir()
			writePass(t, filepath.Join(dir, "artifacts"), nil)
			exitsWith(t, code, dir, strings.Fields(args)...)
			assert.Equal(t, report.Failed, readReport(t, dir).Verdict())
		})
	}
}

func TestMergeNeverWritesIntoAnInput(t *testing.T) {
	dir := t.TempDir()
	writePass(t, filepath.Join(dir, "artifacts"), &report.Shard{Index: 1, Count: 2})
	writePass(t, filepath.Join(dir, "two"), &report.Shard{Index: 2, Count: 2})
	writePass(t, filepath.Join(dir, "whole"), nil)
	before := filesUnder(t, dir)
	for _, args := range []string{
		"merge artifacts two", "merge artifacts two --output all", "merge --verbose ./artifacts/ two", "merge artifacts/report.json two", "merge",
		"merge artifacts two --artifacts=", "merge artifacts two --artifacts", "merge --artifacts artifacts two", "--verbose merge artifacts two",
		"merge whole two --artifacts whole --verbose",
	} {
		outputOf(t, 2, programOf(t, commandBinary, dir, strings.Fields(args)...))
		require.Equal(t, before, filesUnder(t, dir), args)
	}
	assert.Contains(t, exitsWith(t, 0, dir, "merge", "artifacts", "two", "--artifacts", "all"), "warning: take care")
}

func TestAnEmptyNameIsNoPath(t *testing.T) {
	for _, args := range []string{
		"EMPTY", "new EMPTY", "list EMPTY", "lint . EMPTY", "up EMPTY", "up --nodes=", "sweep --kubeconfig=", "lint --set components.kueue.binary=",
		"run --artifacts=", "merge one --artifacts=", "--artifacts=", "run EMPTY", "merge EMPTY", "check EMPTY", "check q --against=", "check q --write=", "explore EMPTY",
	} {
		t.Run(args, func(t *testing.T) {
			dir, words := t.TempDir(), strings.Fields(args)
			for i, word := range words {
				words[i] = strings.TrimPrefix(word, "EMPTY")
			}
			out, err := run(t, dir, words...)
			require.Error(t, err, out)
			assert.Contains(t, out, " is empty")
			for name := range filesUnder(t, dir) {
				assert.True(t, report.IsOwnFile(filepath.Join(dir, name)) && strings.HasPrefix(name, "artifacts/") && !strings.Contains(args, "--artifacts"), name)
			}
		})
	}
}

func TestOneRunAtATimeUsesAFolder(t *testing.T) {
	for _, target := range []string{"--simulate", "--run-pods"} {
		t.Run(target, func(t *testing.T) {
			if target == "--run-pods" {
				needsEnclosure(t)
			}
			dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIs("two")})
			first := startInBackground(t, dir, "run", "s", target, "--pause")
			first.waitFor(t, `paused`)
			before := filesUnder(t, dir)
			for _, args := range []string{"run s --simulate", "run s --simulat", "check s", "merge one", "--scenarios=s"} {
				out, err := run(t, dir, strings.Fields(args)...)
				require.Error(t, err, out)
				assert.Contains(t, out, "another run is using the folder", args)
			}
			exitsWith(t, 0, dir, "list", "s")
			exitsWith(t, 0, dir, "--lint", "--scenarios=s")
			assert.NotContains(t, exitsWith(t, 2, dir, "sweep", "--kubeconfig=missing"), "another run")
			assert.Equal(t, before, filesUnder(t, dir))

			require.NoError(t, first.command.Process.Kill())
			_ = first.command.Wait()
			assert.NotContains(t, exitsWith(t, 1, dir, "merge", "one"), "another run")
		})
	}
}

func TestBothFrontEndsPrintWarnings(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": "needs: [kueue]" + configMapIs("one") + "  - {restart: kueue, kill: true}\n"})
	for _, args := range []string{"run s --simulate", "--scenarios=s"} {
		assert.Regexp(t, `warning: s/scenario.yaml:\d+: kill means nothing`, exitsWith(t, 0, dir, strings.Fields(args)...))
	}
}
