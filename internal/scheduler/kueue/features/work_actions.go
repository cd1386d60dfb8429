package features

import (
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

func (g *generator) workChoices() []explore.Choice {
	return []explore.Choice{
		{Weight: 28, Make: func() (explore.Action, bool) { return g.submit(), true }},
		g.onWork(5, g.deleteWork), g.onWork(24, g.resize), g.onWork(9, g.endPods), g.onWork(3, deletePod), g.onWork(2, g.replacePod),
		g.onWork(3, g.rollOut), g.onWork(6, g.relabel), g.onWork(8, g.editWorkload), g.onWork(1, deleteWorkload), g.onWork(2, g.limitTime),
	}
}

// onWork returns the choice to act on a random piece of work. The action returns false if it does not suit that work.
func (g *generator) onWork(weight int, act func(*plannedWork) (explore.Action, bool)) explore.Choice {
	return explore.OnAny(g.random, &g.work, weight, act)
}

func (w *plannedWork) is(kinds ...workKind) bool { return slices.Contains(kinds, w.kind) }

func (g *generator) deleteWork(w *plannedWork) (explore.Action, bool) {
	g.work = slices.DeleteFunc(g.work, func(other *plannedWork) bool { return other == w })
	return explore.Optional("delete-work", w.name+" is deleted", explore.Delete(w.owner())), true
}

func (g *generator) resize(w *plannedWork) (explore.Action, bool) {
	field := map[workKind]string{elasticJob: "parallelism", deployment: "replicas", statefulSet: "replicas"}[w.kind]
	size := explore.Pick(g.random, 0, 1, 2, 3, 4, 6)
	// Kueue lets a StatefulSet scale only to zero and back.
	if w.kind == statefulSet && w.pods > 0 {
		size = 0
	}
	if field == "" || size == w.pods {
		return explore.Action{}, false
	}
	w.pods = size
	return explore.Optional("resize", fmt.Sprintf("%s is scaled to %d", w.name, size), explore.Patch(w.owner().Spec(field, size))), true
}

// endPods lets one pod end, or all of an elastic Job's.
func (g *generator) endPods(w *plannedWork) (explore.Action, bool) {
	index, pods := g.random.IntN(max(w.pods, 1)), podsOf(w.name)
	whose := fmt.Sprintf("pod %d of %s", index, w.name)
	switch w.kind {
	case plainJob:
		pods.Label(batchv1.JobCompletionIndexAnnotation, strconv.Itoa(index))
	case elasticJob:
		whose = "each pod of " + w.name
	case podGroup, unqueued:
		pods = local(kube.Pod, w.member(index))
	default:
		return explore.Action{}, false
	}
	return explore.EndPods(whose, pods, explore.Pick(g.random, explore.Succeeds, explore.Succeeds, explore.Succeeds, explore.Fails)), true
}

func deletePod(w *plannedWork) (explore.Action, bool) {
	return explore.DeleteOldestPod(w.name, podsOf(w.name)), w.kind != unqueued
}

// replacePod adds a pod to a group. Kueue lets it replace one that has failed or is gone, and otherwise deletes it.
func (g *generator) replacePod(w *plannedWork) (explore.Action, bool) {
	if w.kind != podGroup {
		return explore.Action{}, false
	}
	g.submitted++
	pod := g.groupMember(w, w.pods+g.submitted)
	return explore.Optional("add-pod", w.name+" gets another pod", explore.Apply(pod)), true
}

// rollOut changes the pod template of a serving workload. Only a Deployment may get other requests.
func (g *generator) rollOut(w *plannedWork) (explore.Action, bool) {
	patch := w.owner().PodAnnotation("example.com/revision", strconv.Itoa(g.random.IntN(100)))
	if w.kind == deployment {
		patch.PodSpec("containers", []fields{container(w.name, requests(1+g.random.IntN(2)))})
	}
	return explore.Optional("roll-out", w.name+" gets a new pod template", explore.Patch(patch)), w.is(deployment, statefulSet)
}

func (g *generator) relabel(w *plannedWork) (explore.Action, bool) {
	queue, priority := explore.Pick(g.random, g.queues...), explore.Pick(g.random, priorityNames...)
	kind, words, patch := "change-priority", "gets the priority "+priority, w.owner().Label(kueue.PriorityLabel, lane.Name(priority))
	if queue != w.labels[kueue.QueueLabel] {
		kind, words, patch = "change-queue", "moves to the queue "+queue, w.owner().Label(kueue.QueueLabel, queue)
	}
	return explore.Optional(kind, w.name+" "+words, explore.Patch(patch)), !w.is(podGroup, unqueued)
}

// patchWorkloads returns an action that sets a field in the spec of the work's Workloads.
func patchWorkloads(w *plannedWork, kind, field string, value any) (explore.Action, bool) {
	step := explore.Patch(workloadsOf(w.name))
	step.JSONPatch = []scenario.Operation{{"op": "add", "path": "/spec/" + field, "value": value}}
	return explore.Optional(kind, fmt.Sprintf("the Workload of %s gets %s: %v", w.name, field, value), step), w.kind != unqueued
}

func (g *generator) editWorkload(w *plannedWork) (explore.Action, bool) {
	if g.random.IntN(2) == 0 {
		return patchWorkloads(w, "set-priority", "priority", explore.Pick(g.random, 0, 15, 40))
	}
	w.isDeactivated = !w.isDeactivated
	return patchWorkloads(w, "set-active", "active", !w.isDeactivated)
}

func deleteWorkload(w *plannedWork) (explore.Action, bool) {
	return explore.Optional("delete-workload", "the Workload of "+w.name+" is deleted", explore.Delete(workloadsOf(w.name))), w.kind != unqueued
}

// limitTime gives a Job a deadline, or a maximum execution time. Kueue accepts the latter only while the Job waits.
func (g *generator) limitTime(w *plannedWork) (explore.Action, bool) {
	if g.random.IntN(2) == 0 {
		return explore.Optional("fail-job", w.name+" gets a deadline of one second", explore.Patch(w.owner().Spec("activeDeadlineSeconds", 1))), w.is(plainJob, elasticJob)
	}
	return explore.Optional("limit-time", w.name+" may run for 20 seconds", explore.Patch(w.owner().Label(kueue.Group+"/max-exec-time-seconds", "20"))), w.is(plainJob)
}
