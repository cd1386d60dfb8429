package explore

import (
	"math/rand/v2"
	"slices"
)

// history is a set-up and then actions. Histories that come from one by shrinking share its pointers.
type history []*Action

// invent returns a history for each lane. All have the same shared actions.
func (s *Stack) invent(random *rand.Rand) []history {
	shared := s.Disturb(random)
	// A disturbance finds little until some work is there, so none comes in the first quarter.
	places := make([]int, len(shared))
	for i := range shared {
		shared[i].shared = true
		places[i] = s.Length/4 + random.IntN(s.Length-s.Length/4)
	}
	slices.Sort(places)

	histories := make([]history, s.Lanes)
	for lane := range histories {
		setup, next := s.Invent(random)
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

// without leaves out some actions, and those that use what they made.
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

func (h history) where(keep func(*Action) bool) history {
	return slices.DeleteFunc(slices.Clone(h), func(action *Action) bool { return !keep(action) })
}

func (h history) setup() history   { return h.where(func(a *Action) bool { return a.inSetup }) }
func (h history) actions() history { return h.where(func(a *Action) bool { return !a.inSetup }) }
func (h history) shared() history  { return h.where(func(a *Action) bool { return a.shared }) }

// through returns the history up to and with an action.
func (h history) through(last *Action) history { return h[:slices.Index(h, last)+1] }

// round has the action that each lane takes before the next rest, or nil.
type round []*Action

// rounds lines up histories that have the same shared actions. A lane that comes to one waits there for the others.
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
		if next.first() == nil {
			return all
		}
		all = append(all, next)
	}
}

func (r round) first() *Action {
	if i := slices.IndexFunc(r, func(action *Action) bool { return action != nil }); i >= 0 {
		return r[i]
	}
	return nil
}
