package selftest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestTheExplorerWritesAScenarioThatOnlyTheFaultFails(t *testing.T) {
	dir := t.TempDir()
	const fault = "--fault=yunikorn/orphan-placeholders"
	out, err := run(t, dir, "--explore=yunikorn", fault, "--budget=20s")
	require.Error(t, err, out)
	written := readReport(t, dir)
	require.Empty(t, written.Errors, out)
	assert.True(t, slices.ContainsFunc(written.Scenarios, func(s report.Scenario) bool {
		return s.Name == "yunikorn/placeholders-outlive-job" && s.Status == report.Failed
	}), out)

	repeat := advised(t, dir, out, "repeat")
	finding := "--scenarios=" + filepath.Join("artifacts", "findings", "yunikorn", "placeholders-outlive-job")
	out, err = run(t, dir, finding, "--artifacts=again")
	assert.NoError(t, err, out)
	assert.Contains(t, outputOf(t, 1, repeat), "are gone with it")
}

func TestAKnownFindingIsOnlyCounted(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"known.yaml": "knownFindings: {yunikorn/placeholders-outlive-job: It is reported.}\n"})
	out, err := run(t, dir, "--explore=yunikorn", "--fault=yunikorn/orphan-placeholders", "--budget=1ms", "--config=known.yaml")
	require.NoError(t, err, out)
	assert.Equal(t, 1, readReport(t, dir).Count(report.Known))
	assert.NoDirExists(t, filepath.Join(dir, "artifacts", "findings"))
}

func TestACrashShowsAFaultThatTheScenarioAloneMisses(t *testing.T) {
	dir := t.TempDir()
	selection := []string{"-test.run=TestScenarios/kueue/^quota$", "--fault=kueue/forget-usage-on-restart"}
	out, err := run(t, dir, selection...)
	require.NoError(t, err, out)

	out, err = run(t, dir, append(selection, "--crash=kueue")...)
	require.Error(t, err, out)
	assert.Contains(t, out, "kueue was killed just after its")
	_, command, found := strings.Cut(regexp.MustCompile(`repeat: .*--crash-at=\S+`).FindString(out), "--crash-at=")
	require.True(t, found, out)

	out, err = run(t, dir, append(selection, "--crash=kueue", "--crash-at="+command)...)
	require.Error(t, err, out)
	assert.Contains(t, out, "1 were tried, of which 0 were not reached and 1 failed")
}

func TestAFakeWithoutFaultsSurvivesEachCrash(t *testing.T) {
	out, err := run(t, t.TempDir(), "-test.run=TestScenarios/kueue/^quota$", "--crash=kueue")
	require.NoError(t, err, out)
	assert.Regexp(t, `kueue had \d\d+ crash points. \d\d+ were tried, of which 0 were not reached and 0 failed`, out)
}
