package explore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// history is a list of set-up actions followed by other actions. A shrunk history shares its Action pointers with the original.
type history []*Action

// generate returns a history for each lane. All histories contain the same disruptions, which are marked as shared actions.
func (s *Stack) generate(random *rand.Rand) []history {
	shared := s.Disruptions(random)
	// A disruption finds little until there is some work, so none comes in the first quarter.
	places := make([]int, len(shared))
	for i := range shared {
		shared[i].shared = true
		places[i] = s.Length/4 + random.IntN(s.Length-s.Length/4)
	}
	slices.Sort(places)
	if last := len(shared) - 1; last >= 0 && shared[last].Kind == Restart && slices.ContainsFunc(shared[:last], func(a Action) bool { return a.Kind == Restart }) {
		places[last] = s.Length - 1
	}

	histories := make([]history, s.Lanes)
	for lane := range histories {
		setup, next := s.Generate(random)
		for _, action := range setup {
			action.inSetup = true
			histories[lane] = append(histories[lane], &action)
		}
		for place := range s.Length {
			histories[lane] = append(histories[lane], new(next()))
			for i := range shared {
				if places[i] == place {
					histories[lane] = append(histories[lane], &shared[i])
				}
			}
		}
	}
	return histories
}

// without returns the history without the given actions, and without the actions that depend on them.
func (h history) without(removed ...*Action) (rest history) {
	made := map[string]bool{}
	for _, action := range h {
		if !slices.Contains(removed, action) && !slices.ContainsFunc(action.Uses, func(used string) bool { return !made[used] }) {
			rest = append(rest, action)
			made[action.Makes] = true
		}
	}
	return rest
}

func (h history) setup() history { return lists.Filter(h, func(a *Action) bool { return a.inSetup }) }
func (h history) actions() history {
	return lists.Filter(h, func(a *Action) bool { return !a.inSetup })
}
func (h history) shared() history { return lists.Filter(h, func(a *Action) bool { return a.shared }) }

func (h history) stepsIn(lane Lane) []Step {
	return lists.Map(h, func(action *Action) Step { return action.in(lane) })
}

// through returns the history up to and including an action.
func (h history) through(last *Action) history { return h[:slices.Index(h, last)+1] }

// round has one action for each lane, or nil for a lane that does not act. After each round, the explorer waits for the lanes to come to rest.
type round []*Action

// rounds splits histories that have the same shared actions into rounds. A lane that reaches a shared action waits there for the other lanes.
func rounds(histories []history) (all []round) {
	left := make([]history, len(histories))
	for lane, h := range histories {
		left[lane] = h.actions()
	}
	for {
		anyOwn := slices.ContainsFunc(left, func(h history) bool { return len(h) > 0 && !h[0].shared })
		next := make(round, len(left))
		for lane, h := range left {
			if len(h) > 0 && h[0].shared != anyOwn {
				next[lane], left[lane] = h[0], h[1:]
			}
		}
		if cmp.Or(next...) == nil {
			return all
		}
		all = append(all, next)
	}
}

// laneAt returns the Lane of one of several histories.
func laneAt(index, count int) Lane {
	if count == 1 {
		return Lane{}
	}
	return Lane{suffix: fmt.Sprintf("-%03d", index)}
}

// emptyScenario returns a scenario that has only what all histories in some lanes need.
func (s *Stack) emptyScenario(name, description string, lanes []Lane) scenario.Spec {
	spec := scenario.Spec{Name: s.Component + "/" + name, File: scenario.File{
		Description: description, Needs: append([]string{s.Component}, s.Needs...), Real: s.Real,
	}}
	if s.Configure != nil {
		spec.Setup = []Step{s.Configure(lanes)}
	}
	return spec
}

// scenarioOf returns one scenario that plays all histories. It has a step for each action of each round, except that the lanes share a shared action's step.
func (s *Stack) scenarioOf(histories []history, all []round) scenario.Spec {
	lanes := make([]Lane, len(histories))
	for i := range lanes {
		lanes[i] = laneAt(i, len(lanes))
	}
	spec := s.emptyScenario("history", "Histories that the explorer generated.", lanes)
	for i, h := range histories {
		if len(histories) > 1 {
			spec.Setup = append(spec.Setup, Step{Name: "a lane begins", Apply: namespaceOf(lanes[i])})
		}
		spec.Setup = append(spec.Setup, h.setup().stepsIn(lanes[i])...)
	}
	for _, r := range all {
		for i, action := range r {
			if action != nil && (i == 0 || !action.shared) {
				spec.Steps = append(spec.Steps, action.in(lanes[i]))
			}
		}
	}
	// A valid scenario must check something. The explorer does its own checks, and stops before this step.
	spec.Steps = append(spec.Steps, Step{Name: "the end", Expect: namespaceOf(Lane{})})
	return spec
}

func namespaceOf(lane Lane) scenario.Objects {
	return scenario.Objects{Named(kube.Namespace, lane.Namespace())}
}
