package actions

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

type fields = explore.Map

// All objects are written for a history that runs alone.
var lane explore.Lane

const (
	// podSize is in millicores, and the same for all pods. Quotas are multiples of it, because reclaim is known to loop otherwise.
	podSize = 10
	// Each pod has the name of its Job or Deployment in workLabel, and the short name of its queue in queueLabel.
	workLabel, queueLabel = "example.com/work", "example.com/queue"
)

var priorityNames = []string{"low", "high"}

// generator remembers what a history has created.
type generator struct {
	random *rand.Rand
	queues []string
	// submitted counts all work, and work has what has not been deleted.
	submitted int
	work      []string
}

func generate(random *rand.Rand) (setup []explore.Action, next func() explore.Action) {
	g := &generator{random: random, queues: []string{"a", "b"}[:1+random.IntN(2)]}
	objects := explore.Editables{explore.OwnNode("n1", "one"), explore.OwnNode("n2", "one")}
	for i, name := range priorityNames {
		class := explore.Named(priorityClassKind, lane.Name(name))
		objects = append(objects, &explore.Editable{Object: class, Fields: []explore.Field{explore.Immutable("value", 10*(i+1), 10*(i+1), 15)}})
	}
	for _, name := range g.queues {
		queue := queueNamed(name)
		objects = append(objects, queue, queue, queue)
	}
	choices := append(objects.Choices(random),
		explore.Choice{Weight: 30, Make: func() (explore.Action, bool) { return g.submit(), true }}, explore.Choice{Weight: 5, Make: g.commandQueue},
		g.onWork(7, g.deleteWork), g.onWork(12, g.scale), g.onWork(8, g.endPods), g.onWork(5, deletePod), g.onWork(7, g.commandJob), g.onWork(2, deleteGroup),
	)
	return objects.CreateAll(random), func() explore.Action {
		// Edits find little until some work runs and some waits.
		if g.submitted < 2 {
			return g.submit()
		}
		return explore.Choose(random, choices...)
	}
}

func queueNamed(name string) *explore.Editable {
	pods := func(counts ...int) []any {
		return lists.Map(counts, func(count int) any { return explore.CPU(count * podSize) })
	}
	capability := explore.AnyOf("spec capability", append(pods(2, 3, 4, 6), nil)...)
	return &explore.Editable{Object: explore.Named(volcano.QueueKind, lane.Name(name)), Fields: []explore.Field{
		capability, capability, explore.AnyOf("spec deserved", pods(2, 1)...), explore.AnyOf("spec reclaimable", true, true, false),
		explore.OneOf("spec weight", 1, 3), explore.OneOf("spec priority", nil, 1),
	}}
}

func isJob(work string) bool { return strings.HasPrefix(work, "job-") }

func ownerOf(work string) explore.Object {
	if isJob(work) {
		return explore.Named(volcano.Job, work).In(lane)
	}
	return explore.Named(kube.Deployment, work).In(lane)
}

func podsOf(work string) explore.Object { return explore.Any(kube.Pod).In(lane).Label(workLabel, work) }

func (g *generator) submit() explore.Action {
	g.submitted++
	name, queue := fmt.Sprint(explore.Pick(g.random, "job-", "job-", "job-", "deployment-"), g.submitted), explore.Pick(g.random, g.queues...)
	g.work = append(g.work, name)
	pods := 1 + g.random.IntN(3)
	container := fields{"name": "main", "image": "${{ images.base }}", "command": []string{"sleep", "infinity"}, "resources": fields{"requests": explore.CPU(podSize)}}
	template := explore.Object{}.Label(workLabel, name).Label(queueLabel, queue).Spec("containers", []fields{container}).Spec("schedulerName", volcano.Name).
		Spec("nodeSelector", explore.OwnNodes()).Spec("tolerations", []any{explore.OwnNodesToleration()})
	manifest, words := ownerOf(name), fmt.Sprintf("%s goes to the queue %s with %d pods", name, queue, pods)
	if !isJob(name) {
		template.Set(lane.Name(queue), "metadata", "annotations", volcano.Group+"/queue-name")
		manifest.Spec("replicas", pods).Spec("selector", fields{"matchLabels": fields{workLabel: name}}).Spec("template", template)
		return explore.Optional("submit-deployment", words, explore.Apply(manifest))
	}
	least := explore.Pick(g.random, 1, pods)
	manifest.Spec("queue", lane.Name(queue)).Spec("minAvailable", least).
		Spec("tasks", []fields{{"name": "main", "replicas": pods, "minAvailable": least, "template": template.Spec("restartPolicy", "Never")}})
	if priority := explore.Pick(g.random, append([]string{""}, priorityNames...)...); priority != "" {
		manifest.Spec("priorityClassName", lane.Name(priority))
		words += " and the priority " + priority
	}
	if g.random.IntN(3) == 0 {
		event, action := explore.Pick(g.random, "PodFailed", "PodEvicted"), explore.Pick(g.random, "RestartJob", "AbortJob")
		manifest.Spec("policies", []fields{{"event": event, "action": action}})
	}
	return explore.Optional("submit", fmt.Sprintf("%s, and needs %d", words, least), explore.Apply(manifest))
}

// onWork returns the choice to act on a random Job or Deployment. The action returns false if it does not suit that work.
func (g *generator) onWork(weight int, act func(work string) (explore.Action, bool)) explore.Choice {
	return explore.OnAny(g.random, &g.work, weight, act)
}

func (g *generator) deleteWork(work string) (explore.Action, bool) {
	g.work = slices.DeleteFunc(g.work, func(other string) bool { return other == work })
	return explore.Optional("delete-work", work+" is deleted", explore.Delete(ownerOf(work))), true
}

func (g *generator) scale(work string) (explore.Action, bool) {
	pods := 1 + g.random.IntN(4)
	if !isJob(work) {
		return explore.Optional("scale", fmt.Sprintf("%s is scaled to %d", work, pods-1), explore.Patch(ownerOf(work).Spec("replicas", pods-1))), true
	}
	step, least := explore.Patch(ownerOf(work)), explore.Pick(g.random, 1, pods)
	step.JSONPatch = []scenario.Operation{
		{"op": "add", "path": "/spec/tasks/0/replicas", "value": pods}, {"op": "add", "path": "/spec/tasks/0/minAvailable", "value": least},
		{"op": "add", "path": "/spec/minAvailable", "value": least},
	}
	return explore.Optional("scale", fmt.Sprintf("%s is scaled to %d pods, and needs %d", work, pods, least), step), true
}

func (g *generator) endPods(work string) (explore.Action, bool) {
	pods, whose, end := podsOf(work), "each pod of "+work, explore.Pick(g.random, explore.Succeeds, explore.Fails)
	if g.random.IntN(2) == 0 {
		pods, whose = pods.Label("volcano.sh/task-index", "0"), "the first pod of "+work
	}
	return explore.EndPods(whose, pods, end), isJob(work)
}

func deletePod(work string) (explore.Action, bool) {
	return explore.DeleteOldestPod(work, podsOf(work)), true
}

func groupOf(job string) explore.Object {
	return explore.Any(volcano.PodGroup).In(lane).Set([]fields{{"name": job}}, "metadata", "ownerReferences")
}

func deleteGroup(work string) (explore.Action, bool) {
	return explore.Optional("delete-podgroup", "the PodGroup of "+work+" is deleted", explore.Delete(groupOf(work))), isJob(work)
}

// command returns an action that does what vcctl does.
func command(action string, kind kube.Kind, name string) explore.Step {
	target := fields{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind, "name": name, "uid": "unused"}
	return explore.Apply(explore.Named(commandKind, "command").In(lane).Set(action, "action").Set(target, "target"))
}

func (g *generator) commandJob(work string) (explore.Action, bool) {
	action := explore.Pick(g.random, "AbortJob", "AbortJob", "ResumeJob", "ResumeJob", "RestartJob", "TerminateJob")
	return explore.Optional("command-job", work+" gets the command "+action, command(action, volcano.Job, work)), isJob(work)
}

func (g *generator) commandQueue() (explore.Action, bool) {
	queue, action := explore.Pick(g.random, g.queues...), explore.Pick(g.random, "CloseQueue", "OpenQueue")
	return explore.Optional("command-queue", "the queue "+queue+" gets the command "+action, command(action, volcano.QueueKind, lane.Name(queue))), true
}
