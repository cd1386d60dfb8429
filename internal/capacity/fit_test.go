package capacity

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestFitInAnyOrderHoldsForEveryPlacement(t *testing.T) {
	amounts := func(most int64) *rapid.Generator[Amounts] {
		return rapid.Custom(func(t *rapid.T) Amounts {
			return Amounts{"cpu": rapid.Int64Range(0, most).Draw(t, "cpu"), "memory": rapid.Int64Range(0, most).Draw(t, "memory")}
		})
	}
	testkit.Check(t, func(t *rapid.T) {
		nodes, pods := rapid.SliceOfN(amounts(12), 1, 3).Draw(t, "nodes"), rapid.SliceOfN(amounts(4), 1, 6).Draw(t, "pods")
		if !FitInAnyOrder(nodes, pods) {
			return
		}
		for _, pod := range pods {
			free := slices.DeleteFunc(slices.Clone(nodes), func(node Amounts) bool { return node.Lacks(pod) != "" })
			require.NotEmpty(t, free)
			rapid.SampledFrom(free).Draw(t, "node").Add(pod, -1)
		}
	})
}

func TestSmallPodsCanFragmentTheNodes(t *testing.T) {
	pods := []Amounts{{"memory": 1}, {"memory": 1}, {"memory": 4}}
	assert.False(t, FitInAnyOrder([]Amounts{{"memory": 4}, {"memory": 4}}, pods))
	assert.True(t, FitInAnyOrder([]Amounts{{"memory": 8}, {"memory": 4}}, pods))
	assert.True(t, Fit([]Amounts{{"memory": 4}, {"memory": 4}}, pods))
}

func TestWhyNoNodeFindsAnObstacleExactlyIfNoNodeSuits(t *testing.T) {
	taint := corev1.Taint{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}
	testkit.Check(t, func(t *rapid.T) {
		amounts := func() Amounts {
			return Amounts{"cpu": rapid.Int64Range(0, 3).Draw(t, "cpu"), "memory": rapid.Int64Range(0, 3).Draw(t, "memory"), "pods": 1}
		}
		nodes := make([]Node, rapid.IntRange(0, 4).Draw(t, "nodes"))
		for i := range nodes {
			nodes[i] = Node{&corev1.Node{}, amounts()}
			nodes[i].Labels = map[string]string{"pool": rapid.SampledFrom([]string{"a", "b"}).Draw(t, "pool")}
			if rapid.Bool().Draw(t, "tainted") {
				nodes[i].Spec.Taints = []corev1.Taint{taint}
			}
		}
		container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: amounts().ResourceList()}}
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: map[string]string{"pool": "a"}, Containers: []corev1.Container{container}}}
		obstacle, _ := WhyNoNode(nodes, Requests(pod), nil, func(node Node) bool { return node.Labels["pool"] == "a" })
		best, _ := Place(nodes, pod)
		assert.Equal(t, best < 0, obstacle != nil)
	})
}
