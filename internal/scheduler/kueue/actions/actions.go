package actions

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// story remembers what a history has made, so that each action is one that the API server accepts.
type story struct {
	random  *rand.Rand
	flavors []string
	queues  []*plannedQueue
	// jobs are those that have not been deleted or given a deadline, and submitted counts all.
	jobs      []string
	submitted int
}

type plannedQueue struct {
	name    string
	flavors []string
	// inCohort permits borrowing and lending limits.
	inCohort, held, deleted bool
}

func invent(random *rand.Rand) (setup []explore.Action, next func() explore.Action) {
	s := &story{random: random, flavors: []string{"x", "y"}[:1+random.IntN(2)]}
	for _, flavor := range s.flavors {
		setup = append(setup, s.createFlavor(flavor))
	}
	setup = append(setup, createPriority(1), createPriority(2))
	for _, name := range []string{"a", "b", "c"}[:explore.Pick(random, 1, 2, 2, 3)] {
		q := &plannedQueue{name: name, flavors: s.flavors[explore.Pick(random, 0, 0, len(s.flavors)-1):]}
		s.queues = append(s.queues, q)
		setup = append(setup, s.createQueue(q))
		if random.IntN(4) > 0 {
			setup = append(setup, joinCohort(q))
		}
		for range random.IntN(4) {
			setup = append(setup, s.changePolicy(q))
		}
	}
	return setup, s.next
}

func (s *story) next() explore.Action {
	return explore.Choose(s.random,
		explore.Choice{Weight: 44, Make: s.submit},
		explore.Choice{Weight: 10, Make: s.deleteJob},
		explore.Choice{Weight: 5, Make: s.failJob},
		explore.Choice{Weight: 10, Make: s.editFlavor},
		explore.Choice{Weight: 10, Make: s.onQueue(s.changeQuota)},
		explore.Choice{Weight: 8, Make: s.onQueue(s.changePolicy)},
		explore.Choice{Weight: 5, Make: s.onQueue(s.holdOrResume)},
		explore.Choice{Weight: 2, Make: s.onQueue(deleteQueue)},
	)
}

func (s *story) onQueue(act func(*plannedQueue) explore.Action) func() (explore.Action, bool) {
	return func() (explore.Action, bool) {
		q := explore.Pick(s.random, s.queues...)
		if q.deleted {
			return explore.Action{}, false
		}
		return act(q), true
	}
}

const (
	taint      = "{key: example.com/upkeep, effect: NoSchedule}"
	toleration = "{key: example.com/upkeep, operator: Exists}"
)

func marker(flavor string) string { return fmt.Sprintf("{key: example.com/flavor, value: %q}", flavor) }

func flavorStep(verb, flavor, name, spec string) explore.Step {
	return explore.Step{Name: name, YAML: fmt.Sprintf(`%s:
  apiVersion: %s
  kind: ResourceFlavor
  metadata: {name: "${{ id }}-%s"}
  spec: {%s}`, verb, api, flavor, spec)}
}

func (s *story) createFlavor(flavor string) explore.Action {
	name, spec := "the flavor "+flavor+" exists", "tolerations: ["+marker(flavor)+"]"
	if s.random.IntN(4) == 0 {
		name, spec = name+", with a taint", spec+", nodeTaints: ["+taint+"]"
	}
	return explore.Action{Kind: "create-flavor", Makes: "flavor " + flavor, Step: flavorStep("apply", flavor, name, spec)}
}

func (s *story) editFlavor() (explore.Action, bool) {
	flavor := explore.Pick(s.random, s.flavors...)
	edit := explore.Pick(s.random,
		[2]string{"gets a taint", "nodeTaints: [" + taint + "]"},
		[2]string{"has no taint", "nodeTaints: []"},
		[2]string{"tolerates the taint", "tolerations: [" + marker(flavor) + ", " + toleration + "]"},
	)
	return explore.Action{Kind: "edit-flavor", Uses: []string{"flavor " + flavor}, Step: flavorStep("patch", flavor, "the flavor "+flavor+" "+edit[0], edit[1])}, true
}

func createPriority(value int) explore.Action {
	return explore.Action{Kind: "create-priority", Makes: fmt.Sprint("priority ", value), Step: explore.Step{
		Name: fmt.Sprintf("the priority %d exists", value),
		YAML: fmt.Sprintf(`apply: {apiVersion: %s, kind: WorkloadPriorityClass, metadata: {name: "${{ id }}-%d"}, value: %[2]d}`, api, value),
	}}
}

// quotas draws a queue's resource groups, as the lines of its spec and in words.
func (s *story) quotas(q *plannedQueue, withLimits bool) (lines, words string) {
	lines = "resourceGroups:\n  - coveredResources: [cpu]\n    flavors:"
	var parts []string
	for _, flavor := range q.flavors {
		nominal := 10 * explore.Pick(s.random, 0, 1, 2, 2, 3, 3, 4, 6)
		limits := ""
		if withLimits && s.random.IntN(2) == 0 {
			limits += fmt.Sprintf(", borrowingLimit: %dm", 10*s.random.IntN(3))
		}
		if withLimits && s.random.IntN(2) == 0 {
			limits += fmt.Sprintf(", lendingLimit: %dm", min(nominal, 10*s.random.IntN(3)))
		}
		lines += fmt.Sprintf("\n      - {name: \"${{ id }}-%s\", resources: [{name: cpu, nominalQuota: %dm%s}]}", flavor, nominal, limits)
		parts = append(parts, fmt.Sprintf("%dm of %s", nominal, flavor))
	}
	return lines, strings.Join(parts, " and ")
}

func indent(lines string, by int) string {
	return strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", by))
}

func (s *story) createQueue(q *plannedQueue) explore.Action {
	lines, words := s.quotas(q, false)
	action := explore.Action{Kind: "create-queue", Makes: "queue " + q.name, Step: explore.Step{
		Name: fmt.Sprintf("the queue %s has %s", q.name, words),
		YAML: fmt.Sprintf(`apply:
  - apiVersion: %[1]s
    kind: ClusterQueue
    metadata: {name: "${{ id }}-%[2]s"}
    spec:
      namespaceSelector: {}
      %[3]s
  - apiVersion: %[1]s
    kind: LocalQueue
    metadata: {name: %[2]s, namespace: "${{ namespace }}"}
    spec: {clusterQueue: "${{ id }}-%[2]s"}`, api, q.name, indent(lines, 6)),
	}}
	for _, flavor := range q.flavors {
		action.Uses = append(action.Uses, "flavor "+flavor)
	}
	return action
}

func patchQueue(q *plannedQueue, kind, words, lines string) explore.Action {
	return explore.Action{Kind: kind, Uses: []string{"queue " + q.name}, Step: explore.Step{
		Name: fmt.Sprintf("the queue %s %s", q.name, words),
		YAML: fmt.Sprintf(`patch:
  apiVersion: %s
  kind: ClusterQueue
  metadata: {name: "${{ id }}-%s"}
  spec:
    %s`, api, q.name, indent(lines, 4)),
	}}
}

func joinCohort(q *plannedQueue) explore.Action {
	q.inCohort = true
	action := patchQueue(q, "join-cohort", "joins the cohort", "cohortName: ${{ id }}")
	action.Makes = "cohort of " + q.name
	return action
}

func (s *story) changeQuota(q *plannedQueue) explore.Action {
	withLimits := q.inCohort && s.random.IntN(2) == 0
	lines, words := s.quotas(q, withLimits)
	action := patchQueue(q, "change-quota", "gets "+words, lines)
	if withLimits {
		action.Uses = append(action.Uses, "cohort of "+q.name)
	}
	return action
}

func (s *story) changePolicy(q *plannedQueue) explore.Action {
	within := explore.Pick(s.random, "LowerPriority", "LowerPriority", "Never")
	reclaim := explore.Pick(s.random, "Any", "Any", "LowerPriority", "Never")
	strategy := explore.Pick(s.random, "StrictFIFO", "BestEffortFIFO")
	policies := [][2]string{
		{"preempts its own work by the policy " + within, "preemption: {withinClusterQueue: " + within + "}"},
		{"reclaims by the policy " + reclaim, "preemption: {reclaimWithinCohort: " + reclaim + "}"},
	}
	policy := explore.Pick(s.random, append(slices.Repeat(policies, 2), [2]string{"is " + strategy, "queueingStrategy: " + strategy})...)
	return patchQueue(q, "change-policy", policy[0], policy[1])
}

func (s *story) holdOrResume(q *plannedQueue) explore.Action {
	q.held = !q.held
	if !q.held {
		return patchQueue(q, "resume-queue", "is resumed", "stopPolicy: None")
	}
	policy := explore.Pick(s.random, "Hold", "HoldAndDrain")
	return patchQueue(q, "stop-queue", "is stopped with "+policy, "stopPolicy: "+policy)
}

func deleteQueue(q *plannedQueue) explore.Action {
	q.deleted = true
	return explore.Action{Kind: "delete-queue", Uses: []string{"queue " + q.name}, Step: explore.Step{
		Name: "the ClusterQueue " + q.name + " is deleted",
		YAML: fmt.Sprintf("delete: {apiVersion: %s, kind: ClusterQueue, metadata: {name: \"${{ id }}-%s\"}}\nwait: false", api, q.name),
	}}
}
