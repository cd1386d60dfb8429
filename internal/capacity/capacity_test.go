package capacity

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func node(name string, milliCPU int64, change func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{Status: corev1.NodeStatus{
		Allocatable: corev1.ResourceList{"cpu": *resource.NewMilliQuantity(milliCPU, resource.DecimalSI), "pods": resource.MustParse("110")},
		Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
	n.Name, n.Labels = name, map[string]string{"pool": "batch"}
	if change != nil {
		change(n)
	}
	return n
}

func pod(on string, milliCPU int64, phase corev1.PodPhase) *corev1.Pod {
	requests := corev1.ResourceList{"cpu": *resource.NewMilliQuantity(milliCPU, resource.DecimalSI)}
	return &corev1.Pod{
		Spec:   corev1.PodSpec{NodeName: on, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		Status: corev1.PodStatus{Phase: phase},
	}
}

func TestUsable(t *testing.T) {
	taint := func(key string, effect corev1.TaintEffect) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: effect}} }
	}
	for name, tc := range map[string]struct {
		change func(*corev1.Node)
		usable bool
	}{
		"plain":            {nil, true},
		"cordoned":         {func(n *corev1.Node) { n.Spec.Unschedulable = true }, false},
		"not ready":        {func(n *corev1.Node) { n.Status.Conditions = nil }, false},
		"not selected":     {func(n *corev1.Node) { n.Labels = nil }, false},
		"tainted":          {taint("other", corev1.TaintEffectNoSchedule), false},
		"tolerated":        {taint("ours", corev1.TaintEffectNoSchedule), true},
		"PreferNoSchedule": {taint("other", corev1.TaintEffectPreferNoSchedule), true},
	} {
		t.Run(name, func(t *testing.T) {
			capacities := Nodes([]*corev1.Node{node("a", 1000, tc.change)}, nil)
			usable := Usable(capacities, map[string]string{"pool": "batch"}, []corev1.Toleration{{Key: "ours", Operator: corev1.TolerationOpExists}})
			assert.Equal(t, tc.usable, len(usable) == 1)
		})
	}
}

func TestOnlyBoundUnfinishedPodsTakeCapacity(t *testing.T) {
	pods := []*corev1.Pod{pod("a", 100, corev1.PodRunning), pod("a", 20, corev1.PodPending), pod("a", 300, corev1.PodSucceeded), pod("", 400, corev1.PodPending)}
	assert.Equal(t, Amounts{"cpu": 880, "pods": 108}, Nodes([]*corev1.Node{node("a", 1000, nil)}, pods)[0].Free)
}

func TestPlaceNeverOverfillsAndFailsOnlyIfNoNodeFits(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var nodes []*corev1.Node
		for i, size := range rapid.SliceOfN(rapid.Int64Range(1, 4000), 0, 5).Draw(t, "nodes") {
			nodes = append(nodes, node(fmt.Sprint(i), size, nil))
		}
		capacities := Nodes(nodes, nil)
		for _, size := range rapid.SliceOf(rapid.Int64Range(1, 2000)).Draw(t, "pods") {
			best, _ := Place(capacities, pod("", size, corev1.PodPending))
			if best >= 0 {
				capacities[best].Free["cpu"] -= size
			}
			for _, n := range capacities {
				require.GreaterOrEqual(t, n.Free["cpu"], int64(0))
				require.True(t, best >= 0 || n.Free["cpu"] < size)
			}
		}
	})
}
