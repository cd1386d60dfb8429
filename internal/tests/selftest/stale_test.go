package selftest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// searchCopier runs the stale search on testdata/copier, and returns the output, the artifacts folder and the points of each result.
func searchCopier(t *testing.T, code int, args ...string) (out, dir string, points map[report.PointResult][]string) {
	t.Helper()
	if err := clock.Check(); err != nil {
		t.Skip(err)
	}
	dir, points = t.TempDir(), map[report.PointResult][]string{}
	out = exitsWith(t, code, dir, append([]string{"run", testdata(t, "copier"), "--stale=copier", "--clusters=1"}, args...)...)
	for _, point := range readReport(t, dir).Points {
		points[point.Result] = append(points[point.Result], point.Point)
	}
	return out, dir, points
}

func TestACorrectOperatorSurvivesEachStaleView(t *testing.T) {
	_, dir, points := searchCopier(t, 0)
	assert.Len(t, points, 1)
	assert.Subset(t, points[report.PointPassed], []string{"1:create:secrets:1", "1:create:secrets:2:relist", "3:delete:configmaps:1:relist"})
	page, err := os.ReadFile(filepath.Join(dir, "artifacts", "report.html"))
	require.NoError(t, err)
	assert.Contains(t, string(page), "<td>3:delete:configmaps:1:relist </td><td>passed</td>")
}

func TestAStaleViewShowsAnOperatorThatTrustsItsCache(t *testing.T) {
	out, dir, points := searchCopier(t, 1, "--set=components.copier.settings.trustCache=true", "--points=create:.*:1$")
	assert.Equal(t, map[report.PointResult][]string{report.PointPassed: {"1:create:configmaps:1"}, report.PointFailed: {"1:create:secrets:1"}}, points)
	assert.Contains(t, out, "step 2 (there are two copies) is no longer true, now that copier has caught up")
	assert.Contains(t, outputOf(t, 1, advised(t, dir, out, "repeat")), "1 were tried, of which 0 were not reached and 1 failed")
}

func TestOnlyAnExpiredWatchShowsAMissedDeletion(t *testing.T) {
	_, _, points := searchCopier(t, 1, "--set=components.copier.settings.ignoreTombstones=true", "--points=delete:configmaps")
	assert.Equal(t, map[report.PointResult][]string{report.PointPassed: {"3:delete:configmaps:1"}, report.PointFailed: {"3:delete:configmaps:1:relist"}}, points)
}

func TestAScenarioThatCannotBearAPauseBlamesNoController(t *testing.T) {
	hurried := testkit.WriteFiles(t, map[string]string{"hurried/scenario.yaml": `
description: A short pod still runs after a change.
needs: [copier]
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: short}, spec: {restartPolicy: Never, containers: [{name: main, image: busybox, command: [sleep, "4"]}]}}
  - expect: &running {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: origin}, data: {copies: "1"}}
  - expect: {apiVersion: v1, kind: Secret}
  - {hold: *running, for: 1s}
`})
	out, dir, points := searchCopier(t, 2, hurried, "--run=hurried", "--points=create:secrets:1$")
	assert.Equal(t, map[report.PointResult][]string{report.PointInconclusive: {"3:create:secrets:1"}}, points)
	assert.Equal(t, []report.Status{report.Passed}, lists.Map(readReport(t, dir).Scenarios, func(s report.Scenario) report.Status { return s.Status }))
	assert.Contains(t, out, "this run proves nothing")
}
