package selftest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// inFirstRound counts a team's jobs of an hour that have finished in little more than that.
func inFirstRound(jobs map[string]played, team string) (count int) {
	for name, job := range jobs {
		if strings.HasPrefix(name, team) && job.finish >= 0 && job.finish < 4000 {
			count++
		}
	}
	return count
}

func TestReplayShowsTheWeightsOfFairSharing(t *testing.T) {
	needsRealKueue(t)
	// Both teams have only what they borrow. A third holds all of it until both have queued their jobs.
	table := "name,queue,submitted,duration,gpu\nfirst,pool,0,100,8\n"
	for i := range 12 {
		table += fmt.Sprintf("a%d,a,10,1h,1\nb%[1]d,b,10,1h,1\n", i)
	}
	queues := func(weight int) string {
		const shares = "cohortName: c, preemption: {reclaimWithinCohort: Any}"
		return plainFlavor + kueueConfiguration("fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare]}") + teamQueues("pool", 8, "cohortName: c") +
			teamQueues("a", 0, fmt.Sprintf("%s, fairSharing: {weight: %d}", shares, weight)) + teamQueues("b", 0, shares)
	}
	got := replayOf(t, 0, map[string]string{"jobs.csv": table, "new.yaml": queues(3), "old.yaml": queues(1)},
		"--quota-only", `--require=queues["a/main"].wait.mean < old.queues["a/main"].wait.mean`)
	assert.Equal(t, []int{4, 4}, []int{inFirstRound(got.old, "a"), inFirstRound(got.old, "b")})
	assert.Equal(t, []int{6, 2}, []int{inFirstRound(got.jobs, "a"), inFirstRound(got.jobs, "b")})
	assert.Equal(t, []report.Effect{report.Gains, report.Loses, report.Same}, lists.Map(got.Changes, func(c report.QueueChange) report.Effect { return c.Effect }), got.out)
	assert.Contains(t, got.out, "## Seatrial replay: passed")
	assert.Contains(t, got.out, `Gains\: a/main.`)
}

func TestReplayShowsAdmissionFairSharing(t *testing.T) {
	needsRealKueue(t)
	// Two LocalQueues share one ClusterQueue. The one that has used it for hours has also queued its next job first.
	table := "name,namespace,queue,submitted,duration,gpu\nearlier,a,main,0,5h,8\nheavy,a,main,1h,1h,8\nlight,a,other,2h,1h,8\n"
	queues := func(mode string) string {
		return plainFlavor + kueueConfiguration("admissionFairSharing: {usageHalfLifeTime: 24h, usageSamplingInterval: 5m}") +
			teamQueues("a", 8, "admissionScope: {admissionMode: "+mode+"}") +
			"---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: other, namespace: a}, spec: {clusterQueue: a}}"
	}
	got := replayOf(t, 0, map[string]string{"jobs.csv": table, "new.yaml": queues("UsageBasedAdmissionFairSharing"), "old.yaml": queues("NoAdmissionFairSharing")}, "--quota-only")
	assert.InDelta(t, 4*3600, got.old["light"].wait, slack)
	assert.InDelta(t, 3*3600, got.jobs["light"].wait, slack)
	assert.InDelta(t, 5*3600, got.jobs["heavy"].wait, slack)
}

func TestReplayShowsWaitForPodsReady(t *testing.T) {
	needsRealKueue(t)
	// The quota is larger than the nodes. So the gang is admitted, and its one pod that gets a node keeps the small job out.
	table := "name,queue,submitted,duration,pods,gpu\nlong,a,0,2h,1,8\ngang,a,10,1h,2,8\nsmall,a,20,30,1,8\n"
	queues := func(timeout string) string {
		return plainFlavor + kueueConfiguration("waitForPodsReady: {timeout: "+timeout+"}") + teamQueues("a", 32, "")
	}
	got := replayOf(t, 0, map[string]string{"jobs.csv": table, "new.yaml": queues("10m"), "old.yaml": queues("100h")})
	assert.GreaterOrEqual(t, got.old["small"].wait, 7180.0)
	assert.Zero(t, got.old["gang"].evictions)
	assert.InDelta(t, 590, got.jobs["small"].wait, slack, "the gang is evicted 10 minutes after its admission")
	assert.GreaterOrEqual(t, got.jobs["gang"].evictions, 4)
	assert.Greater(t, got.jobs["gang"].wait, 7180.0)
	assert.Zero(t, got.jobs["long"].evictions, "a job whose pods run is not evicted when the clock jumps")
	assert.Zero(t, got.Total.Preemptions)
	assert.Less(t, got.Total.QuotaWait.Longest, 10.0, "nobody has waited for quota")
	assert.Greater(t, got.Total.NodeWait.Longest, 7170.0)
}

func TestReplaySplitsTheWaitByItsCause(t *testing.T) {
	needsRealKueue(t)
	got := replayOf(t, 0, map[string]string{
		// In a, the gang has no room for 1000 s, and Kueue admits nothing else until then. In b, the second job waits for a ResourceQuota.
		"jobs.csv": "name,queue,submitted,duration,pods,gpu\nlong,a,0,1000,1,8\ngang,a,10,10,2,8\nnext,a,20,10,1,0\nthird,a,30,10,1,0\nfirst,b,2000,500,1,1\nsecond,b,2010,10,1,1\n",
		"new.yaml": plainFlavor + kueueConfiguration("waitForPodsReady: {timeout: 1h, blockAdmission: true}") + teamQueues("a", 64, "") + teamQueues("b", 64, "") +
			"---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: one, namespace: b}, spec: {hard: {requests.nvidia.com/gpu: 1}}}",
	})
	a, b := got.Queues[0], got.Queues[1]
	assert.InDelta(t, (0+990+980+970)/4, a.NodeWait.Mean, slack)
	assert.Less(t, a.QuotaWait.Longest, float64(slack))
	assert.Zero(t, b.NodeWait.Longest)
	assert.InDelta(t, 490+30, b.QuotaWait.Longest, 45, "the Job controller tries again once a minute")
}

func TestReplayShowsATopology(t *testing.T) {
	needsRealKueue(t)
	// Kubernetes' scheduler spreads the two small jobs, so neither node has room for the whole one. Kueue packs them.
	table := "name,queue,submitted,duration,pods,cpu,gpu,topology\nsmall-1,a,0,20m,1,4,1,\nsmall-2,a,10,20m,1,4,1,\nwhole,a,20,1m,1,1,8,\n" +
		"one-node,a,1h,1m,3,1,4,kubernetes.io/hostname\n"
	const withTopology = `{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}, spec: {nodeLabels: {pool: gpu}, topologyName: t}}
`
	got := replayOf(t, 0, map[string]string{"jobs.csv": table, "new.yaml": withTopology + teamQueues("a", 16, ""), "old.yaml": plainFlavor + teamQueues("a", 16, "")})
	assert.InDelta(t, 1180, got.old["whole"].wait, slack)
	assert.InDelta(t, 1180, got.Old.Total.NodeWait.Longest, slack)
	assert.InDelta(t, 0, got.jobs["whole"].wait, slack)
	assert.Equal(t, 1, got.Total.NeverStarted)
	assert.Contains(t, got.Total.Stuck[0].Reason, "allows to fit only 2 out of 3 pod(s)")
}
