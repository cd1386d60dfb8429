package trial

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// liveCluster has an older Kueue, and refuses to list some resources.
func liveCluster(t *testing.T, forbidden ...string) *kube.Client {
	t.Helper()
	const workload = `{apiVersion: kueue.x-k8s.io/v1beta1, kind: Workload,
	  metadata: {name: %[1]s-1a2b3, namespace: red, annotations: {note: hidden}, ownerReferences: [{kind: Job, name: %[1]s, uid: %[1]s}]},
	  spec: {queueName: main, priority: 7, podSets: [{name: main, count: 2, template: {spec: {containers: [
	    {image: hidden, command: [hidden], env: [{name: A, value: hidden}], resources: {limits: {cpu: 2}}}]}}}]},
	  status: {admission: {clusterQueue: red}, conditions: [%s]}}`
	const reserved = `{type: QuotaReserved, status: "True", message: hidden, lastTransitionTime: "2026-01-02T03:04:05Z"}`
	var workloads []runtime.Object
	for _, object := range testkit.Objects(t,
		fmt.Sprintf(workload, "runs", reserved), fmt.Sprintf(workload, "waits", ""), fmt.Sprintf(workload, "done", reserved+`, {type: Finished, status: "True"}`),
	) {
		workloads = append(workloads, object)
	}
	node := &corev1.Node{}
	node.Name, node.Labels = "node-a", map[string]string{corev1.LabelHostname: "a"}
	typed := fake.NewClientset(node)
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: red, ownerReferences: [{kind: %s, name: %[3]s, uid: %[3]s, controller: true}]},
	  spec: {nodeName: node-a, containers: [{resources: {requests: {cpu: 2}}}]}}`
	for _, object := range testkit.Objects(t,
		fmt.Sprintf(pod, "a", "Job", "runs"), fmt.Sprintf(pod, "b", "Job", "runs"), fmt.Sprintf(pod, "c", "ReplicaSet", "web"), fmt.Sprintf(pod, "d", "DaemonSet", "agent"),
	) {
		converted, err := kube.Typed[corev1.Pod](object)
		require.NoError(t, err)
		require.NoError(t, typed.Tracker().Add(converted))
	}
	dynamic := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), workloads...)
	for _, resource := range forbidden {
		refuse := func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewForbidden(schema.GroupResource{Resource: resource}, "", errors.New("no rights"))
		}
		typed.PrependReactor("list", resource, refuse)
		dynamic.PrependReactor("list", resource, refuse)
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(kube.KindOf(kueue.Group+"/v1beta1", "Workload"), meta.RESTScopeNamespace)
	return &kube.Client{Interface: typed, Dynamic: dynamic, Mapper: mapper}
}

func TestReadLiveWork(t *testing.T) {
	live, err := ReadLiveWork(t.Context(), liveCluster(t))
	require.NoError(t, err)
	assert.Empty(t, live.Gaps)
	assert.Equal(t, []pendingWork{{"Job red/waits", "red", "main", 7}}, live.pending)
	require.Equal(t, "Job red/runs, ReplicaSet red/web", namesOf(live.running))
	assert.Equal(t, []*nodeUsage{{hostname: "a", requests: capacity.Amounts{"cpu": 4000, "pods": 2}}}, live.running[0].nodes)

	copied, err := live.running[0].workload.MarshalJSON()
	require.NoError(t, err)
	assert.NotContains(t, string(copied), "hidden")
	for _, kept := range []string{`"priority":7`, `"requests":{"cpu":"2"}`, `"clusterQueue":"red"`, "2026-01-02T03:04:05Z"} {
		assert.Contains(t, string(copied), kept)
	}
}

func TestReadLiveWorkSaysWhatItMayNotList(t *testing.T) {
	for resource, rest := range map[string]string{"workloads": "Job red/runs, ReplicaSet red/web", "pods": "Job red/runs"} {
		live, err := ReadLiveWork(t.Context(), liveCluster(t, resource))
		require.NoError(t, err)
		require.Len(t, live.Gaps, 1)
		assert.Equal(t, resource, live.Gaps[0].Resource)
		assert.Equal(t, rest, namesOf(live.running))
	}
}
