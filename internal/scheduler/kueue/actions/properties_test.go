package actions

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var api = kueue.Workload.GroupVersion()

// queueWith returns a ClusterQueue in the cohort, with 20m of the flavor x, and its LocalQueue.
func queueWith(name, limits, spec string) []string {
	return []string{
		fmt.Sprintf(`{apiVersion: %s, kind: LocalQueue, metadata: {name: %s}, spec: {clusterQueue: %[2]s}}`, api, name),
		fmt.Sprintf(`{apiVersion: %s, kind: ClusterQueue, metadata: {name: %s},
			spec: {cohortName: all, resourceGroups: [{flavors: [{name: x, resources: [{nominalQuota: 20m, %s}]}]}], %s}}`, api, name, limits, spec),
	}
}

type work struct {
	name, queue                       string
	millicores, priority, preemptions int
	admitted                          bool
}

// texts returns the Job and its Workload.
func (w work) texts() []string {
	admission := "null"
	if w.admitted {
		admission = "{podSetAssignments: [{flavors: {cpu: x}}]}"
	}
	return []string{
		fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {suspend: %t}}`, w.name, !w.admitted),
		fmt.Sprintf(`{apiVersion: %s, kind: Workload, metadata: {name: %s, ownerReferences: [{name: %[2]s, controller: true}]},
			spec: {queueName: %s, priority: %d, podSets: [{count: 1, template: {spec: {containers: [{resources: {requests: {cpu: %dm}}}]}}}]},
			status: {admission: %s, schedulingStats: {evictions: [{reason: Preempted, count: %d}]}}}`,
			api, w.name, w.queue, w.priority, w.millicores, admission, w.preemptions),
	}
}

func TestTheRulesOfAdmissionAndPreemption(t *testing.T) {
	const (
		within  = "preemption: {withinClusterQueue: LowerPriority}"
		reclaim = "preemption: {reclaimWithinCohort: Any}"
	)
	runs := func(queue string, millicores int) work {
		return work{name: "first", queue: queue, millicores: millicores, admitted: true}
	}
	waits := func(millicores, priority int) work {
		return work{name: "second", queue: "a", millicores: millicores, priority: priority}
	}
	victim := work{name: "first", queue: "a", millicores: 40, preemptions: 1}
	winner := func(priority int) work {
		return work{name: "second", queue: "a", millicores: 20, priority: priority, admitted: true}
	}
	for name, test := range map[string]struct {
		limitsOfA, specOfA, limitsOfB, specOfB, flavor string
		before, now                                    []work
		want                                           []string
	}{
		"all of the cohort is used":    {now: []work{runs("a", 40)}},
		"more than that":               {now: []work{runs("a", 41)}, want: []string{"over-quota"}},
		"more, but admitted earlier":   {before: []work{runs("a", 41)}, now: []work{runs("a", 41)}},
		"more than it may borrow":      {limitsOfA: "borrowingLimit: 10m", now: []work{runs("a", 31)}, want: []string{"over-quota"}},
		"more than the other lends":    {limitsOfB: "lendingLimit: 10m", now: []work{runs("a", 31)}, want: []string{"over-quota"}},
		"a held queue admits":          {specOfA: "stopPolicy: Hold", now: []work{runs("a", 10)}, want: []string{"inactive-queue-admits"}},
		"a held queue lends":           {specOfB: "stopPolicy: Hold", now: []work{runs("a", 40)}},
		"a held queue keeps its loan":  {specOfA: reclaim, specOfB: "stopPolicy: Hold", before: []work{runs("b", 40)}, now: []work{runs("b", 40), waits(20, 0)}},
		"a taint is ignored":           {flavor: "nodeTaints: [{key: k}]", now: []work{runs("a", 10)}, want: []string{"taint-ignored"}},
		"a taint keeps work waiting":   {flavor: "nodeTaints: [{key: k}]", now: []work{waits(10, 0)}},
		"work that just fits waits":    {now: []work{runs("b", 20), waits(20, 0)}, want: []string{"waits-though-it-fits"}},
		"work that is too large waits": {now: []work{runs("b", 20), waits(21, 0)}},
		"an owner does not reclaim":    {specOfA: reclaim, now: []work{runs("b", 40), waits(20, 0)}, want: []string{"does-not-reclaim"}},
		"a higher priority waits":      {specOfA: within, now: []work{runs("a", 40), waits(20, 1)}, want: []string{"does-not-preempt"}},
		"an equal priority waits":      {specOfA: within, now: []work{runs("a", 40), waits(20, 0)}},
		"a higher priority preempts":   {specOfA: within, before: []work{runs("a", 40)}, now: []work{victim, winner(1)}},
		"an equal priority preempts": {
			specOfA: within, before: []work{runs("a", 40)}, now: []work{victim, winner(0)}, want: []string{"preempted-against-policy"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := func(all []work) explore.Snapshot {
				texts := slices.Concat(queueWith("a", test.limitsOfA, test.specOfA), queueWith("b", test.limitsOfB, test.specOfB))
				texts = append(texts, fmt.Sprintf(`{apiVersion: %s, kind: ResourceFlavor, metadata: {name: x}, spec: {%s}}`, api, test.flavor))
				return testkit.Objects(t, append(texts, lists.FlatMap(all, work.texts)...)...)
			}
			violations, err := check(snapshot(test.before), snapshot(test.now))
			require.NoError(t, err)
			var rules []string
			for _, violation := range violations {
				// These queues have no status.
				if violation.Property != explore.Accounting {
					rules = append(rules, violation.Rule)
				}
			}
			assert.Equal(t, test.want, rules)
		})
	}
}

func TestAStatusIsRecounted(t *testing.T) {
	snapshot := testkit.Objects(t, slices.Concat(
		work{name: "first", millicores: 10, admitted: true}.texts(), work{name: "second", millicores: 20}.texts(),
	)...)
	workloads, err := explore.All[workload](snapshot, kueue.Workload)
	require.NoError(t, err)
	const status = `{apiVersion: %s, kind: LocalQueue,
		status: {pendingWorkloads: %d, reservingWorkloads: 1, admittedWorkloads: %d, flavorsUsage: [{name: x, resources: [{total: %s}]}]}}`
	for name, test := range map[string]struct {
		pending, admitted int
		usage             string
		want              explore.Map
	}{
		"all is right": {pending: 1, admitted: 1, usage: "10m", want: explore.Map{}},
		"pending":      {pending: 2, admitted: 1, usage: "10m", want: explore.Map{"pendingWorkloads": 1}},
		"admitted":     {pending: 1, admitted: 0, usage: "10m", want: explore.Map{"reservingWorkloads": 1, "admittedWorkloads": 1}},
		"usage":        {pending: 1, admitted: 1, usage: "30m", want: explore.Map{"flavorsUsage": []explore.Map{{"name": "${{ id }}-x", "resources": []explore.Map{{"total": "10m"}}}}}},
	} {
		t.Run(name, func(t *testing.T) {
			queues, err := explore.All[localQueue](testkit.Objects(t, fmt.Sprintf(status, api, test.pending, test.admitted, test.usage)), kueue.LocalQueue)
			require.NoError(t, err)
			assert.Equal(t, test.want, corrections(queues[0].Status, workloads))
		})
	}
}

func TestAProofDoesNotNameItsLane(t *testing.T) {
	violations, err := check(nil, testkit.Objects(t, queueWith("run-3-007-a", "", "")...))
	require.NoError(t, err)
	require.Len(t, violations, 1)
	assert.Equal(t, "the status of the ClusterQueue a is true to its objects", violations[0].Proof.Name)
	assert.Equal(t, explore.Map{"name": "${{ id }}-a"}, violations[0].Proof.Expect[0].(explore.Object)["metadata"])
}

func TestAJobNeedNotEndWhileItsPodsCannot(t *testing.T) {
	for terminating, wantBroken := range map[int32]bool{0: true, 1: false} {
		job := &batchv1.Job{Spec: batchv1.JobSpec{ActiveDeadlineSeconds: new(int64(1))}, Status: batchv1.JobStatus{Terminating: &terminating}}
		var admitted workload
		require.NoError(t, yaml.Unmarshal([]byte(`status: {admission: {clusterQueue: a}, conditions: [{type: QuotaReserved, status: "True"}]}`), &admitted))
		violation, isBroken := new(world).checkJob(job, []*workload{&admitted})
		assert.Equal(t, "job-does-not-end", violation.Rule)
		assert.Equal(t, wantBroken, isBroken)
	}
}
