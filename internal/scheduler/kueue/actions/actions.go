package actions

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// generator remembers what a history has created, so that the API server accepts each action.
type generator struct {
	random  *rand.Rand
	flavors []string
	queues  []*plannedQueue
	// jobs has the Jobs that have not been deleted or given a deadline. submitted counts all Jobs.
	jobs      []string
	submitted int
}

type plannedQueue struct {
	name    string
	flavors []string
	// inCohort is set once the queue has joined the cohort. Only then may it have borrowing and lending limits.
	inCohort, held, deleted bool
}

func generate(random *rand.Rand) (setup []explore.Action, next func() explore.Action) {
	g := &generator{random: random, flavors: []string{"x", "y"}[:1+random.IntN(2)]}
	setup = append(lists.Map(g.flavors, g.createFlavor), createPriority(1), createPriority(2))
	for _, name := range []string{"a", "b", "c"}[:explore.Pick(random, 1, 2, 2, 3)] {
		q := &plannedQueue{name: name, flavors: g.flavors[explore.Pick(random, 0, 0, len(g.flavors)-1):]}
		g.queues = append(g.queues, q)
		setup = append(setup, g.createQueue(q))
		if random.IntN(4) > 0 {
			setup = append(setup, joinCohort(q))
		}
		for range random.IntN(4) {
			setup = append(setup, g.changePolicy(q))
		}
	}
	return setup, g.next
}

func (g *generator) next() explore.Action {
	return explore.Choose(g.random,
		explore.Choice{Weight: 44, Make: g.submit},
		explore.Choice{Weight: 10, Make: g.deleteJob},
		explore.Choice{Weight: 5, Make: g.failJob},
		explore.Choice{Weight: 10, Make: g.editFlavor},
		explore.Choice{Weight: 10, Make: g.onQueue(g.changeQuota)},
		explore.Choice{Weight: 8, Make: g.onQueue(g.changePolicy)},
		explore.Choice{Weight: 5, Make: g.onQueue(g.holdOrResume)},
		explore.Choice{Weight: 2, Make: g.onQueue(deleteQueue)},
	)
}

func (g *generator) onQueue(act func(*plannedQueue) explore.Action) func() (explore.Action, bool) {
	return func() (explore.Action, bool) {
		q := explore.Pick(g.random, g.queues...)
		if q.deleted {
			return explore.Action{}, false
		}
		return act(q), true
	}
}

var (
	taint      = explore.Map{"key": "example.com/upkeep", "effect": "NoSchedule"}
	toleration = explore.Map{"key": "example.com/upkeep", "operator": "Exists"}
)

// marker returns the toleration that a flavor adds to a Job's pods, which shows what flavor the Job got.
func marker(flavor string) explore.Map {
	return explore.Map{"key": "example.com/flavor", "value": flavor}
}

// change is a new value for one field of a spec, and its description.
type change struct {
	words, field string
	value        any
}

func (g *generator) createFlavor(flavor string) explore.Action {
	name, spec := "the flavor "+flavor+" exists", explore.Map{"tolerations": []any{marker(flavor)}}
	if g.random.IntN(4) == 0 {
		name, spec["nodeTaints"] = name+", with a taint", []any{taint}
	}
	return explore.Action{Kind: "create-flavor", Makes: "flavor " + flavor, Name: name, Step: func(lane explore.Lane) explore.Step {
		return explore.Apply(explore.Named(kueue.ResourceFlavor, lane.Name(flavor)).Set(spec, "spec"))
	}}
}

func (g *generator) editFlavor() (explore.Action, bool) {
	flavor := explore.Pick(g.random, g.flavors...)
	edit := explore.Pick(g.random,
		change{"gets a taint", "nodeTaints", []any{taint}},
		change{"has no taint", "nodeTaints", []any{}},
		change{"tolerates the taint", "tolerations", []any{marker(flavor), toleration}},
	)
	return explore.Action{Kind: "edit-flavor", Uses: []string{"flavor " + flavor}, Name: "the flavor " + flavor + " " + edit.words, Step: func(lane explore.Lane) explore.Step {
		return explore.Patch(explore.Named(kueue.ResourceFlavor, lane.Name(flavor)).Spec(edit.field, edit.value))
	}}, true
}

func createPriority(value int) explore.Action {
	name := fmt.Sprint("priority ", value)
	return explore.Action{Kind: "create-priority", Makes: name, Name: "the " + name + " exists", Step: func(lane explore.Lane) explore.Step {
		return explore.Apply(explore.Named(kueue.WorkloadPriorityClass, lane.Name(fmt.Sprint(value))).Set(value, "value"))
	}}
}

// drawQuotas picks random quotas for a queue. It returns a function that builds the resource groups for a lane, and a description.
func (g *generator) drawQuotas(q *plannedQueue, withLimits bool) (groups func(explore.Lane) any, words string) {
	var quotas []explore.Map
	var parts []string
	for _, flavor := range q.flavors {
		nominal := 10 * explore.Pick(g.random, 0, 1, 2, 2, 3, 3, 4, 6)
		quota := explore.Map{"name": "cpu", "nominalQuota": explore.Millicores(nominal)}
		if withLimits && g.random.IntN(2) == 0 {
			quota["borrowingLimit"] = explore.Millicores(10 * g.random.IntN(3))
		}
		if withLimits && g.random.IntN(2) == 0 {
			quota["lendingLimit"] = explore.Millicores(min(nominal, 10*g.random.IntN(3)))
		}
		quotas, parts = append(quotas, quota), append(parts, fmt.Sprintf("%dm of %s", nominal, flavor))
	}
	return func(lane explore.Lane) any {
		var flavors []explore.Map
		for i, flavor := range q.flavors {
			flavors = append(flavors, explore.Map{"name": lane.Name(flavor), "resources": quotas[i : i+1]})
		}
		return []explore.Map{{"coveredResources": []string{"cpu"}, "flavors": flavors}}
	}, strings.Join(parts, " and ")
}

func (q *plannedQueue) in(lane explore.Lane) explore.Object {
	return explore.Named(kueue.ClusterQueue, lane.Name(q.name))
}

func (g *generator) createQueue(q *plannedQueue) explore.Action {
	groups, words := g.drawQuotas(q, false)
	uses := lists.Map(q.flavors, func(flavor string) string { return "flavor " + flavor })
	return explore.Action{Kind: "create-queue", Makes: "queue " + q.name, Uses: uses, Name: "the queue " + q.name + " has " + words, Step: func(lane explore.Lane) explore.Step {
		return explore.Apply(
			q.in(lane).Spec("namespaceSelector", explore.Map{}).Spec("resourceGroups", groups(lane)),
			explore.Named(kueue.LocalQueue, q.name).In(lane).Spec("clusterQueue", lane.Name(q.name)),
		)
	}}
}

// patchQueue returns an action that changes a field of a queue. If the value depends on the lane, edit.value must be a func(explore.Lane) any.
func patchQueue(q *plannedQueue, kind string, edit change) explore.Action {
	return explore.Action{Kind: kind, Uses: []string{"queue " + q.name}, Name: "the queue " + q.name + " " + edit.words, Step: func(lane explore.Lane) explore.Step {
		value := edit.value
		if valueIn, isFunc := value.(func(explore.Lane) any); isFunc {
			value = valueIn(lane)
		}
		return explore.Patch(q.in(lane).Spec(edit.field, value))
	}}
}

func joinCohort(q *plannedQueue) explore.Action {
	q.inCohort = true
	action := patchQueue(q, "join-cohort", change{"joins the cohort", "cohortName", func(lane explore.Lane) any { return lane.ID() }})
	action.Makes = "cohort of " + q.name
	return action
}

func (g *generator) changeQuota(q *plannedQueue) explore.Action {
	withLimits := q.inCohort && g.random.IntN(2) == 0
	groups, words := g.drawQuotas(q, withLimits)
	action := patchQueue(q, "change-quota", change{"gets " + words, "resourceGroups", groups})
	if withLimits {
		action.Uses = append(action.Uses, "cohort of "+q.name)
	}
	return action
}

func (g *generator) changePolicy(q *plannedQueue) explore.Action {
	within := explore.Pick(g.random, "LowerPriority", "LowerPriority", "Never")
	reclaim := explore.Pick(g.random, "Any", "Any", "LowerPriority", "Never")
	strategy := explore.Pick(g.random, "StrictFIFO", "BestEffortFIFO")
	policies := []change{
		{"preempts its own work by the policy " + within, "preemption", explore.Map{"withinClusterQueue": within}},
		{"reclaims by the policy " + reclaim, "preemption", explore.Map{"reclaimWithinCohort": reclaim}},
	}
	policy := explore.Pick(g.random, append(slices.Repeat(policies, 2), change{"is " + strategy, "queueingStrategy", strategy})...)
	return patchQueue(q, "change-policy", policy)
}

func (g *generator) holdOrResume(q *plannedQueue) explore.Action {
	q.held = !q.held
	if !q.held {
		return patchQueue(q, "resume-queue", change{"is resumed", "stopPolicy", "None"})
	}
	policy := explore.Pick(g.random, "Hold", "HoldAndDrain")
	return patchQueue(q, "stop-queue", change{"is stopped with " + policy, "stopPolicy", policy})
}

func deleteQueue(q *plannedQueue) explore.Action {
	q.deleted = true
	return explore.Action{Kind: "delete-queue", Uses: []string{"queue " + q.name}, Name: "the ClusterQueue " + q.name + " is deleted", Step: func(lane explore.Lane) explore.Step {
		return explore.Step{Delete: scenario.Objects{q.in(lane)}, Wait: new(false)}
	}}
}

func (g *generator) submit() (explore.Action, bool) {
	g.submitted++
	name, queue := fmt.Sprint("job-", g.submitted), explore.Pick(g.random, g.queues...).name
	g.jobs = append(g.jobs, name)
	job := explore.Job{Name: name, Pods: explore.Pick(g.random, 1, 1, 1, 2, 3), Millicores: explore.Pick(g.random, 10, 10, 20), End: explore.DrawEnd(g.random)}
	priority, tolerates := g.random.IntN(3), g.random.IntN(5) == 0
	action := explore.Action{Kind: "submit", Makes: name, Uses: []string{"queue " + queue}, Name: fmt.Sprintf("%s goes to the queue %s", job, queue)}
	if priority > 0 {
		action.Uses = append(action.Uses, fmt.Sprint("priority ", priority))
		action.Name += fmt.Sprint(" at priority ", priority)
	}
	if tolerates {
		action.Name += ", and tolerates the taint"
	}
	action.Step = func(lane explore.Lane) explore.Step {
		manifest := job.In(lane).Label(kueue.QueueLabel, queue)
		if priority > 0 {
			manifest.Label(kueue.PriorityLabel, lane.Name(fmt.Sprint(priority)))
		}
		if tolerates {
			manifest.PodSpec("tolerations", []any{toleration})
		}
		return explore.Apply(manifest)
	}
	return action, true
}

func (g *generator) deleteJob() (explore.Action, bool) {
	name, found := explore.Take(g.random, &g.jobs)
	return explore.DeleteJob(name), found
}

// failJob returns an action that makes a Job fail: at once if the Job is running, and otherwise as soon as it starts.
func (g *generator) failJob() (explore.Action, bool) {
	name, found := explore.Take(g.random, &g.jobs)
	return explore.Action{Kind: "fail-job", Uses: []string{name}, Name: name + " gets a deadline of one second", Step: func(lane explore.Lane) explore.Step {
		return explore.Patch(explore.Named(kube.Job, name).In(lane).Spec("activeDeadlineSeconds", 1))
	}}, found
}
