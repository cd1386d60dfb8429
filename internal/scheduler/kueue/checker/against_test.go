package checker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// sideOf reads a file, and gives it one row of the ClusterQueue c.
func sideOf(t require.TestingT, file, text, guaranteed string) check.Side {
	documents, err := yamlfile.Read(file, strings.NewReader(text))
	require.NoError(t, err)
	result := Kueue{}.Unmeasured(documents, profile.Default())
	result.Report.Queues.Rows = []report.QueueRow{{ClusterQueue: "c", Flavor: "f", Guaranteed: guaranteed}}
	return check.Side{Documents: documents, Result: result}
}

func changedFields(change *report.Change) []string {
	return lists.Map(change.Fields, func(f report.FieldChange) string { return fmt.Sprintf("%s|%s|%s|%s", f.Object, f.Field, f.Old, f.New) })
}

func queueWithSpec(version, spec string) string {
	return fmt.Sprintf("{apiVersion: kueue.x-k8s.io/%s, kind: ClusterQueue, metadata: {name: c}, spec: {%s}}\n", version, spec)
}

func queueWithQuotas(resources string) string {
	return queueWithSpec("v1beta2", "resourceGroups: [{flavors: [{name: f, resources: ["+resources+"]}]}]")
}

func TestCompareListsChangedFields(t *testing.T) {
	queue := func(spec string) string { return queueWithSpec("v1beta2", spec) }
	config := func(version, body string) string {
		return fmt.Sprintf("{apiVersion: config.kueue.x-k8s.io/%s, kind: Configuration, %s}", version, body)
	}
	inConfigMap := func(text string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {controller_manager_config.yaml: %q}}", text)
	}
	namespace := func(labels string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {" + labels + "}}}\n"
	}
	const priority = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: p}, value: 10}\n"
	const quota = "ClusterQueue c|spec.resourceGroups[0].flavors[f].resources"
	for name, tc := range map[string]struct {
		old, now string
		want     []string
	}{
		"the order of objects and keys": {priority + "---\n" + namespace("a: b, c: d"), namespace("c: d, a: b") + "---\n" + priority, nil},
		"the spelling of quantities": {
			queueWithQuotas("{name: cpu, nominalQuota: 1000m}, {name: memory, nominalQuota: 1Gi}"),
			queueWithQuotas("{name: memory, nominalQuota: 1073741824}, {name: cpu, nominalQuota: 1}"), nil,
		},
		"v1beta1 and v1beta2": {
			queueWithSpec("v1beta1", "cohort: x, admissionChecks: [a], flavorFungibility: {whenCanPreempt: Preempt}"),
			queue("cohortName: x, admissionChecksStrategy: {admissionChecks: [{name: a}]}, flavorFungibility: {whenCanPreempt: MayStopSearch}"), nil,
		},
		"defaults that are written out": {queue(""), queue("queueingStrategy: BestEffortFIFO, fairSharing: {weight: 1}, preemption: {}, resourceGroups: []"), nil},
		"a Configuration's version": {
			config("v1beta1", "fairSharing: {enable: true}, waitForPodsReady: {enable: true}"),
			config("v1beta2", "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}, waitForPodsReady: {timeout: 300s, blockAdmission: true}"), nil,
		},
		"a field of the other version": {queueWithSpec("v1beta1", "cohort: x"), queue("cohort: x"), []string{"ClusterQueue c|spec.cohort||x", "ClusterQueue c|spec.cohortName|x|"}},
		"a weight":                     {queue(""), queue("fairSharing: {weight: 10}"), []string{"ClusterQueue c|spec.fairSharing.weight|1|10"}},
		"an empty selector and none":   {queue("namespaceSelector: {}"), queue(""), []string{"ClusterQueue c|spec.namespaceSelector|{}|"}},
		"a label like a quantity":      {namespace("a: 1000m"), namespace(`a: "1"`), []string{"Namespace a|metadata.labels.a|1000m|1"}},
		"a type":                       {namespace(`a: "1"`), namespace("a: 1"), []string{`Namespace a|metadata.labels.a|"1"|1`}},
		"the order of flavors": {
			queue("resourceGroups: [{flavors: [{name: a}, {name: b}]}]"), queue("resourceGroups: [{flavors: [{name: b}, {name: a}]}]"),
			[]string{"ClusterQueue c|spec.resourceGroups[0].flavors (order)|[a, b]|[b, a]"},
		},
		"a new first flavor": {
			queue("resourceGroups: [{flavors: [{name: a}]}]"), queue("resourceGroups: [{flavors: [{name: b}, {name: a}]}]"),
			[]string{"ClusterQueue c|spec.resourceGroups[0].flavors[b]||{name: b}", "ClusterQueue c|spec.resourceGroups[0].flavors (order)|[a]|[b, a]"},
		},
		"a quota that no row shows": {queueWithQuotas("{name: cpu, nominalQuota: 1}"), queueWithQuotas("{name: cpu, nominalQuota: 2}"), []string{quota + "[cpu].nominalQuota|1|2"}},
		"a limit":                   {queueWithQuotas("{name: cpu}"), queueWithQuotas("{name: cpu, lendingLimit: 0}"), []string{quota + "[cpu].lendingLimit||0"}},
		"objects":                   {namespace(""), priority, []string{"WorkloadPriorityClass p|||{value: 10}", "Namespace a||{}|"}},
		"a new Configuration":       {"", config("v1beta2", "featureGates: {A: true}"), []string{"Kueue's Configuration|featureGates.A||true"}},
		"a Configuration in its ConfigMap": {
			inConfigMap(config("v1beta2", "manageJobsWithoutQueueName: false")), inConfigMap(config("v1beta2", "manageJobsWithoutQueueName: true")),
			[]string{"Kueue's Configuration|manageJobsWithoutQueueName|false|true"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			change := check.Compare(sideOf(t, "old", tc.old, ""), sideOf(t, "new", tc.now, ""))
			assert.Equal(t, tc.want, changedFields(change))
			assert.Equal(t, tc.want == nil, change.IsEmpty())
		})
	}
}

func TestCompareLeavesOutOnlyTheQuotaThatARowShows(t *testing.T) {
	old := sideOf(t, "old", queueWithQuotas("{name: cpu, nominalQuota: 1}, {name: memory, nominalQuota: 1Gi}, {name: pods, nominalQuota: 1}"), "1 cpu, 1Gi memory")
	now := sideOf(t, "new", "\n"+queueWithQuotas("{name: cpu, nominalQuota: 2}, {name: memory, nominalQuota: 2Gi}, {name: pods, nominalQuota: 2}"), "2 cpu, 1Gi memory")
	change := check.Compare(old, now)
	require.Len(t, change.Fields, 2)
	assert.Contains(t, change.Fields[0].Field, "[memory]")
	assert.Equal(t, report.FieldChange{
		Object: "ClusterQueue c", Field: "spec.resourceGroups[0].flavors[f].resources[pods].nominalQuota", Old: "1", New: "2", OldAt: "old:1", At: "new:2",
	}, change.Fields[1])
}

func TestCompareHidesCredentials(t *testing.T) {
	for name, template := range map[string]string{
		"a Secret":         "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: %s}}",
		"a Secret inside":  "{apiVersion: a/v1, kind: Bundle, metadata: {name: s}, objects: [{kind: Secret, data: {a: %s}}]}",
		"a chart's value":  "{apiVersion: a/v1, kind: Release, metadata: {name: s}, values: {dbPassword: %s-9fK2x}}",
		"a pod's variable": "{apiVersion: a/v1, kind: Runner, metadata: {name: s}, env: [{name: HF_TOKEN, value: %s-9fK2x}]}",
	} {
		t.Run(name, func(t *testing.T) {
			now := sideOf(t, "new", fmt.Sprintf(template, "dragontail"), "")
			for _, old := range []string{"", fmt.Sprintf(template, "dragonfish")} {
				change := check.Compare(sideOf(t, "old", old, ""), now)
				require.Len(t, change.Fields, 1)
				assert.NotContains(t, fmt.Sprint(change.Fields), "dragon")
			}
		})
	}
}
