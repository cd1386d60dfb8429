package trace

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// Workload has the fields of Kueue's Workload that a trace needs. It reads v1beta1 and v1beta2.
type Workload struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Spec     struct {
		QueueName string
		Priority  *int64
		PodSets   []podSet
	}
	Status struct {
		Conditions []metav1.Condition
		Admission  struct{ PodSetAssignments []assignment }
		// These hold the time of all runs that ended with an eviction. The second is the spelling of v1beta1.
		AccumulatedPastExecutionTimeSeconds, AccumulatedPastExexcutionTimeSeconds int64
	}
}

type podSet struct {
	Name            string
	Count           *int64
	Template        struct{ Spec corev1.PodSpec }
	TopologyRequest struct{ Required string }
}

type assignment struct {
	Name  string
	Count *int64
}

// since returns when a condition became true. It returns zero if the condition is not true.
func (w *Workload) since(conditionType string) time.Time {
	if condition := meta.FindStatusCondition(w.Status.Conditions, conditionType); condition != nil && condition.Status == metav1.ConditionTrue {
		return condition.LastTransitionTime.UTC()
	}
	return time.Time{}
}

// runningSince returns when the Workload's last run began: when its pods were ready if Kueue has noted that, or else when it was admitted.
// It returns zero if the Workload is not admitted.
func (w *Workload) runningSince() time.Time {
	admitted, ready := w.since("Admitted"), meta.FindStatusCondition(w.Status.Conditions, "PodsReady")
	// After a pod's failure, the condition's time is that of the recovery.
	if !admitted.IsZero() && w.since("PodsReady").After(admitted) && ready.Reason != "Recovered" {
		return w.since("PodsReady")
	}
	return admitted
}

// pastRuns returns how long the Workload has run before its evictions.
func (w *Workload) pastRuns() time.Duration {
	return time.Duration(max(w.Status.AccumulatedPastExecutionTimeSeconds, w.Status.AccumulatedPastExexcutionTimeSeconds)) * time.Second
}

// HasRun reports whether the Workload shows a duration.
func (w *Workload) HasRun() bool { return !w.runningSince().IsZero() || w.pastRuns() > 0 }

// HasEarlierRuns reports whether the Workload had run before the run that gives it its duration.
func (w *Workload) HasEarlierRuns() bool { return !w.runningSince().IsZero() && w.pastRuns() > 0 }

// Finished returns when the Workload finished, or zero.
func (w *Workload) Finished() time.Time { return w.since("Finished") }

func (w *Workload) wasEvicted() bool {
	return meta.FindStatusCondition(w.Status.Conditions, "Requeued") != nil || meta.FindStatusCondition(w.Status.Conditions, "Evicted") != nil
}

// Job returns the job whose last run has lasted until a given end. If it was evicted and has not run again, its duration is that of its past runs.
// isExact is false if its pods had to be made equal.
func (w *Workload) Job(end time.Time) (job Job, isExact bool) {
	job = Job{Name: w.Metadata.Name, Namespace: w.Metadata.Namespace, Queue: w.Spec.QueueName, Submitted: w.Metadata.CreationTimestamp.UTC()}
	if owner := metav1.GetControllerOfNoCopy(&w.Metadata); owner != nil {
		job.Name = owner.Name
	}
	job.Duration = w.pastRuns()
	if began := w.runningSince(); !began.IsZero() {
		job.Duration = max(end.Sub(began), 0)
		// A Workload keeps only its last start, and a wait ends with the first.
		if !w.wasEvicted() && !began.Before(job.Submitted) {
			job.Started = began
		}
	}
	job.Shape, isExact = w.shape()
	return job, isExact
}

func (w *Workload) shape() (_ *Shape, isExact bool) {
	shape, total := &Shape{}, capacity.Amounts{}
	if w.Spec.Priority != nil && *w.Spec.Priority != 0 {
		shape.Priority = strconv.FormatInt(*w.Spec.Priority, 10)
	}
	var sizes []capacity.Amounts
	// These count the pods without and with a device. The placement is that of the largest set, and a set with devices goes first.
	var pods, largest [2]int64
	for _, set := range w.Spec.PodSets {
		count, requests := w.countOf(set), requestsOf(set.Template.Spec)
		if count <= 0 {
			continue
		}
		total.Add(requests, count)
		sizes = append(sizes, requests)
		sort := 0
		if slices.ContainsFunc(slices.Collect(maps.Keys(requests)), isDevice) {
			sort = 1
		}
		if pods[sort] += count; count > largest[sort] && (sort == 1 || pods[1] == 0) {
			largest[sort], shape.NodeSelector, shape.Topology = count, set.Template.Spec.NodeSelector, set.TopologyRequest.Required
		}
	}
	shape.Pods, shape.Requests = spread(total, cmp.Or(pods[1], pods[0], 1))
	return shape, !slices.ContainsFunc(sizes, func(size capacity.Amounts) bool { return !maps.Equal(size, shape.Requests) })
}

// countOf returns how many pods of a set have run. That is fewer than it asks for after a partial admission.
func (w *Workload) countOf(set podSet) int64 {
	count := cmp.Or(set.Count, new(int64(1)))
	for _, assigned := range w.Status.Admission.PodSetAssignments {
		if assigned.Name == set.Name && assigned.Count != nil && *assigned.Count > 0 {
			count = assigned.Count
		}
	}
	return min(*count, MaxPods+1)
}

// requestsOf returns a pod's requests. In a template, a limit without a request has not been copied to the requests yet.
func requestsOf(spec corev1.PodSpec) capacity.Amounts {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			requests := corev1.ResourceList{}
			maps.Copy(requests, containers[i].Resources.Limits)
			maps.Copy(requests, containers[i].Resources.Requests)
			containers[i].Resources.Requests = requests
		}
	}
	requests := capacity.Requests(pod)
	maps.DeleteFunc(requests, func(name corev1.ResourceName, amount int64) bool { return amount == 0 || name == corev1.ResourcePods })
	if count, hasGPUs := requests[UsualGPU]; hasGPUs {
		delete(requests, UsualGPU)
		requests[GPU] = count
	}
	return requests
}

// lastSeen returns the latest time in the Workload.
func (w *Workload) lastSeen() time.Time {
	last := w.Metadata.CreationTimestamp.Time
	for _, condition := range w.Status.Conditions {
		if condition.LastTransitionTime.After(last) {
			last = condition.LastTransitionTime.Time
		}
	}
	return last
}
