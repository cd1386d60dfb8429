package check

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestReadNodes(t *testing.T) {
	const node = "kind: Node\nmetadata: {name: n, labels: {a: b}, newField: 1}\nspec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}\n"
	groups, err := ReadNodes("f", strings.NewReader("\ufeff"+node+"status: {allocatable: {cpu: 3920m}, conditions: [{type: Ready, status: Unknown}]}\r\n---\r\n"))
	require.NoError(t, err)
	require.Len(t, groups, 1)
	assert.Equal(t, capacity.Amounts{"cpu": 3920, "memory": 0}, capacity.Of(groups[0].Allocatable))
	groups[0].Allocatable = nil
	assert.Equal(t, profile.NodeGroup{Labels: map[string]string{"a": "b"}, Cordoned: true, NotReady: true}, groups[0])

	for text, want := range map[string]string{
		"":                        "f holds no Node",
		"{kind: List, items: []}": "f holds no Node",
		node + "status: {allocatable: {cpu: 1}}\n---\n" + node + "status: {allocatable: {cpu: 2}}": "f:6: the Node n is also at f:1",
		"kind: Pod": "f:1: want a Node",
		node:        "f:1: the Node n has no status.allocatable",
		node + "status: {allocatable: {cpu: many}}": `f:4: "many" is not a valid quantity`,
	} {
		_, err := ReadNodes("f", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestANodeThatIsListedTwiceCountsOnce(t *testing.T) {
	groups, err := ReadNodes("f", strings.NewReader(`
{"kind": "Node", "metadata": {"name": "a", "resourceVersion": "1"}, "spec": {"taints": [{"key": "x"}, {"key": "y"}]}, "status": {"allocatable": {"cpu": "1"}}}
{"kind": "Node", "metadata": {"name": "b"}, "status": {"allocatable": {"cpu": "1"}}}
{"kind": "Node", "metadata": {"name": "a", "resourceVersion": "2"}, "spec": {"taints": [{"key": "y"}, {"key": "x"}]}, "status": {"allocatable": {"cpu": "1000m"}}}
`))
	require.NoError(t, err)
	assert.Len(t, groups, 2)
}

func TestLiveNodesLoseWhatDaemonSetsTake(t *testing.T) {
	cpu := func(text string) corev1.ResourceList { return corev1.ResourceList{"cpu": resource.MustParse(text)} }
	pod := func(owner string) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: owner, OwnerReferences: []metav1.OwnerReference{{Kind: owner, Controller: new(true)}}},
			Spec:       corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpu("1")}}}},
		}
	}
	client := fake.NewClientset(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{Allocatable: cpu("8")}}, pod("DaemonSet"), pod("Job"))
	groups, err := ReadLiveNodes(t.Context(), client)
	require.NoError(t, err)
	assert.EqualValues(t, 7000, capacity.Of(groups[0].Allocatable)["cpu"])
}
