package yunikorn

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// newSnapshot returns a snapshot with the nodes n0, n1 and so on. Its one queue, "team", is charged for the bound pods.
func newSnapshot(sizes []int64, limit quota, bound ...*corev1.Pod) snapshot {
	var nodes []*corev1.Node
	for i, size := range sizes {
		name, allocatable := fmt.Sprint("n", i), cpus(size)
		allocatable[corev1.ResourcePods] = resource.MustParse("110")
		nodes = append(nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}, Status: corev1.NodeStatus{Allocatable: allocatable},
		})
	}
	s := snapshot{nodes: capacity.Nodes(nodes, bound), quotas: map[string]quota{"team": limit}, used: map[string]capacity.Amounts{}}
	for _, pod := range bound {
		s.chargeQueue("team", pod, 1)
	}
	return s
}

func only(node string, pod *corev1.Pod) *corev1.Pod {
	pod.Spec.NodeSelector = map[string]string{"name": node}
	return pod
}

func asksOf(stage stage, pods ...*corev1.Pod) []ask {
	a := &application{originator: member("first", "", 0), stage: stage}
	for _, pod := range pods {
		a.add(pod)
	}
	return a.asks()
}

func TestAllocate(t *testing.T) {
	type pods = []*corev1.Pod
	for name, tc := range map[string]struct {
		nodes []int64
		limit quota
		pods  pods
		want  []string
	}{
		"pods spread until the nodes are full": {
			nodes: []int64{10, 10}, pods: pods{member("x", "", 6), member("y", "", 6), member("z", "", 6)}, want: []string{"x on n0", "y on n1", "z on "},
		},
		"a pod above the quota gets no allocation, and blocks no other": {
			nodes: []int64{100}, limit: quota{"cpu": 10}, pods: pods{member("x", "", 6), member("y", "", 6), member("z", "", 4)}, want: []string{"x on n0", "z on n0"},
		},
		"a member takes its placeholder's place, though node and queue are full": {
			nodes: []int64{100, 5}, limit: quota{"cpu": 5}, pods: pods{placeholderOn("n1", "a", 5), member("x", "a", 5)}, want: []string{"x on n1 for n1"},
		},
		"a placeholder is replaced once": {
			nodes: []int64{100, 5}, pods: pods{placeholderOn("n1", "a", 5), member("x", "a", 5), member("y", "a", 5)}, want: []string{"x on n1 for n1", "y on n0"},
		},
		"another group cannot use a placeholder": {
			nodes: []int64{5}, pods: pods{placeholderOn("n0", "a", 5), member("x", "b", 5), member("y", "", 5)}, want: []string{"x on ", "y on "},
		},
		"a member picks the placeholder whose node suits it": {
			nodes: []int64{5, 5}, pods: pods{placeholderOn("n0", "a", 5), placeholderOn("n1", "a", 5), only("n1", member("x", "a", 5))}, want: []string{"x on n1 for n1"},
		},
		"a member on another node still replaces a placeholder": {
			nodes: []int64{5, 5}, pods: pods{placeholderOn("n0", "a", 5), only("n1", member("x", "a", 5))}, want: []string{"x on n1 for n0"},
		},
		"a member that fits nowhere replaces no placeholder": {
			nodes: []int64{5}, pods: pods{placeholderOn("n0", "a", 5), only("n9", member("x", "a", 5))},
		},
		"a member waits for a placeholder that is being deleted": {
			nodes: []int64{100}, pods: pods{terminating(placeholderOn("n0", "a", 5)), member("x", "a", 5)},
		},
	} {
		var got []string
		for _, alloc := range newSnapshot(tc.nodes, tc.limit, filter(tc.pods, isBound)...).allocate(asksOf(running, tc.pods...)) {
			got = append(got, alloc.pod.Name+" on "+alloc.node)
			if alloc.replaces != nil {
				got[len(got)-1] += " for " + alloc.replaces.Spec.NodeName
			}
		}
		assert.Equal(t, tc.want, got, name)
	}
}

func TestAsksDependOnTheStage(t *testing.T) {
	placeholder, ordinary, gated := placeholderOn("", "a", 1), member("x", "a", 1), member("y", "a", 1)
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "later"}}
	for stage, want := range map[stage][]*corev1.Pod{reserving: {placeholder}, running: {ordinary}, resuming: nil, failed: nil} {
		var got []*corev1.Pod
		for _, a := range asksOf(stage, placeholder, ordinary, gated) {
			got = append(got, a.pod)
		}
		assert.Equal(t, want, got, "stage %d", stage)
	}
}

func TestOvertakers(t *testing.T) {
	for name, tc := range map[string]struct {
		ahead    *corev1.Pod
		nodes    []int64
		starved  bool
		overtook bool
	}{
		"it waits for the node's capacity": {member("x", "", 8), []int64{10, 4}, true, true},
		"there is only one node":           {member("x", "", 8), []int64{10}, true, false},
		"it has only just arrived":         {member("x", "", 8), []int64{10, 4}, false, false},
		"it would never fit":               {member("x", "", 11), []int64{10, 4}, true, false},
		"it needs another node":            {only("n9", member("x", "", 8)), []int64{10, 4}, true, false},
	} {
		s := newSnapshot(tc.nodes, nil, placeholderOn("n0", "a", 5))
		allocations := s.allocate(asksOf(running, tc.ahead, member("small", "", 1)))
		assert.Equal(t, tc.overtook, len(s.overtakers(allocations, func(*corev1.Pod) bool { return tc.starved })) == 1, name)
	}
}

// Gangs reserve and then start, on nodes and in a queue of any size. The usage is recomputed from the bound pods, and not read from the snapshot.
func TestGangsStayWithinNodesAndQuota(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.Int64Range(0, 30), 1, 4).Draw(t, "nodes")
		limit := quota{"cpu": rapid.Int64Range(1, 80).Draw(t, "quota")}
		var bound []*corev1.Pod
		carryOut := func(asks []ask) {
			for _, alloc := range newSnapshot(sizes, limit, bound...).allocate(asks) {
				if alloc.replaces != nil {
					require.Contains(t, bound, alloc.replaces)
					bound = filter(bound, func(pod *corev1.Pod) bool { return pod != alloc.replaces })
				}
				alloc.pod.Spec.NodeName = alloc.node
				if alloc.node != "" {
					bound = append(bound, alloc.pod)
				}
			}
			after := newSnapshot(sizes, limit, bound...)
			require.LessOrEqual(t, after.used["team"]["cpu"], limit["cpu"])
			require.False(t, slices.ContainsFunc(after.nodes, func(r capacity.Node) bool { return r.Free["cpu"] < 0 }))
		}
		for range rapid.IntRange(1, 4).Draw(t, "gangs") {
			group, size := taskGroup{Name: "a", MinMember: rapid.Int32Range(1, 4).Draw(t, "minMember")}, rapid.Int64Range(1, 12).Draw(t, "size")
			var placeholders, members []*corev1.Pod
			for range group.MinMember {
				placeholders = append(placeholders, placeholderOn("", "a", size))
				members = append(members, member("x", "a", rapid.Int64Range(1, size).Draw(t, "request")))
			}
			all := slices.Concat(placeholders, members)
			carryOut(asksOf(reserving, all...))
			require.Empty(t, filter(members, isBound), "no member starts early")
			if isComplete([]taskGroup{group}, placeholders) {
				carryOut(asksOf(running, all...))
				require.Empty(t, filter(members, isWaiting), "a complete gang starts whole")
				require.Empty(t, filter(bound, func(pod *corev1.Pod) bool { return slices.Contains(placeholders, pod) }))
			}
		}
	})
}
