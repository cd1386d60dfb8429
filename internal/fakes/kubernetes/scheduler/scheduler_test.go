package scheduler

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

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func newPod(node string, priority int32, cpu string) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	return &corev1.Pod{Spec: corev1.PodSpec{
		NodeName: node, Priority: &priority, SchedulerName: corev1.DefaultSchedulerName,
		Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}
}

func TestPodsThatAreNotScheduled(t *testing.T) {
	for name, change := range map[string]func(*corev1.Pod){
		"bound":             func(p *corev1.Pod) { p.Spec.NodeName = "n" },
		"another scheduler": func(p *corev1.Pod) { p.Spec.SchedulerName = "yunikorn" },
		"gated":             func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "g"}} },
		"deleted":           func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} },
		"failed":            func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed },
	} {
		t.Run(name, func(t *testing.T) {
			pod := newPod("", 0, "1")
			require.Len(t, queue([]*corev1.Pod{pod}), 1)
			change(pod)
			assert.Empty(t, queue([]*corev1.Pod{pod}))
		})
	}
}

func TestWaitingPodsGoByPriorityAndNewOnesByArrival(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var pods []*corev1.Pod
		for _, priority := range rapid.SliceOf(rapid.Int32Range(-1, 2)).Draw(t, "priorities") {
			pod := newPod("", priority, "1")
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
			pods = append(pods, pod)
		}
		arrived := []*corev1.Pod{newPod("", 0, "1"), newPod("", 9, "1")}
		got := queue(slices.Concat(arrived, pods))
		require.Equal(t, arrived, got[len(pods):])
		got = got[:len(pods)]
		for i := 1; i < len(got); i++ {
			ahead, behind := *got[i-1].Spec.Priority, *got[i].Spec.Priority
			require.True(t, ahead > behind || ahead == behind && slices.Index(pods, got[i-1]) < slices.Index(pods, got[i]))
		}
	})
}

func TestOnlyLowerPrioritiesCouldBePreempted(t *testing.T) {
	const size = 4
	nodes := []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(fmt.Sprint(size)), corev1.ResourcePods: resource.MustParse("110")},
		Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}}
	testkit.Check(t, func(t *rapid.T) {
		var full []*corev1.Pod
		lower := 0
		for _, priority := range rapid.SliceOfN(rapid.Int32Range(0, 2), size, size).Draw(t, "priorities") {
			full = append(full, newPod("n", priority, "1"))
			if priority < 1 {
				lower++
			}
		}
		cpu := rapid.IntRange(1, size+1).Draw(t, "cpu")
		pod := newPod("", 1, fmt.Sprint(cpu))
		require.Equal(t, cpu <= lower, couldPreempt(pod, nodes, full))
		pod.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		require.False(t, couldPreempt(pod, nodes, full))
	})
}
