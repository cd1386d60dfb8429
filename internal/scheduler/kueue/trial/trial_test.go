package trial

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	queued   = "labels: {kueue.x-k8s.io/queue-name: main}"
	onePod   = "template: {spec: {containers: [{name: main}]}}"
	queueMap = "apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, spec: {clusterQueue: red}"
)

func environmentOf(t *testing.T, texts ...string) *Environment {
	t.Helper()
	documents, err := yamlfile.Read("jobs.yaml", strings.NewReader(strings.Join(texts, "\n---\n")))
	require.NoError(t, err)
	return &Environment{Documents: documents, Selects: func(string) bool { return true }, Suggest: func(string, []string) string { return "" }}
}

func TestCollect(t *testing.T) {
	const member = "{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: pair}}}"
	for name, tc := range map[string]struct {
		documents, want []string
		keepsDryRun     bool
	}{
		"a queued Job":          {documents: []string{"{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-, " + queued + "}}"}, want: []string{"Job a-*"}},
		"a helper Job":          {documents: []string{"{apiVersion: batch/v1, kind: Job, metadata: {name: a}}"}, want: []string{"Job a"}, keepsDryRun: true},
		"Kueue's Deployment":    {documents: []string{"{apiVersion: apps/v1, kind: Deployment, metadata: {name: kueue}, spec: {" + onePod + "}}"}, keepsDryRun: true},
		"a label on everything": {documents: []string{"{apiVersion: v1, kind: Service, metadata: {name: a, " + queued + "}, spec: {}}"}, keepsDryRun: true},
		"an unknown operator":   {documents: []string{"{apiVersion: example.com/v1, kind: Sweep, metadata: {name: a, " + queued + "}, spec: {}}"}, want: []string{"Sweep a"}},
		"a pod group":           {documents: []string{fmt.Sprintf(member, "a"), fmt.Sprintf(member, "b")}, want: []string{"pod group pair"}},
		"a label on the pods": {
			documents: []string{"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {metadata: {" + queued + "}, spec: {containers: [{}]}}}}"},
			want:      []string{"Deployment a"},
		},
		"a prebuilt Workload": {
			documents: []string{
				"{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: w}, spec: {queueName: main}}",
				"{apiVersion: batch/v1, kind: Job, metadata: {name: a, labels: {kueue.x-k8s.io/prebuilt-workload-name: w}}}",
			},
			want: []string{"Job a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			documents := environmentOf(t, tc.documents...).Documents
			assert.Equal(t, tc.want, lists.Map(Collect(documents), (*Workload).String))
			assert.Equal(t, tc.keepsDryRun, !NeedsNoDryRun(documents[0]))
		})
	}
}

func TestPrecheck(t *testing.T) {
	const plain = "{apiVersion: batch/v1, kind: Job, metadata: {name: a, namespace: red}, spec: {" + onePod + "}}"
	for name, tc := range map[string]struct {
		documents []string
		takesAll  bool
		want      Verdict
		warns     bool
	}{
		"no label":                   {documents: []string{plain}, want: NotQueued},
		"a default LocalQueue":       {documents: []string{plain, "{metadata: {name: default, namespace: red}, " + queueMap + "}"}},
		"that of another namespace":  {documents: []string{plain, "{metadata: {name: default, namespace: blue}, " + queueMap + "}"}, want: NotQueued},
		"manageJobsWithoutQueueName": {documents: []string{plain}, takesAll: true},
		"a Job of Kubernetes itself": {documents: []string{strings.Replace(plain, "red", "kube-system", 1)}, takesAll: true, want: NotQueued},
		"suspended without a queue":  {documents: []string{strings.Replace(plain, "spec: {", "spec: {suspend: true, ", 1)}, want: NotQueued, warns: true},
		"a label on a CronJob":       {documents: []string{"{apiVersion: batch/v1, kind: CronJob, metadata: {name: a, " + queued + "}, spec: {jobTemplate: {}}}"}, want: NotQueued, warns: true},
		"no controller":              {documents: []string{"{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, metadata: {name: a, " + queued + "}}"}, want: NotMeasured, warns: true},
		"a Ray cluster that exists":  {documents: []string{"{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: a, " + queued + "}, spec: {clusterSelector: {a: b}}}"}, want: NotQueued},
	} {
		t.Run(name, func(t *testing.T) {
			e := environmentOf(t, tc.documents...)
			e.Kueue.ManageJobsWithoutQueueName = tc.takesAll
			got := e.Precheck(Collect(e.Documents)[0], component.Set{})
			assert.Equal(t, tc.want, got.Verdict, got.Reason)
			assert.Equal(t, tc.warns, got.At.File != "")
		})
	}
}

func TestWhyNotAdmitted(t *testing.T) {
	const job = `apiVersion: batch/v1
kind: Job
metadata: {name: a, namespace: red, ` + queued + `}
spec:
  template:
    spec:
      nodeSelector: {pool: a}
      tolerations: []
      containers:
        - resources:
            requests:
              cpu: 100
            limits:
              nvidia.com/gpu: 72`
	above := func(resource, flavor, most string) string {
		return fmt.Sprintf("insufficient quota for %s in flavor %s, previously considered podsets requests (0) + current podset request (999) > maximum capacity (%s), ", resource, flavor, most)
	}
	for name, tc := range map[string]struct {
		words, reason string
		line          int
	}{
		"the resource that each flavor lacks": {above("cpu", "a", "96") + above("nvidia.com/gpu", "a", "0") + above("nvidia.com/gpu", "b", "64"), "more nvidia.com/gpu than the 64", 14},
		"CPU alone":                           {above("cpu", "a", "96") + above("cpu", "b", "8"), "more cpu than the 96", 12},
		"no quota at all":                     {above("nvidia.com/gpu", "a", "0"), "can get none", 14},
		"a selector that excludes the quota":  {"flavor b doesn't match node affinity, " + above("nvidia.com/gpu", "a", "0"), "node selector", 7},
		"a taint of the flavor with quota":    {above("nvidia.com/gpu", "a", "0") + "untolerated taint {spot true NoSchedule <nil>} in flavor b", "does not tolerate", 8},
		"a namespace":                         {"Workload namespace doesn't match ClusterQueue selector", "namespaceSelector", 3},
		"an inactive queue":                   {"ClusterQueue red is inactive", "takes no work", 3},
	} {
		t.Run(name, func(t *testing.T) {
			env := environmentOf(t, job)
			s := &submission{runner: &runner{Environment: env}, w: Collect(env.Documents)[0], to: destination{namespace: "red", localQueue: "main", clusterQueue: "red"}}
			got := s.whyNotAdmitted(templatesIn(s.w.job())[0], tc.words)
			assert.Equal(t, Never, got.Verdict)
			assert.Contains(t, got.Reason, tc.reason)
			assert.Equal(t, tc.line, got.At.Line)
		})
	}
}

// Adapting a pod removes its dependencies, and must not change its requests or its choice of nodes.
func TestAdaptingKeepsWhatPlacementDependsOn(t *testing.T) {
	parts := []string{
		"nodeSelector: {pool: a}", "tolerations: [{key: gpu, operator: Exists}]", "readinessGates: [{conditionType: a}]", "overhead: {cpu: 1}",
		"volumes: [{name: a, persistentVolumeClaim: {claimName: a}}, {name: b, secret: {secretName: b}}]",
		"initContainers: [{name: a, command: [sleep, infinity], resources: {requests: {cpu: 7}}}, {name: b, restartPolicy: Always, resources: {requests: {memory: 1Gi}}}]",
	}
	testkit.Check(t, func(r *rapid.T) {
		chosen := rapid.SliceOfDistinct(rapid.SampledFrom(parts), rapid.ID).Draw(r, "parts")
		chosen = append(chosen, "containers: [{name: main, resources: {requests: {cpu: 2}}, envFrom: [{configMapRef: {name: a}}]}]")
		document := environmentOf(t, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {"+strings.Join(chosen, ", ")+"}}").Documents[0]
		object, err := manifests.Object(document)
		require.NoError(r, err)
		before, err := kube.Typed[corev1.Pod](object)
		require.NoError(r, err)
		a := adapter{templates: map[string]*yamlfile.Node{}}
		a.adapt(object, document)
		after, err := kube.Typed[corev1.Pod](object)
		require.NoError(r, err)

		assert.Equal(r, capacity.Requests(before), capacity.Requests(after))
		assert.Equal(r, before.Spec.NodeSelector, after.Spec.NodeSelector)
		assert.ElementsMatch(r, before.Spec.Tolerations, after.Spec.Tolerations[:len(after.Spec.Tolerations)-1])
		assert.Same(r, document, a.templateOf(object))
		assert.True(r, *after.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Optional)
		for _, volume := range after.Spec.Volumes {
			assert.True(r, volume.EmptyDir != nil || *volume.Secret.Optional)
		}
	})
}

func TestBorrowedCountsOnlyTheWorkloadsOwnPart(t *testing.T) {
	const admitted = `{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: %[1]s, uid: %[1]s},
	  status: {admission: {clusterQueue: %s, podSetAssignments: [{flavors: {cpu: a}, resourceUsage: {cpu: %q}}]}}}`
	for _, tc := range []struct{ own, queueOfOther, other, want string }{
		{"8", "red", "0", ""}, {"8500m", "red", "0", "500m cpu of the flavor a"}, {"4", "red", "6", "2 cpu of the flavor a"},
		{"4", "red", "20", "4 cpu of the flavor a"}, {"4", "blue", "20", ""},
	} {
		objects := testkit.Objects(t, fmt.Sprintf(admitted, "own", "red", tc.own), fmt.Sprintf(admitted, "other", tc.queueOfOther, tc.other),
			`{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: red}, spec: {resourceGroups: [{flavors: [{name: a, resources: [{name: cpu, nominalQuota: 8}]}]}]}}`)
		assert.Equal(t, tc.want, borrowed(objects[2], objects[:1], objects[:2]), tc)
	}
}

func TestNamespacesOfAWorkloadThatNamesNone(t *testing.T) {
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a, " + queued + "}}"
	queue := func(namespace, name string) string {
		return fmt.Sprintf("{metadata: {namespace: %s, name: %s}, %s}", namespace, name, queueMap)
	}
	for want, queues := range map[string][]string{
		"blue red":              {queue("red", "main"), queue("blue", "main"), queue("green", "other")},
		metav1.NamespaceDefault: {queue("red", "main"), queue("default", "main")},
	} {
		e := environmentOf(t, append(queues, job)...)
		assert.Equal(t, want, strings.Join(e.namespacesOf(Collect(e.Documents)[0]), " "))
	}
}

func TestMessagesHideTheValuesOfVariables(t *testing.T) {
	documents := environmentOf(t, `{spec: {runtimeEnvYAML: "env_vars: {A: hunter2", env: [{name: B, value: correct-horse}, {name: C, value: "1"}]}}`).Documents
	assert.Equal(t, "line 1 of ... and ...", withoutVariables("line 1 of env_vars: {A: hunter2 and correct-horse", documents))
}
