package selftest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// These tests use testdata/turnstile, a scheduler of which Seatrial knows only the description.

func TestReplayNeedsOnlyADescription(t *testing.T) {
	requireVirtualClock(t)
	t.Parallel()
	files := map[string]string{
		"new.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: main, namespace: lab}, data: {cpu: "4"}}`,
		"jobs.csv": "name,namespace,queue,submitted,duration,pods,cpu\nfirst,lab,main,0,3600,3,1\nsecond,lab,main,600,600,2,1\nsmall,lab,main,700,60,1,1\nhuge,lab,main,9000,60,5,1\n",
	}
	own := "--scheduler=" + testdata(t, "turnstile")
	got := replayOf(t, 0, files, own)
	for name, wait := range map[string]float64{"first": 0, "second": 3000, "small": 2900, "huge": -1} {
		assert.InDelta(t, wait, got.jobs[name].wait, 2*slack, name)
	}
	assert.Equal(t, "turnstile", got.Scheduler)
	assert.Equal(t, 4.0, got.Queues[0].Use[0].Quota)
	require.Len(t, got.Total.Stuck, 1)
	assert.Equal(t, "its queue has no room for it, or for a Job before it", got.Total.Stuck[0].Reason)

	dir := testkit.WriteFiles(t, files)
	assert.Contains(t, exitsWith(t, 2, dir, "replay", "jobs.csv", "--queues=new.yaml"), "give the folder of its component.yaml with --scheduler")
	assert.Contains(t, exitsWith(t, 2, dir, "replay", "jobs.csv", "--queues=new.yaml", own, "--quota-only"), "its jobs need pods")
	assert.Contains(t, exitsWith(t, 2, dir, "replay", "jobs.csv", "--queues="+testdata(t, "queues/teams"), own), "there is no queue of turnstile")
	assert.Contains(t, exitsWith(t, 2, dir, "check", "new.yaml", own), "a check needs the quota rules of turnstile")
}

func TestTheExplorerNeedsOnlyADescription(t *testing.T) {
	if os.Getenv("SEATRIAL_EXPLORE") == "" {
		t.Skip("takes a minute; run make test-explore-described")
	}
	explore := func(code int, args ...string) (out, artifacts string) {
		artifacts = t.TempDir()
		return exitsWith(t, code, testdata(t, "turnstile"), append([]string{"explore", "turnstile", "--seed=1", "--budget=1ms", "--artifacts=" + artifacts}, args...)...), artifacts
	}
	out, _ := explore(0)
	assert.Contains(t, out, "12 histories")

	_, artifacts := explore(1, "--set=components.turnstile.settings.overbook=true")
	assert.DirExists(t, filepath.Join(artifacts, "findings", "turnstile", "over-quota-after-submit"))
}
