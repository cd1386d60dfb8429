package checker

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	inLab    = "cohortName: lab"
	reclaims = "preemption: {reclaimWithinCohort: Any}"
	fair     = "fairSharing: {preemptionStrategies: [LessThanInitialShare]}"
	bigNode  = "[{allocatable: {cpu: 96, memory: 1000Gi, x.io/gpu: 64}}]"
)

var anyNode = flavorOf("f", "")

func TestBorrowing(t *testing.T) {
	two := anyNode + team("a", "f cpu=4 gpu=2,borrowingLimit:1", inLab) + team("b", "f cpu=6,lendingLimit:2 gpu=4", inLab)
	limitCPU := func(limit int64) func(*fakeCluster) {
		return func(f *fakeCluster) {
			f.override = func(p *probe, fits bool) bool {
				if cpu := p.total()["cpu"]; p.row.queue.Name == "a" && cpu > 0 {
					return cpu <= limit
				}
				return fits
			}
		}
	}
	for name, c := range map[string]struct {
		setup
		want []string
	}{
		"limits":                   {setup{objects: two, nodes: bigNode}, []string{"6 cpu, 3 gpu", "10 cpu, 6 gpu"}},
		"Kueue gives less":         {setup{objects: two, nodes: bigNode, prepare: limitCPU(4321)}, []string{"4.321 cpu, 3 gpu", "10 cpu, 6 gpu"}},
		"Kueue gives more":         {setup{objects: two, nodes: bigNode, prepare: limitCPU(7500)}, []string{"7.5 cpu, 3 gpu", "10 cpu, 6 gpu"}},
		"the nodes have less":      {setup{objects: two, nodes: "[{allocatable: {cpu: 96, x.io/gpu: 5}}]"}, []string{"6 cpu, 3 gpu", "10 cpu, 5 gpu (nodes)"}},
		"a ResourceQuota":          {setup{objects: two + object("ResourceQuota", "q, namespace: b", "hard: {requests.cpu: 7}"), nodes: bigNode}, []string{"6 cpu, 3 gpu", "7 cpu, 6 gpu (ResourceQuota)"}},
		"a hundred times its node": {setup{objects: anyNode + team("a", "f cpu=9600 gpu=2"), nodes: bigNode}, []string{"2 gpu; no limit on cpu"}},
		"a little less than that":  {setup{objects: anyNode + team("a", "f cpu=9599 gpu=2"), nodes: bigNode}, []string{"96 cpu, 2 gpu (nodes)"}},
		"pods and tokens":          {setup{objects: anyNode + team("a", "f pods=3 .slots=5", inLab) + team("b", "f pods=4 .slots=1", inLab), nodes: bigNode}, []string{"7 pods, 6 slots", "7 pods, 6 slots"}},
		"a held queue still lends": {setup{objects: anyNode + team("a", "f cpu=4", inLab) + team("b", "f cpu=6", inLab, "stopPolicy: Hold"), nodes: bigNode}, []string{"10 cpu", "-"}},
		"credits in another group": {
			setup{objects: anyNode + flavorOf("c", "") + team("a", "f cpu=9 & c .credits=14"), nodes: bigNode, config: "resources: {transformations: [{input: cpu, outputs: {credits: 2}}]}"},
			[]string{"7 cpu", "14 credits"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, c.measure(t).column(func(row report.QueueRow) string { return row.WithBorrowing }))
		})
	}
}

func TestTakesBack(t *testing.T) {
	guest := team("guest", "f cpu=0 gpu=0", inLab)
	departments := func(fields ...string) string {
		return anyNode + cohort("east", "f cpu=8", "parentName: top") + cohort("west", "f cpu=8", "parentName: top") +
			team("a", "f cpu=0", append(fields, "cohortName: east")...) + team("b", "f cpu=2", "cohortName: west", reclaims)
	}
	for name, c := range map[string]struct {
		objects        string
		want, warnings []string
		says           string
	}{
		"by default":    {anyNode + team("a", "f cpu=4 gpu=2", inLab) + guest, []string{check.No, "-"}, []string{"takes-back/a/f"}, "until the borrowers' work ends"},
		"from any work": {anyNode + team("a", "f cpu=4 gpu=2", inLab, reclaims) + guest, []string{check.Yes, "-"}, nil, ""},
		"by priority": {
			anyNode + team("a", "f cpu=4 gpu=2", inLab, "preemption: {reclaimWithinCohort: LowerPriority}") + guest, []string{fromLowerPriority, "-"}, []string{"takes-back/a/f"}, "lower priority",
		},
		"it lends nothing": {anyNode + team("a", "f cpu=4,lendingLimit:0 gpu=2,lendingLimit:0", inLab) + team("b", "f cpu=1 gpu=0", inLab, reclaims), []string{check.NotLent, check.Yes}, nil, ""},
		"more pods than GPUs": {
			anyNode + team("a", "f cpu=32 gpu=2", inLab, reclaims) + guest + object("LimitRange", "l, namespace: a", "limits: [{type: Container, max: {cpu: 4}}]"), []string{check.Yes, "-"}, nil, "",
		},
		"alone": {anyNode + team("a", "f cpu=4"), []string{check.NotLent}, nil, ""},
		"it borrows its CPU": {
			anyNode + cohort("lab", "f cpu=32") + team("a", "f cpu=0 gpu=2", inLab, reclaims) + guest, []string{check.No, "-"}, []string{"takes-back/a/f"}, "must borrow their cpu",
		},
		"its CPU is in another group": {
			anyNode + flavorOf("g", "") + cohort("lab", "f cpu=32") + team("a", "f cpu=0 & g gpu=2", inLab, reclaims) + team("b", "f cpu=0 & g gpu=0", inLab),
			[]string{"-", check.No, "-", "-"}, []string{"takes-back/a/g"}, "must borrow their cpu",
		},
		"a Cohort's quota":             {departments(reclaims), []string{"yes (east's quota)", "yes; yes (west's quota)"}, nil, ""},
		"a Cohort's quota, by default": {departments(), []string{"no (east's quota)", "yes; yes (west's quota)"}, []string{"takes-back/a/f/east"}, "the Cohort east lends"},
		"a neighbour without a LocalQueue": {
			anyNode + team("a", "f cpu=4", inLab) + clusterQueue("b", "f cpu=0", inLab, "namespaceSelector: {}"), []string{check.No, "-"}, []string{"no-localqueue/b", "takes-back/a/f"}, "stand-in",
		},
		"a neighbour on hold": {
			anyNode + team("a", "f cpu=4", inLab) + team("b", "f cpu=0", inLab, "stopPolicy: Hold"), []string{check.NotMeasured, "-"}, []string{"takes-back-not-measured/a/f", "held/b"}, "is held",
		},
		"no common flavor": {
			anyNode + flavorOf("g", "") + team("a", "f cpu=4", inLab) + team("b", "g cpu=4", inLab), []string{check.NotLent, check.NotLent}, []string{"no-common-flavor/a", "no-common-flavor/b"}, "shares no flavor",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup{objects: c.objects, nodes: bigNode, config: "resources: {excludeResourcePrefixes: [memory]}"}.measure(t)
			assert.Equal(t, c.want, r.column(func(row report.QueueRow) string { return row.TakesBack }))
			assert.Equal(t, c.warnings, idsOf(r.Report.Queues.Warnings))
			assert.Contains(t, fmt.Sprint(r.Report.Queues.Warnings), c.says)
			assert.Empty(t, r.Report.Queues.Problems)
		})
	}
}

func TestWhenAllWant(t *testing.T) {
	weight := func(value string) string { return "fairSharing: {weight: " + value + "}" }
	pool := anyNode + cohort("lab", "f cpu=96 gpu=64")
	locals := pool + team("a", "f cpu=0 gpu=0", inLab, "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}") +
		object("LocalQueue", "more, namespace: a", "clusterQueue: a, "+weight("3"))
	for name, c := range map[string]struct {
		objects, config string
		prepare         func(*fakeCluster)
		want            []string
	}{
		"no spare quota": {objects: anyNode + team("a", "f cpu=4", inLab, weight("10")) + team("b", "f cpu=6", inLab), config: fair, want: []string{"4 cpu", "6 cpu"}},
		"three to one": {
			objects: pool + team("a", "f cpu=0 gpu=0", inLab, weight("3")) + team("b", "f cpu=0 gpu=0", inLab), config: fair, want: []string{"72 cpu, 48 gpu", "24 cpu, 16 gpu"},
		},
		"on top of the nominal quota": {
			objects: anyNode + cohort("lab", "f gpu=44") + team("a", "f gpu=10", inLab, weight("10")) + team("b", "f gpu=10", inLab), config: fair, want: []string{"50 gpu", "14 gpu"},
		},
		"a limit leaves more to the others": {
			objects: pool + team("a", "f gpu=0,borrowingLimit:4", inLab, weight("3")) + team("b", "f gpu=0", inLab), config: fair, want: []string{"4 gpu", "60 gpu"},
		},
		"weight zero": {objects: pool + team("a", "f gpu=0", inLab, weight("0")) + team("b", "f gpu=0", inLab), config: fair, want: []string{"0", "64 gpu"}},
		"departments first": {
			objects: pool + object("Cohort", "east", "parentName: lab, "+weight("3")) + team("a", "f gpu=0", "cohortName: east") + team("b", "f gpu=0", "cohortName: east") + team("c", "f gpu=0", inLab),
			config:  fair, want: []string{"24 gpu", "24 gpu", "16 gpu"},
		},
		"a share spans the flavors": {
			objects: anyNode + flavorOf("g", "") + cohort("lab", "f gpu=16 | g gpu=16") + team("a", "f gpu=0 | g gpu=0", inLab) + team("b", "g gpu=0", inLab),
			config:  fair, want: []string{"16 gpu", "0", "16 gpu"},
		},
		"weights do nothing without fair sharing": {
			objects: pool + team("a", "f gpu=0", inLab, weight("3")) + team("b", "f gpu=0", inLab), want: []string{"0 + first come", "0 + first come"},
		},
		"enough for each limit": {objects: pool + team("a", "f gpu=0,borrowingLimit:4", inLab) + team("b", "f gpu=0,borrowingLimit:8", inLab), want: []string{"4 gpu", "8 gpu"}},
		"each department has its own": {
			objects: anyNode + cohort("east", "f gpu=8", "parentName: top") + cohort("west", "f gpu=4", "parentName: top") + team("a", "f gpu=0", "cohortName: east") + team("b", "f gpu=0", "cohortName: west"),
			want:    []string{"8 gpu", "4 gpu"},
		},
		"no CPU for its GPUs":                 {objects: anyNode + team("a", "f cpu=0 gpu=2", inLab) + team("b", "f cpu=8 gpu=0", inLab), want: []string{"0 (no cpu is left)", "8 cpu"}},
		"LocalQueues in the order of arrival": {objects: locals, want: []string{"96 cpu, 64 gpu (shared by 2 LocalQueues)", "96 cpu, 64 gpu (shared by 2 LocalQueues)"}},
		"LocalQueues by their weights": {
			objects: locals, config: "admissionFairSharing: {usageHalfLifeTime: 1h}", want: []string{"24 cpu, 16 gpu (25% of the queue)", "72 cpu, 48 gpu (75% of the queue)"},
		},
		"no usage counts": {
			objects: locals, config: "admissionFairSharing: {usageHalfLifeTime: 1h, resourceWeights: {cpu: 0, x.io/gpu: 0}}",
			want: []string{"96 cpu, 64 gpu (shared by 2 LocalQueues)", "96 cpu, 64 gpu (shared by 2 LocalQueues)"},
		},
		"Kueue reports other shares": {
			objects: pool + team("a", "f gpu=0", inLab) + team("b", "f gpu=0", inLab), config: fair, prepare: func(f *fakeCluster) { f.shareOffset = 20 }, want: []string{check.NotMeasured, check.NotMeasured},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup{objects: c.objects, nodes: bigNode, config: c.config, prepare: c.prepare}.measure(t)
			assert.Equal(t, c.want, r.column(func(row report.QueueRow) string { return row.AllWant }))
		})
	}
}

func TestFairSharingFollowsTheWeights(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		spare, weights := rapid.IntRange(1, 64).Draw(t, "spare"), rapid.SliceOfN(rapid.IntRange(1, 10), 2, 5).Draw(t, "weights")
		objects, total := anyNode+cohort("lab", fmt.Sprint("f gpu=", spare)), 0
		for i, weight := range weights {
			objects, total = objects+team(fmt.Sprint("team-", i), "f gpu=0", inLab, fmt.Sprintf("fairSharing: {weight: %d}", weight)), total+weight
		}
		var given float64
		for i, row := range (setup{objects: objects, nodes: bigNode, config: fair}).measure(t).Report.Queues.Rows {
			got := row.Amounts.AllWant["x.io/gpu"]
			assert.GreaterOrEqual(t, got, float64(spare*weights[i]/total))
			given += got
		}
		assert.EqualValues(t, spare, given)
	})
}

func TestAmountsAreNumbers(t *testing.T) {
	rows := setup{objects: anyNode + team("a", "f cpu=1500m memory=1Gi gpu=1e6", inLab) + team("b", "f cpu=1", inLab), nodes: bigNode}.measure(t).Report.Queues.Rows
	require.Len(t, rows, 2)
	type numbers = map[corev1.ResourceName]float64
	assert.Equal(t, report.Amounts{
		Nominal: numbers{"cpu": 1.5, "memory": 1 << 30, "x.io/gpu": 1e6}, Guaranteed: numbers{"cpu": 1.5, "memory": 1 << 30},
		WithBorrowing: numbers{"cpu": 2.5, "memory": 1 << 30}, AllWant: numbers{"cpu": 1.5, "memory": 1 << 30}, NoLimit: []corev1.ResourceName{"x.io/gpu"},
	}, rows[0].Amounts)
}

func TestAnInterruptKeepsWhatWasMeasured(t *testing.T) {
	// The first two Workloads ask for too much, the third confirms the first row's borrowing, and the fourth is interrupted.
	interrupt := func(f *fakeCluster) { f.interruptAt = 4 }
	r := setup{objects: anyNode + team("a", "f cpu=4 memory=0", inLab) + cohort("lab", "f memory=1e15") + team("b", "f cpu=6 memory=0", inLab), nodes: bigNode, accepted: "held/a: x", prepare: interrupt}.measure(t)
	assert.Equal(t, []string{"yes 10 cpu; no limit on memory not measured", "yes not measured not measured"},
		r.column(func(row report.QueueRow) string { return row.Runs + " " + row.WithBorrowing + " " + row.Guaranteed }))
	assert.Empty(t, r.Report.Queues.Problems, "an entry may be for a finding that was not reached")
	for _, row := range r.Report.Scenarios {
		assert.Equal(t, report.Skipped, row.Status)
	}
}

func TestAcceptedFindings(t *testing.T) {
	objects := anyNode + team("a", "f cpu=100 memory=1Gi licence=2") + flavorOf("spare", "")
	all := "guarantee/a/f/cpu: we overbook, not-on-nodes/f/x.io/licence: tokens, unused-flavor/spare: for later"
	r := setup{objects: objects, nodes: bigNode, accepted: all}.measure(t)
	assert.Empty(t, r.Report.Queues.Problems)
	assert.Empty(t, r.Report.Queues.Warnings)
	assert.Equal(t, report.Passed, r.Report.Scenarios[0].Status)
	assert.Contains(t, fmt.Sprint(r.Report.Queues.Accepted), "the LocalQueue a/main on the flavor f cannot use the whole nominal quota, and gets 96 of 100 cpu")
	assert.Contains(t, fmt.Sprint(r.Report.Queues.Accepted), "accepted because: we overbook")

	r = setup{objects: objects, nodes: "[{allocatable: {cpu: 96, memory: 512Mi}}]", accepted: all}.measure(t)
	assert.Equal(t, []string{"", "guarantee/a/f/cpu+memory"}, idsOf(r.Report.Queues.Problems), "a second resource that is short makes a new finding")
	assert.Contains(t, r.Report.Queues.Problems[0].String(), `profile:1: the profile accepts the finding "guarantee/a/f/cpu", and there is no such finding`)
}
