package checker

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

const twoPools = "[{labels: {pool: cpu}, allocatable: {cpu: 64}}, {labels: {pool: gpu, card: h100}, allocatable: {cpu: 64, x.io/gpu: 8}}]"

// inactive makes the ClusterQueue a inactive with a message, and sets the condition of the AdmissionCheck more.
func inactive(message string, check metav1.Condition) func(*fakeCluster) {
	return func(f *fakeCluster) {
		f.conditions = map[string]metav1.Condition{"a": {Status: metav1.ConditionFalse, Message: "Can't admit new workloads: " + message + "."}, "more": check}
	}
}

const checkIsInactive = "references inactive AdmissionCheck(s): more"

func TestCauses(t *testing.T) {
	admissionCheck := func(controller, config string) string {
		return object("AdmissionCheck", "more", "controllerName: "+controller+", parameters: {kind: ProvisioningRequestConfig, name: "+config+"}") +
			object("ProvisioningRequestConfig", "queued", "") + anyNode + team("a", "f cpu=4", provisioned(""))
	}
	topology := object("Topology", "hall", "levels: [{nodeLabel: rack}]") + flavorOf("t", "nodeLabels: {pool: gpu}, topologyName: hall")
	for name, c := range map[string]struct {
		setup
		id, want string
	}{
		"no ClusterQueue": {setup{objects: anyNode + team("alpha", "f cpu=4") + object("LocalQueue", "q", "clusterQueue: alpah")}, "no-clusterqueue/default/q", `f:5: .* did you mean "alpha"`},
		"no flavor": {
			setup{objects: flavorOf("h100", "") + team("a", "h10 cpu=4"), prepare: inactive("references missing ResourceFlavor(s): h10", metav1.Condition{})}, "inactive/a", `f:2: .* did you mean "h100"`,
		},
		"held and broken": {
			setup{objects: team("a", "f cpu=4", "stopPolicy: Hold"), prepare: inactive("is stopped, references missing ResourceFlavor(s): f", metav1.Condition{})}, "inactive/a", "no ResourceFlavor",
		},
		"a check's parameters": {
			setup{objects: admissionCheck(provisioningController, "queud"), prepare: inactive(checkIsInactive, metav1.Condition{Status: metav1.ConditionFalse, Message: "not found"})},
			"inactive/a", `(?s)f:1: .* no ProvisioningRequestConfig "queud"; did you mean "queued".*not found`,
		},
		"a check's controller": {
			setup{objects: admissionCheck(provisioningController+"s", "queued"), prepare: inactive(checkIsInactive, metav1.Condition{})}, "inactive/a", "Kueue has no controller .* did you mean",
		},
		"checks that do not go together": {
			setup{objects: admissionCheck(multiKueueController, "queued"), prepare: inactive(checkIsInactive+", Cannot specify MultiKueue AdmissionCheck per flavor, found: more", metav1.Condition{Reason: "NoUsableClusters"})},
			"inactive/a", "(?s)f:4: .* does not allow these admission checks.*Cannot specify",
		},
		"no selector": {setup{objects: anyNode + clusterQueue("a", "f cpu=4") + object("LocalQueue", "q", "clusterQueue: a")}, "namespace-selector/default/q", "has no namespaceSelector"},
		"a namespace's labels": {
			setup{objects: anyNode + clusterQueue("a", "f cpu=4", "namespaceSelector: {matchLabels: {team: a}}") + object("LocalQueue", "q, namespace: a", "clusterQueue: a") + object("Namespace", "a", "")},
			"namespace-selector/a/q", "f:2: .* does not match the labels at f:4",
		},
		"an unmanaged namespace": {
			setup{objects: anyNode + team("a", "f cpu=4"), config: "managedJobsNamespaceSelector: {matchLabels: {batch: 'yes'}}"}, "unmanaged-namespace/a", "f:6: .* managedJobsNamespaceSelector does not match",
		},
		"no CPU":       {setup{objects: anyNode + team("a", "f cpu=0 gpu=4")}, "no-quota/a/f/cpu", "can get at most 0 cpu"},
		"a node label": {setup{objects: flavorOf("f", "nodeLabels: {pool: GPU}") + team("a", "f cpu=4 gpu=1")}, "no-node/f", "f:1: .* pool=GPU; if such nodes scale from zero"},
		"one flavor of many teams": {
			setup{objects: flavorOf("f", "nodeLabels: {pool: GPU}") + team("a", "f cpu=1") + team("b", "f cpu=1") + team("c", "f cpu=1") + team("d", "f cpu=1") + team("e", "f cpu=1")},
			"no-node/f", "c/main on the flavor f and 2 more cannot run",
		},
		"cordoned nodes": {setup{objects: anyNode + team("a", "f cpu=4"), nodes: "[{cordoned: true}, {notReady: true}]"}, "no-node/f", "are cordoned or not ready"},
		"a device":       {setup{objects: flavorOf("f", "nodeLabels: {pool: cpu}") + team("a", "f cpu=4 gpu=1")}, "no-node/f/x.io/gpu", "f:2: .* has 1 x.io/gpu"},
		"a taint":        {setup{objects: anyNode + team("a", "f cpu=4 gpu=1"), nodes: "[{" + gpuTaint + ", allocatable: {x.io/gpu: 8}}]"}, "no-node/f", "f:1: .* does not tolerate its nodes' taint x.io/gpu:NoSchedule"},
		"two groups' labels": {
			setup{objects: flavorOf("f", "nodeLabels: {pool: cpu}") + flavorOf("g", "nodeLabels: {card: h100}") + team("a", "f cpu=4 & g gpu=1")},
			"flavors-conflict/g/f", "f:2: .* both the ResourceFlavor g .* and the ResourceFlavor f at f:1",
		},
		"one label with two values": {
			setup{objects: flavorOf("f", "nodeLabels: {pool: cpu}") + flavorOf("g", "nodeLabels: {pool: gpu}") + team("a", "f cpu=4 & g gpu=1")}, "flavors-conflict/g/f", "contradict each other",
		},
		"a topology in one of two groups": {setup{objects: anyNode + topology + team("a", "f cpu=4 & t gpu=1")}, "flavors-conflict/a/t/f", "topology-aware ResourceFlavor t and the ResourceFlavor f"},
		"a ResourceQuota of zero": {
			setup{objects: anyNode + team("a", "f cpu=4 gpu=1") + object("ResourceQuota", "q, namespace: a", "hard: {requests.x.io/gpu: 0}")}, "resourcequota/a", "f:5: ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.nodes == "" {
				c.nodes = twoPools
			}
			problems := c.measure(t).Report.Queues.Problems
			require.Len(t, problems, 1, "one mistake is one failure")
			assert.Equal(t, c.id, problems[0].ID)
			assert.Regexp(t, c.want, problems[0].String())
		})
	}
}

func TestRuns(t *testing.T) {
	admissionCheck := func(controller string) string { return object("AdmissionCheck", "more", "controllerName: "+controller) }
	const whole = "f cpu=4 memory=1Gi gpu=2"
	for name, c := range map[string]struct {
		setup
		want, warnings []string
	}{
		"held":                          {setup{objects: anyNode + team("a", whole, "stopPolicy: Hold"), prepare: inactive("is stopped", metav1.Condition{})}, []string{check.Held}, []string{"held/a"}},
		"no quota of a flavor":          {setup{objects: anyNode + flavorOf("g", "") + team("a", whole+" | g cpu=0 memory=0 gpu=0")}, []string{check.Yes, check.NoQuota}, nil},
		"only pods of a flavor":         {setup{objects: anyNode + flavorOf("g", "") + team("a", "f cpu=4 memory=1Gi pods=9 | g cpu=0 memory=0 pods=9")}, []string{check.Yes, check.NoQuota}, nil},
		"an empty queue without a team": {setup{objects: anyNode + clusterQueue("a", "f cpu=0 memory=0", "namespaceSelector: {}")}, []string{check.NoQuota}, []string{"no-localqueue/a"}},
		"another controller's check": {
			setup{objects: anyNode + admissionCheck("example.com/approval") + team("a", whole, provisioned("")), prepare: inactive(checkIsInactive, metav1.Condition{})}, []string{check.Yes}, []string{"admission-checks/a"},
		},
		"a MultiKueue manager": {
			setup{objects: anyNode + admissionCheck(multiKueueController) + team("a", "f cpu=999 memory=1Gi tpu=64", provisioned("")), prepare: inactive(checkIsInactive, metav1.Condition{Reason: "NoUsableClusters"})},
			[]string{runsElsewhere}, []string{"admission-checks/a", "runs-elsewhere/a"},
		},
		"a pool at zero": {
			setup{objects: flavorOf("f", "nodeLabels: {pool: rented}") + provisioningCheck + team("a", whole, provisioned("f"))}, []string{ifProvisioned}, []string{"admission-checks/a", "on-demand/a/f"},
		},
		"CPU is not covered": {
			setup{objects: anyNode + team("a", "f gpu=2"), config: "resources: {excludeResourcePrefixes: [rdma/]}"}, []string{"only without cpu, memory"}, []string{"uncovered/a"},
		},
		"CPU is excluded":       {setup{objects: anyNode + team("a", "f gpu=2"), config: "resources: {excludeResourcePrefixes: [cpu, mem]}"}, []string{check.Yes}, nil},
		"undeclared is ignored": {setup{objects: anyNode + team("a", "f gpu=2"), config: "resources: {quotaCheckStrategy: IgnoreUndeclared}"}, []string{check.Yes}, nil},
		"undeclared is blocked": {
			setup{objects: anyNode + team("a", "f gpu=2"), config: "resources: {quotaCheckStrategy: BlockUndeclared}"}, []string{"only without cpu, memory"}, []string{"uncovered/a"},
		},
		"DRA devices": {
			setup{objects: anyNode + flavorOf("g", "") + team("a", "f cpu=4 memory=1Gi & g .gpu=2"), config: "resources: {deviceClassMappings: [{name: gpu}]}"}, []string{check.Yes, quotaOnly}, []string{"quota-only"},
		},
		"a Namespace that is not in the files": {
			setup{objects: anyNode + clusterQueue("a", whole, "namespaceSelector: {matchLabels: {team: a}}") + object("LocalQueue", "q, namespace: a", "clusterQueue: a")}, []string{check.Yes}, []string{"no-namespace/a"},
		},
		"a stand-in uses the namespace that the queue selects": {
			setup{
				objects: anyNode + clusterQueue("b", whole, "namespaceSelector: {matchLabels: {team: b}}") + object("Namespace", "one, labels: {team: a}", "") + object("Namespace", "two, labels: {team: b}", ""),
				config:  "managedJobsNamespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [one, two]}]}",
			},
			[]string{check.Yes}, []string{"no-localqueue/b"},
		},
		"a Cohort's quota that nobody may borrow": {
			setup{objects: anyNode + cohort("lab", "f gpu=2") + team("a", whole+",borrowingLimit:0", inLab)}, []string{check.Yes}, []string{"unused-quota/lab/f"},
		},
		"no LocalQueue": {setup{objects: anyNode + clusterQueue("a", whole, "namespaceSelector: {matchLabels: {team: a}}")}, []string{check.Yes}, []string{"no-localqueue/a"}},
		"the first flavor of the CPU does not suit the GPU": {
			setup{objects: flavorOf("c", "nodeLabels: {pool: cpu}") + anyNode + flavorOf("g", "nodeLabels: {card: h100}") + team("a", "c cpu=4 memory=1Gi | f cpu=4 memory=1Gi & g gpu=2")},
			[]string{check.Yes, check.Yes, check.Yes}, []string{"flavor-order/a/g/c"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.nodes = twoPools
			r := c.measure(t)
			assert.Equal(t, c.want, r.column(func(row report.QueueRow) string { return row.Runs }))
			assert.Equal(t, c.warnings, idsOf(r.Report.Queues.Warnings))
			assert.Empty(t, r.Report.Queues.Problems)
			assert.Equal(t, report.Passed, r.Report.Verdict())
		})
	}
}

func TestQueuesThatTakeNoNamespaceFail(t *testing.T) {
	r := setup{objects: anyNode + clusterQueue("a", "f cpu=4"), nodes: twoPools}.measure(t)
	assert.Equal(t, []report.Finding{{At: "f:2", Text: "the ClusterQueue a has no namespaceSelector, and so takes no namespace; {} takes all"}}, r.Report.Queues.Problems)
}

func TestLabelsFor(t *testing.T) {
	for _, c := range []struct{ selectors, want string }{
		{"[{}]", ""},
		{"[{matchLabels: {team: a}}, {matchLabels: {batch: 'yes'}}]", "batch=yes,team=a"},
		{"[{matchLabels: {team: a}}, {matchLabels: {team: b}}]", "team=a"},
		{"[{matchExpressions: [{key: team, operator: In, values: [a, b]}]}, {matchExpressions: [{key: team, operator: NotIn, values: [a]}]}]", "team=b"},
		{"[{matchExpressions: [{key: team, operator: Exists}, {key: old, operator: DoesNotExist}, {key: tier, operator: NotIn, values: [x]}]}]", "team=stand-in"},
	} {
		var selectors []*metav1.LabelSelector
		decodeInto(t, c.selectors, &selectors)
		assert.Equal(t, c.want, labelsFor(selectors...).String(), c.selectors)
	}
}
