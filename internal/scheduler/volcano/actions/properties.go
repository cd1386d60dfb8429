package actions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

type world struct {
	explore.Snapshot
	pods  []*corev1.Pod
	nodes []*corev1.Node
}

func read(snapshot explore.Snapshot) (*world, error) {
	pods, podsErr := explore.All[corev1.Pod](snapshot, kube.Pod)
	nodes, nodesErr := explore.All[corev1.Node](snapshot, kube.Node)
	return &world{snapshot, pods, nodes}, errors.Join(podsErr, nodesErr)
}

func (w *world) podsWith(label, value string) []*corev1.Pod {
	return lists.Filter(w.pods, func(pod *corev1.Pod) bool { return pod.Labels[label] == value })
}

func isRunning(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }

func (w *world) running(label, value string) int {
	return len(lists.Filter(w.podsWith(label, value), isRunning))
}

// check returns the violations. If Volcano evicts, a gang can lose pods at any moment.
func check(earlier, later explore.Snapshot, evicts bool) (violations []explore.Violation, _ error) {
	before, err := read(earlier)
	if err != nil {
		return nil, err
	}
	now, err := read(later)
	if err != nil {
		return nil, err
	}
	// An overbooked node and a lost PodGroup each break most other rules too, so they are reported alone.
	if overbooked := now.checkNodes(before); overbooked != nil {
		return overbooked, nil
	}
	// A pod on a deleted node cannot stop, and much waits for that.
	if explore.HasOrphans(later) {
		return nil, nil
	}
	for _, job := range now.Of(volcano.Job) {
		if lost := now.checkGroup(job); lost != nil {
			return lost, nil
		}
		for _, violation := range now.checkJob(job, before, evicts) {
			// One defect breaks several rules once the queue is gone, and must not hide others.
			if !now.hasQueue(job) {
				violation.Rule = "job-stalls-without-queue"
			}
			violations = append(violations, violation)
		}
	}
	for _, queue := range now.Of(volcano.QueueKind) {
		violations = append(violations, now.checkQueue(queue, before)...)
	}
	return violations, nil
}

func expectRunning(name, label, value string, count *scenario.Number) explore.Step {
	step := explore.Expect(name, explore.Any(kube.Pod).Label(label, value).Status("phase", string(corev1.PodRunning)), "")
	step.Count = count
	return step
}

func phaseOf(job *kube.Object) string { return kube.Field[string](job, "status", "state", "phase") }

func minimumOf(job *kube.Object) int { return int(kube.Field[int64](job, "spec", "minAvailable")) }

// checkNodes checks that no node has rejected a pod that was placed since the last rest. A node that returns smaller may reject those that it had.
func (w *world) checkNodes(before *world) []explore.Violation {
	for _, pod := range w.pods {
		wasPlaced := slices.ContainsFunc(before.pods, func(old *corev1.Pod) bool { return old.UID == pod.UID && old.Spec.NodeName != "" })
		if pod.Status.Reason == "OutOfcpu" && !wasPlaced {
			proof := explore.ExpectCount("no pod is placed on a full node", 0, explore.Any(kube.Pod).Status("reason", "OutOfcpu"), "")
			return explore.Broken(explore.Safety, "node-overbooked", proof)
		}
	}
	return nil
}

// checkGroup checks that a running Job has a PodGroup, without which its pods are charged to no queue.
func (w *world) checkGroup(job *kube.Object) []explore.Violation {
	isOwn := func(group *kube.Object) bool { return metav1.IsControlledBy(group, job) }
	if phaseOf(job) != "Running" || !w.hasQueue(job) || slices.ContainsFunc(w.Of(volcano.PodGroup), isOwn) {
		return nil
	}
	return explore.Broken(explore.Progress, "job-without-podgroup", explore.ExpectCount(job.GetName()+" has a PodGroup", 1, groupOf(job.GetName()), ""))
}

func (w *world) hasQueue(job *kube.Object) bool {
	return w.Named(volcano.QueueKind, kube.Field[string](job, "spec", "queue")) != nil
}

// checkJob checks that a Job's pods agree with its spec and its status.
func (w *world) checkJob(job *kube.Object, before *world, evicts bool) []explore.Violation {
	name, phase := job.GetName(), phaseOf(job)
	pods, running := w.podsWith(workLabel, name), w.running(workLabel, name)
	replicas := int(kube.Field[int64](kube.Entries(job, "spec", "tasks")[0], "replicas"))
	placed := len(lists.Filter(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }))
	switch isActive := phase == "Pending" || phase == "Running"; {
	case slices.Contains([]string{"Aborting", "Restarting", "Completing", "Terminating"}, phase):
		proof := explore.Expect(name+" leaves the phase "+phase, ownerOf(name), fmt.Sprintf("self.status.state.phase != '%s'", phase))
		return explore.Broken(explore.Progress, "job-stays-"+strings.ToLower(phase), proof)
	case !isActive && running > 0:
		return explore.Broken(explore.Safety, "ended-job-runs", expectRunning("no pod of "+name+" runs, because it has ended", workLabel, name, scenario.NumberOf(0)))
	case running > replicas:
		proof := expectRunning(fmt.Sprintf("at most %d pods of %s run", replicas, name), workLabel, name, scenario.Between(0, replicas))
		return explore.Broken(explore.Safety, "more-pods-than-replicas", proof)
	case !evicts && running > 0 && before.running(workLabel, name) == 0 && placed < minimumOf(job):
		proof := explore.ExpectCount("no pod of "+name+" runs, because its gang has no room", 0, podsOf(name).Status("phase", string(corev1.PodRunning)), "")
		return explore.Broken(explore.Safety, "part-of-gang-starts", proof)
	case int(kube.Field[int64](job, "status", "running")) != running:
		return explore.Broken(explore.Accounting, "job-miscounts-pods", explore.Expect("the status of "+name+" is true to its pods", ownerOf(name).Status("running", running), ""))
	}
	return nil
}

// podsIn returns how many pods a quantity of CPU holds. It returns false if the quantity is missing.
func podsIn(object *kube.Object, path ...string) (int, bool) {
	quantity, err := resource.ParseQuantity(kube.Field[string](object, append(path, "cpu")...))
	return int(quantity.MilliValue() / podSize), err == nil
}

// checkQueue checks that a queue's pods stay within its capability and agree with its status, and that a Job which is alone in waiting there does not fit.
func (w *world) checkQueue(queue *kube.Object, before *world) []explore.Violation {
	name := explore.PlannedName(queue.GetName())
	running, pattern := w.running(queueLabel, name), explore.Named(volcano.QueueKind, lane.Name(name))
	limit, hasLimit := podsIn(queue, "spec", "capability")
	// Pods go on running when the capability is lowered.
	if most := max(limit, before.running(queueLabel, name)); hasLimit && running > most {
		proof := expectRunning(fmt.Sprintf("at most %d pods run in the queue %s", most, name), queueLabel, name, scenario.Between(0, most))
		return explore.Broken(explore.Safety, "over-capability", proof)
	}
	if allocated, _ := podsIn(queue, "status", "allocated"); allocated != running {
		right := fmt.Sprintf("milli(self.status.?allocated.?cpu.orValue('0')) == %d", running*podSize)
		return explore.Broken(explore.Accounting, "queue-miscounts-usage", explore.Expect("the status of the queue "+name+" is true to its pods", pattern, right))
	}
	groups := lists.Filter(w.Of(volcano.PodGroup), func(group *kube.Object) bool { return kube.Field[string](group, "spec", "queue") == queue.GetName() })
	state := kube.Field[string](queue, "status", "state")
	if state == "Closing" && len(groups) == 0 {
		return explore.Broken(explore.Progress, "empty-queue-stays-closing", explore.Expect("the empty queue "+name+" is closed", pattern.Status("state", "Closed"), ""))
	}
	// Volcano keeps quota for each PodGroup that it has enqueued, so only a Job that waits alone is sure of the rest.
	waiting := lists.Filter(groups, func(group *kube.Object) bool {
		return !slices.Contains([]string{"Running", "Completed"}, kube.Field[string](group, "status", "phase"))
	})
	if state != "Open" || len(waiting) != 1 || kube.OwnerOf(waiting[0]) == nil {
		return nil
	}
	job := w.Named(volcano.Job, kube.OwnerOf(waiting[0]).Name)
	if job == nil || phaseOf(job) != "Pending" || hasLimit && running+minimumOf(job) > limit || !w.canStart(job) {
		return nil
	}
	proof := expectRunning(job.GetName()+" starts, because its queue and the nodes have room", workLabel, job.GetName(), scenario.AtLeast(minimumOf(job)))
	return explore.Broken(explore.Progress, "waits-though-it-fits", proof)
}

// canStart reports whether a Job that has not begun could create its pods, and the history's nodes have room for its minimum.
func (w *world) canStart(job *kube.Object) bool {
	class := kube.Field[string](job, "spec", "priorityClassName")
	hasBegun := slices.ContainsFunc(w.podsWith(workLabel, job.GetName()), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
	pod := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{explore.OwnNodesToleration()}}}
	usable := lists.Filter(capacity.Nodes(w.nodes, w.pods), func(node capacity.Node) bool { return capacity.Excludes(node.Node, pod) == "" })
	room := lists.Sum(usable, func(node capacity.Node) int { return int(max(node.Free[corev1.ResourceCPU], 0) / podSize) })
	return !hasBegun && room >= minimumOf(job) && (class == "" || w.Named(priorityClassKind, class) != nil)
}
