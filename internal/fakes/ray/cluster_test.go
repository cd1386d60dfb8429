package ray

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func workers(name string, replicas int32) workerGroup {
	return workerGroup{Name: name, Replicas: replicas, MaxReplicas: 100, NumOfHosts: 1}
}

func podOf(g group, phase corev1.PodPhase) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{groupLabel: g.name, nodeTypeLabel: g.nodeType}}}
	pod.Status.Phase = phase
	if phase == corev1.PodRunning {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	return pod
}

func TestGroupSize(t *testing.T) {
	for name, tc := range map[string]struct {
		group workerGroup
		want  int
	}{
		"as asked":           {workerGroup{Replicas: 2, MaxReplicas: 5, NumOfHosts: 1}, 2},
		"raised to the min":  {workerGroup{MinReplicas: 3, MaxReplicas: 5, NumOfHosts: 1}, 3},
		"lowered to the max": {workerGroup{Replicas: 9, MaxReplicas: 5, NumOfHosts: 1}, 5},
		"times the hosts":    {workerGroup{Replicas: 2, MaxReplicas: 5, NumOfHosts: 4}, 8},
	} {
		assert.Equal(t, tc.want, (&clusterSpec{Workers: []workerGroup{tc.group}}).groups()[1].size, name)
	}
}

func TestReport(t *testing.T) {
	spec := clusterSpec{Workers: []workerGroup{workers("a", 1)}}
	head, worker := podOf(spec.groups()[0], corev1.PodRunning), podOf(spec.groups()[1], corev1.PodRunning)
	for name, tc := range map[string]struct {
		before, want       string
		suspend, headReady bool
		pods               []*corev1.Pod
		workers            int32
	}{
		"no pods yet":                   {},
		"a worker is pending":           {pods: []*corev1.Pod{head, podOf(spec.groups()[1], corev1.PodPending)}, headReady: true},
		"all run":                       {pods: []*corev1.Pod{head, worker}, want: ready, headReady: true, workers: 1},
		"stays ready without its head":  {before: ready, pods: []*corev1.Pod{worker}, want: ready, workers: 1},
		"suspended with a pod left":     {before: ready, suspend: true, pods: []*corev1.Pod{head}, want: ready, headReady: true},
		"suspended once the pods ended": {before: ready, suspend: true, want: suspended},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := &rayCluster{Spec: spec, Status: clusterStatus{State: tc.before}}
			cluster.Spec.Suspend = &tc.suspend
			cluster.report(tc.pods, metav1.Now())
			assert.Equal(t, tc.want, cluster.Status.State)
			assert.Equal(t, tc.headReady, cluster.headIsReady())
			assert.Equal(t, tc.workers, cluster.Status.ReadyWorkerReplicas)
		})
	}
}

func TestPlanConvergesOnTheSpec(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		spec := &clusterSpec{Suspend: new(rapid.Bool().Draw(t, "suspend"))}
		for _, name := range []string{"a", "b", headGroup}[:rapid.IntRange(0, 3).Draw(t, "groups")] {
			spec.Workers = append(spec.Workers, workers(name, rapid.Int32Range(0, 3).Draw(t, "replicas")))
		}
		var pods []*corev1.Pod
		wanted := 0
		for _, g := range spec.groups() {
			wanted += g.size
			for _, phase := range rapid.SliceOfN(rapid.SampledFrom([]corev1.PodPhase{corev1.PodRunning, corev1.PodFailed}), 0, 4).Draw(t, "pods") {
				pods = append(pods, podOf(g, phase))
			}
		}
		for range 2 {
			missing, surplus := plan(spec, pods)
			pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return slices.Contains(surplus, pod) })
			for _, g := range missing {
				pods = append(pods, podOf(g, corev1.PodRunning))
			}
		}
		missing, surplus := plan(spec, pods)
		assert.Empty(t, missing)
		assert.Empty(t, surplus)
		cluster := &rayCluster{Spec: *spec}
		cluster.report(pods, metav1.Now())
		if spec.isSuspended() {
			assert.Equal(t, suspended, cluster.Status.State)
		} else {
			assert.Equal(t, ready, cluster.Status.State)
			assert.Len(t, pods, wanted)
		}
	})
}
