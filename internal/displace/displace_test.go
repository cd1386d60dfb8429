package displace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const kueueAPI = "kueue.x-k8s.io/v1beta2"

// servedKinds says whether each kind of the fake cluster is namespaced.
var servedKinds = map[kube.Kind]bool{
	kube.Pod: true, kube.ConfigMap: true, limitRangeKind: true, kube.Node: false, kube.Namespace: false, priorityClassKind.WithVersion("v1"): false,
	kueue.LocalQueue: true, kueue.Workload: true, kueue.ClusterQueue: false,
	kueue.Cohort: false, kueue.ResourceFlavor: false, kueue.WorkloadPriorityClass: false,
	kube.KindOf("workload.codeflare.dev/v1beta1", "AppWrapper"): true,
}

func parse(t require.TestingT, texts ...string) (objects []*kube.Object) {
	for _, text := range texts {
		objects = append(objects, &kube.Object{Object: testkit.Fields(t, text)})
	}
	return objects
}

// newGuard returns a guard on a fake cluster with one node of 4 CPUs. The run owns the namespace "mine".
// Requests for the forbidden resource get a 403.
func newGuard(t require.TestingT, forbidden string, texts ...string) *Guard {
	var versions []schema.GroupVersion
	listKinds := map[schema.GroupVersionResource]string{}
	for kind := range servedKinds {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		listKinds[resource] = kind.Kind + "List"
		if !slices.Contains(versions, kind.GroupVersion()) {
			versions = append(versions, kind.GroupVersion())
		}
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for kind, namespaced := range servedKinds {
		mapper.Add(kind, map[bool]meta.RESTScope{true: meta.RESTScopeNamespace, false: meta.RESTScopeRoot}[namespaced])
	}
	dynamic := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), listKinds)
	const node = `{apiVersion: v1, kind: Node, metadata: {name: node, labels: {pool: a}}, status: {allocatable: {cpu: 4, pods: 110, example.com/gpu: 8}}}`
	for _, object := range parse(t, append(texts, node, `{apiVersion: v1, kind: Namespace, metadata: {name: mine}}`)...) {
		require.NoError(t, dynamic.Tracker().Add(object))
	}
	dynamic.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetResource().Resource == forbidden, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no"))
	})
	isOwn := func(object *kube.Object) bool { return object.GetNamespace() == "mine" }
	return &Guard{Client: &kube.Client{Dynamic: dynamic, Mapper: mapper}, IsOwn: isOwn, YuniKornNamespace: "yunikorn"}
}

type riskCase struct {
	cluster []string
	// steps are written in order. Only the last one may have a risk.
	steps     []string
	forbidden string
	want      string
}

func runRiskCases(t *testing.T, cases map[string]riskCase) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			guard := newGuard(t, tc.forbidden, tc.cluster...)
			for i, object := range parse(t, tc.steps...) {
				risk, err := guard.Risk(t.Context(), object)
				require.NoError(t, err)
				if i < len(tc.steps)-1 || tc.want == "" {
					require.Empty(t, risk, "step %d", i+1)
				} else {
					assert.Contains(t, risk, tc.want)
				}
			}
		})
	}
}

func podSpec(cpu, more string) string {
	return fmt.Sprintf(`{containers: [{name: c, resources: {requests: {cpu: %q}}}], %s}`, cpu, more)
}

func runningPod(namespace, cpu, more string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: %s}, spec: %s}`, namespace, podSpec(cpu, "nodeName: node, "+more))
}

func job(labels string, pods int, spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: mine, labels: {%s}}, spec: {parallelism: %d, template: {spec: %s}}}`, labels, pods, spec)
}

func priorityClass(name string, value int, more string) string {
	return fmt.Sprintf(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d, %s}`, name, value, more)
}

func TestPodRisk(t *testing.T) {
	const urgent, victim = "priorityClassName: high", "could preempt Pod prod/p"
	high, theirs := priorityClass("high", 100, ""), runningPod("prod", "3", "")
	wrapped := func(apiVersion, kind, spec string) string {
		return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: w, namespace: mine}, spec: %s}`, apiVersion, kind, spec)
	}
	runRiskCases(t, map[string]riskCase{
		"a higher priority on a full node": {cluster: []string{theirs, high}, steps: []string{job("", 1, podSpec("2", urgent))}, want: "Job mine/j " + victim},
		"with just enough room":            {cluster: []string{theirs, high}, steps: []string{job("", 2, podSpec("500m", urgent))}},
		"one pod more":                     {cluster: []string{theirs, high}, steps: []string{job("", 3, podSpec("500m", urgent))}, want: victim},
		"the same priority":                {cluster: []string{theirs, high}, steps: []string{job("", 1, podSpec("2", ""))}},
		"the run's own pod":                {cluster: []string{runningPod("mine", "3", ""), high}, steps: []string{job("", 1, podSpec("2", urgent))}},
		"a class that never preempts": {
			cluster: []string{theirs}, steps: []string{priorityClass("high", 100, "preemptionPolicy: Never"), job("", 1, podSpec("2", urgent))},
		},
		"a class that comes after the Job": {cluster: []string{theirs}, steps: []string{job("", 1, podSpec("2", urgent)), high}, want: victim},
		"the cluster's default class": {
			cluster: []string{theirs, priorityClass("usual", 5, "globalDefault: true")}, steps: []string{job("", 1, podSpec("2", ""))}, want: victim,
		},
		"a new default class": {cluster: []string{theirs}, steps: []string{priorityClass("usual", 5, "globalDefault: true")}, want: "makes PriorityClass usual the default"},
		"a victim below zero": {
			cluster: []string{runningPod("prod", "3", "priority: -10"), priorityClass("spare", -10, "")}, steps: []string{job("", 1, podSpec("2", ""))}, want: victim,
		},
		"another node":           {cluster: []string{theirs, high}, steps: []string{job("", 1, podSpec("2", urgent+", nodeSelector: {pool: b}"))}},
		"too large for the node": {cluster: []string{theirs, high}, steps: []string{job("", 1, podSpec("5", urgent))}},
		"anti-affinity despite room": {
			cluster: []string{theirs, high}, steps: []string{job("", 1, podSpec("1m", urgent+", affinity: {podAntiAffinity: {}}"))}, want: victim,
		},
		"only limits": {
			cluster: []string{theirs, high}, steps: []string{job("", 1, `{`+urgent+`, containers: [{name: c, resources: {limits: {cpu: 2}}}]}`)}, want: victim,
		},
		"a request from a LimitRange": {
			cluster: []string{theirs, high, wrapped("v1", "LimitRange", "{limits: [{type: Container, defaultRequest: {cpu: 2}}]}")},
			steps:   []string{job("", 1, `{`+urgent+`, containers: [{name: c}]}`)}, want: victim,
		},
		"the scenario's other pods take the room": {
			cluster: []string{theirs, high}, want: victim,
			steps: []string{job("", 1, podSpec("1", urgent)), wrapped("apps/v1", "Deployment", "{template: {spec: "+podSpec("1", "")+"}}")},
		},
		"a Job inside a JobSet": {
			cluster: []string{theirs, high}, want: victim,
			steps: []string{wrapped("jobset.x-k8s.io/v1alpha2", "JobSet", "{replicatedJobs: [{replicas: 2, template: {spec: {parallelism: 2, template: {spec: "+podSpec("300m", urgent)+"}}}}]}")},
		},
		"a kind whose number of pods is not known": {
			cluster: []string{theirs, high}, steps: []string{wrapped("example.com/v1", "Fleet", "{template: {spec: "+podSpec("1m", urgent)+"}}")}, want: victim,
		},
		"a kind that names a class and has no template": {
			cluster: []string{theirs, high}, steps: []string{wrapped("example.com/v1", "Fleet", "{driver: {"+urgent+"}}")}, want: victim,
		},
		"classes that the user may not list": {cluster: []string{theirs}, forbidden: "priorityclasses", steps: []string{job("", 1, podSpec("2", urgent))}, want: victim},
		"no class, and no right to list any": {cluster: []string{theirs}, forbidden: "priorityclasses", steps: []string{job("", 1, podSpec("2", ""))}},
		"an unknown scheduler with other work": {
			cluster: []string{runningPod("prod", "1", "schedulerName: volcano")}, want: "the rules of the scheduler volcano are not known",
			steps: []string{wrapped("batch.volcano.sh/v1alpha1", "Job", "{tasks: [{template: {spec: "+podSpec("1", "")+"}}]}")},
		},
		"an unknown scheduler without other work": {cluster: []string{theirs}, steps: []string{job("", 1, podSpec("2", "schedulerName: volcano"))}},
	})
}

func TestYuniKornAndMCADRisk(t *testing.T) {
	theirs, mine := runningPod("prod", "1", "schedulerName: yunikorn"), job("", 1, podSpec("1", "schedulerName: yunikorn"))
	config := `{apiVersion: v1, kind: ConfigMap, metadata: {name: yunikorn-configs, namespace: yunikorn}, data: {queues.yaml: "guaranteed: {vcore: 1}"}}`
	namespace := func(annotation string) string {
		return `{apiVersion: v1, kind: Namespace, metadata: {name: mine, annotations: {yunikorn.apache.org/namespace.` + annotation + `}}}`
	}
	wrapper := func(namespace string, runs bool) string {
		return fmt.Sprintf(`{apiVersion: workload.codeflare.dev/v1beta1, kind: AppWrapper, metadata: {name: w, namespace: %s}, status: {canrun: %t}}`, namespace, runs)
	}
	runRiskCases(t, map[string]riskCase{
		"no queue has a guarantee":        {cluster: []string{theirs}, steps: []string{mine}},
		"a guarantee in the ConfigMap":    {cluster: []string{theirs, config}, steps: []string{mine}, want: "YuniKorn takes back"},
		"a guarantee of the namespace":    {cluster: []string{theirs}, steps: []string{mine, namespace(`guaranteed: '{"cpu": "1"}'`)}, want: "Pod prod/p"},
		"nobody else uses YuniKorn":       {cluster: []string{runningPod("prod", "1", ""), config}, steps: []string{mine}},
		"a pod that YuniKorn takes over":  {cluster: []string{theirs, config}, steps: []string{job("", 1, podSpec("1", ""))}, want: "YuniKorn takes back"},
		"a namespace that opts out":       {cluster: []string{theirs, config}, steps: []string{namespace(`enableYuniKorn: "false"`), job("", 1, podSpec("1", ""))}},
		"another user's AppWrapper runs":  {cluster: []string{wrapper("prod", true)}, steps: []string{wrapper("mine", false)}, want: "could preempt AppWrapper prod/w"},
		"another user's AppWrapper waits": {cluster: []string{wrapper("prod", false)}, steps: []string{wrapper("mine", false)}},
	})
}

func queue(name string, cpus int, more string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: ClusterQueue, metadata: {name: %s}, spec: {
  resourceGroups: [{flavors: [{name: f, resources: [{name: cpu, nominalQuota: %d}, {name: example.com/gpu, nominalQuota: 1}]}]}], %s}}`, kueueAPI, name, cpus, more)
}

func localQueue(name, leadsTo string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: LocalQueue, metadata: {name: %s, namespace: mine}, spec: {clusterQueue: %s}}`, kueueAPI, name, leadsTo)
}

func admitted(queue string, cpus, priority int) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: Workload,
  metadata: {name: in-%s, namespace: prod, ownerReferences: [{kind: Job, name: training, controller: true}]}, spec: {priority: %d},
  status: {admission: {clusterQueue: %[2]s, podSetAssignments: [{flavors: {cpu: f, example.com/gpu: f}, resourceUsage: {cpu: %[4]d, example.com/gpu: 1}}]}}}`,
		kueueAPI, queue, priority, cpus)
}

func TestKueueRisk(t *testing.T) {
	const (
		queued  = "kueue.x-k8s.io/queue-name: main"
		urgent  = queued + ", kueue.x-k8s.io/priority-class: high"
		within  = "preemption: {withinClusterQueue: LowerPriority}"
		reclaim = "cohortName: lab, preemption: {reclaimWithinCohort: Any}"
		victim  = "could preempt Job prod/training"
		high    = `{apiVersion: ` + kueueAPI + `, kind: WorkloadPriorityClass, metadata: {name: high}, value: 100}`
	)
	small, main := podSpec("1", ""), localQueue("main", "a")
	full := []string{queue("a", 2, within), admitted("a", 2, 0), high, main}
	lent := []string{queue("a", 2, reclaim), queue("b", 2, "cohortName: lab"), admitted("b", 4, 0), main}
	cohort := func(name string) string {
		return `{apiVersion: ` + kueueAPI + `, kind: Cohort, metadata: {name: ` + name + `}, spec: {parentName: root}}`
	}
	workload := func(priority int) string {
		return fmt.Sprintf(`{apiVersion: %s, kind: Workload, metadata: {name: w, namespace: mine},
  spec: {queueName: main, priority: %d, podSets: [{count: 1, template: {spec: %s}}]}}`, kueueAPI, priority, small)
	}
	runRiskCases(t, map[string]riskCase{
		"a higher priority in a full queue": {cluster: full, steps: []string{job(urgent, 1, small)}, want: victim + " (the ClusterQueue a has withinClusterQueue: LowerPriority)"},
		"the same priority":                 {cluster: full, steps: []string{job(queued, 1, small)}},
		"a victim of higher priority":       {cluster: []string{queue("a", 2, within), admitted("a", 2, 200), high, main}, steps: []string{job(urgent, 1, small)}},
		"the pods' priority":                {cluster: append(slices.Clone(full), priorityClass("p", 1, "preemptionPolicy: Never")), steps: []string{job(queued, 1, podSpec("1", "priorityClassName: p"))}, want: victim},
		"a priority that is raised later":   {cluster: full, steps: []string{workload(0), workload(1)}, want: victim},
		"a queue that never preempts":       {cluster: []string{queue("a", 2, ""), admitted("a", 2, 0), high, main}, steps: []string{job(urgent, 1, small)}},
		"enough free quota":                 {cluster: []string{queue("a", 4, within), admitted("a", 2, 0), high, main}, steps: []string{job(urgent, 2, small)}},
		"one pod more":                      {cluster: []string{queue("a", 4, within), admitted("a", 2, 0), high, main}, steps: []string{job(urgent, 3, small)}, want: victim},
		"a LocalQueue that comes later":     {cluster: full[:3], steps: []string{job(urgent, 1, small), main}, want: victim},
		"the default queue":                 {cluster: append(slices.Clone(lent), localQueue("default", "a")), steps: []string{job("", 1, small)}, want: victim},
		"quota that is lent":                {cluster: lent, steps: []string{job(queued, 1, small)}, want: "reclaimWithinCohort: Any"},
		"a neighbour within its quota":      {cluster: []string{lent[0], lent[1], admitted("b", 2, 0), main}, steps: []string{job(queued, 3, small)}},
		"a borrower in another cohort":      {cluster: []string{lent[0], queue("b", 2, "cohortName: other"), lent[2], main}, steps: []string{job(queued, 1, small)}},
		"a borrower under the same root": {
			cluster: []string{lent[0], queue("b", 2, "cohortName: other"), lent[2], main, cohort("lab"), cohort("other")}, steps: []string{job(queued, 1, small)}, want: victim,
		},
		"the scenario's queue joins the cohort": {cluster: lent[1:], steps: []string{queue("a", 2, ""), job(queued, 1, small), lent[0]}, want: victim},
		"the field of v1beta1":                  {cluster: lent[1:], steps: []string{job(queued, 1, small), strings.NewReplacer("cohortName", "cohort", "v1beta2", "v1beta1").Replace(lent[0])}, want: victim},
		"work whose pods are described elsewhere": {
			cluster: []string{queue("a", 100, within), admitted("a", 2, 0), main}, want: victim,
			steps: []string{`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: t, namespace: mine, labels: {` + queued + `}}}`},
		},
		"a drained queue":             {cluster: []string{admitted("a", 1, 0)}, steps: []string{queue("a", 2, ""), queue("a", 2, "stopPolicy: HoldAndDrain")}, want: "would evict Workload prod/in-a"},
		"no right to list Workloads":  {cluster: lent, forbidden: "workloads", steps: []string{job(queued, 1, small)}, want: "cannot be ruled out without more rights"},
		"no right, and no preemption": {forbidden: "workloads", steps: []string{queue("a", 2, ""), main, job(queued, 1, small)}},
	})
}

// Kueue preempts only for work that does not fit into the cohort's unused quota. The guard must never consider such work safe.
func TestReclaimIsNeverMissed(t *testing.T) {
	testkit.Check(t, func(rt *rapid.T) {
		draw := func(name string) int { return rapid.IntRange(1, 6).Draw(rt, name) }
		own, other, used, wanted := draw("own"), draw("other"), draw("used"), draw("wanted")
		guard := newGuard(rt, "", queue("a", own, "cohortName: lab, preemption: {reclaimWithinCohort: Any}"), queue("b", other, "cohortName: lab"),
			admitted("b", used, 0), localQueue("main", "a"))
		risk, err := guard.Risk(t.Context(), parse(rt, job("kueue.x-k8s.io/queue-name: main", wanted, podSpec("1", "")))...)
		require.NoError(rt, err)
		assert.Equal(rt, used > other && wanted > own+other-used, risk != "", risk)
	})
}

func TestWitness(t *testing.T) {
	const a, b = "11111111-2222-3333-4444-555555555555", "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
	for name, tc := range map[string]struct {
		event string
		want  []types.UID
	}{
		"Kubernetes' scheduler": {`message: "Preempted by pod ` + a + ` on node n"`, []types.UID{a}},
		"only as related":       {`message: "Preempted by a pod on node n", related: {uid: ` + a + `}`, []types.UID{a}},
		"Kueue":                 {`message: "Preempted to accommodate a workload (UID: ` + a + `, JobUID: ` + b + `) due to reclamation"`, []types.UID{a, b}},
		"YuniKorn":              {`message: "Preempted by ` + a + ` from application app in root.a"`, []types.UID{a}},
		"something else":        {`message: "Request ` + a + ` does not fit"`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var preemptors []types.UID
			var w *Witness
			w = NewWitness(t.Context(), nil, func() {
				preemptors = w.Preemptions()[0].Preemptors
				assert.Equal(t, "Pod prod/p", kube.Describe(w.Preemptions()[0].Victim))
			})
			w.OnChange(kube.Change{Object: parse(t, `{involvedObject: {apiVersion: v1, kind: Pod, namespace: prod, name: p}, `+tc.event+`}`)[0]})
			assert.Equal(t, tc.want, preemptors)
		})
	}
}
