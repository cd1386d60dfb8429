package features

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	api    = "apiVersion: kueue.x-k8s.io/v1beta2"
	active = `conditions: [{type: Active, status: "True"}]`
)

// job is a Job with its Workload and its pods. Each pod is charged 10m of the flavor x.
type job struct {
	name, queue string
	// size is what the Workload asks for. A size of zero leaves the Workload out.
	size, reclaimed, running, gated int
	// state has the Workload's true conditions, with spaces between them.
	state string
	// container has its resources as written, and podCPU what its pods really request.
	container, podCPU, topology string
}

func (j job) texts() []string {
	j.name, j.queue = cmp.Or(j.name, "job-1"), cmp.Or(j.queue, "a")
	texts := []string{fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {suspend: %t}}", j.name, j.running+j.gated == 0)}
	for _, placement := range slices.Concat(slices.Repeat([]string{"nodeName: n1"}, j.running), slices.Repeat([]string{"schedulingGates: [{name: g}]"}, j.gated)) {
		texts = append(texts, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {labels: {%s: %s}}, spec: {%s, containers: [{resources: {requests: {cpu: %s}}}]}}",
			workLabel, j.name, placement, cmp.Or(j.podCPU, "10m")))
	}
	if j.size == 0 {
		return texts
	}
	admission := "null"
	if j.state != "" {
		admission = fmt.Sprintf("{clusterQueue: %s, podSetAssignments: [{name: main, count: %d, flavors: {cpu: x}, resourceUsage: {cpu: %[2]d0m}}]}", j.queue, j.size)
	}
	conditions := lists.Map(strings.Fields(j.state), func(name string) string { return "{type: " + name + `, status: "True"}` })
	return append(texts, fmt.Sprintf(`{%s, kind: Workload, metadata: {name: %s, uid: %[2]s},
		spec: {queueName: %s, podSets: [{name: main, count: %d, topologyRequest: {required: "%s"}, template: {spec: {containers: [{name: %[2]s, resources: {%[6]s}}]}}}]},
		status: {admission: %s, conditions: [%s], reclaimablePods: [{name: main, count: %d}], admissionChecks: [{state: Pending}]}}`,
		api, j.name, j.queue, j.size, j.topology, cmp.Or(j.container, "requests: {cpu: 10m}"), admission, strings.Join(conditions, ", "), j.reclaimed))
}

// queue returns a ClusterQueue with 20m of the flavor x, and its LocalQueue.
func queue(name, cohort, limits, status string) []string {
	return []string{
		fmt.Sprintf("{%s, kind: LocalQueue, metadata: {name: %s}, spec: {clusterQueue: %[2]s}, status: {%s}}", api, name, active),
		fmt.Sprintf(`{%s, kind: ClusterQueue, metadata: {name: %s}, status: {%s, %s},
			spec: {cohortName: "%s", resourceGroups: [{flavors: [{name: x, resources: [{name: cpu, nominalQuota: 20m, %s}]}]}]}}`, api, name, active, status, cohort, limits),
	}
}

func rulesOf(t *testing.T, before, now []string, keep func(explore.Violation) bool) []string {
	violations, err := check(testkit.Objects(t, before...), testkit.Objects(t, now...))
	require.NoError(t, err)
	return lists.Map(lists.Filter(violations, keep), func(v explore.Violation) string { return v.Rule })
}

func TestPodsChargesAndQuotas(t *testing.T) {
	const runs = "QuotaReserved Admitted"
	full := func(size int) job { return job{size: size, running: size, state: runs} }
	waiting := func(size int) job { return job{name: "job-2", size: size} }
	node := func(name, rack string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {rack: %s}}, status: {allocatable: {cpu: 20m}, conditions: [{type: Ready, status: "True"}]}}`, name, rack)
	}
	racks := []string{node("n1", "one"), node("n2", "two")}
	for name, test := range map[string]struct {
		before, now            []job
		limits, flavor, cohort string
		others                 []string
		want                   string
	}{
		"the whole tree is used":            {now: []job{full(4)}},
		"more than the tree has":            {now: []job{full(5)}, want: "over-quota"},
		"more, but admitted earlier":        {before: []job{full(5)}, now: []job{full(5)}},
		"more than it may borrow":           {limits: "borrowingLimit: 10m", now: []job{full(4)}, want: "over-quota"},
		"quota of another tree":             {cohort: "other", now: []job{full(3)}, want: "over-quota"},
		"quota from across a tree":          {cohort: "other", others: []string{"{" + api + ", kind: Cohort, metadata: {name: other}, spec: {parentName: all}}"}, now: []job{full(4)}},
		"pods without a Workload":           {now: []job{{running: 1}}, want: "uncharged-pods-of-job"},
		"a reclaimed pod still runs":        {now: []job{{size: 2, reclaimed: 1, running: 2, state: runs}}, want: "uncharged-pods-of-job"},
		"pods start before the check":       {now: []job{{size: 1, running: 1, state: "QuotaReserved"}}, want: "starts-unadmitted-job"},
		"a limit is not charged":            {now: []job{{size: 1, running: 1, state: runs, container: "limits: {cpu: 20m}", podCPU: "20m"}}, want: "undercharged-limit"},
		"a default changes after admission": {before: []job{full(1)}, now: []job{{size: 1, running: 1, state: runs, container: " ", podCPU: "20m"}}},
		"an eviction stalls":                {now: []job{{size: 1, running: 1, state: runs + " Evicted"}}, want: "eviction-unfinished-of-job"},
		"an admitted Job stays suspended":   {now: []job{{size: 1, state: runs}}, want: "admitted-but-suspended"},
		"an admitted pod keeps its gate":    {now: []job{{size: 2, running: 1, gated: 1, state: runs}}, want: "admitted-but-gated-job"},
		"a pod beyond the charge is gated":  {now: []job{{size: 1, running: 1, gated: 1, state: runs}}},
		"work that just fits waits":         {now: []job{full(2), waiting(2)}, want: "waits-though-it-has-quota"},
		"work that is too large waits":      {now: []job{full(2), waiting(3)}},
		"a taint keeps work waiting":        {flavor: "nodeTaints: [{key: k}]", now: []job{waiting(1)}},
		"a node is free":                    {flavor: "topologyName: t", others: racks, now: []job{full(1), waiting(3)}, want: "waits-though-it-has-nodes"},
		"no rack has room":                  {flavor: "topologyName: t", others: racks, now: []job{full(1), {name: "job-2", size: 3, topology: "rack"}}},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := func(jobs []job) []string {
				flavor := fmt.Sprintf("{%s, kind: ResourceFlavor, metadata: {name: x}, spec: {%s}}", api, test.flavor)
				queues := slices.Concat(queue("a", "all", test.limits, ""), queue("b", cmp.Or(test.cohort, "all"), "", ""))
				return slices.Concat(queues, []string{flavor}, test.others, lists.FlatMap(jobs, job.texts))
			}
			// These queues have no counts.
			rules := rulesOf(t, snapshot(test.before), snapshot(test.now), func(v explore.Violation) bool { return v.Property != explore.Accounting })
			assert.Equal(t, test.want, strings.Join(rules, " "))
		})
	}
}

func TestAStatusIsRecounted(t *testing.T) {
	const status = "reservingWorkloads: 1, admittedWorkloads: %d, flavorsReservation: [{name: x, resources: [{name: cpu, total: %s}]}]"
	work := job{size: 2, reclaimed: 1, running: 1, state: "QuotaReserved Admitted"}.texts()
	for want, status := range map[string]string{
		"": fmt.Sprintf(status, 1, "10m"), "queue-miscounts-workloads": fmt.Sprintf(status, 0, "10m"), "queue-miscounts-usage": fmt.Sprintf(status, 1, "20m"),
	} {
		rules := rulesOf(t, nil, append(queue("a", "", "", status), work...), func(explore.Violation) bool { return true })
		assert.Equal(t, want, strings.Join(rules, " "))
	}
}

func TestAWaitingRequestFollowsItsConfiguration(t *testing.T) {
	for parameters, want := range map[string]string{"zone: north": "", "zone: south": "request-outdated", "zone: north, tier: cheap": "request-outdated"} {
		now := append(job{size: 1, state: "QuotaReserved"}.texts(),
			fmt.Sprintf("{%s, kind: AdmissionCheck, status: {%s}}", api, active),
			fmt.Sprintf("{%s, kind: ProvisioningRequestConfig, spec: {parameters: {zone: north}}}", api),
			fmt.Sprintf("{apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest, metadata: {ownerReferences: [{uid: job-1, controller: true}]}, spec: {parameters: {%s}}}", parameters),
		)
		assert.Equal(t, want, strings.Join(rulesOf(t, nil, now, func(explore.Violation) bool { return true }), " "), parameters)
	}
}

func TestEveryKindIsCreatedEditedAndDeleted(t *testing.T) {
	kinds := sets.New[string]()
	for seed := range uint64(2000) {
		_, next := Configured.Generate(rand.New(rand.NewPCG(seed, 0)))
		for range Configured.Length {
			kinds.Insert(next().Kind)
		}
	}
	for _, kind := range strings.Fields("resourceflavor clusterqueue localqueue cohort workloadpriorityclass provisioningrequestconfig " +
		"limitrange runtimeclass deviceclass resourceslice node") {
		assert.True(t, kinds.HasAll("create-"+kind, "edit-"+kind, "delete-"+kind), kind)
	}
	// The specs of these are immutable.
	for _, kind := range strings.Fields("topology admissioncheck priorityclass resourceclaimtemplate") {
		assert.True(t, kinds.HasAll("create-"+kind, "delete-"+kind), kind)
	}
	assert.True(t, kinds.HasAll("edit-namespace", "submit-elastic", "submit-deployment", "submit-set", "submit-group", "resize", "set-priority", "delete-workload"))
}
