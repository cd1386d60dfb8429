package explore

import (
	"context"
	"slices"
)

// shrinker leaves out of a history all that its violation does not need.
type shrinker struct {
	// examine plays histories that have the same shared actions.
	examine func(ctx context.Context, histories ...history) ([]trial, error)
	lanes   int
	// isLate reports whether the shrinking must end with what it has.
	isLate func() bool

	best trial
}

// repeats plays the history again, first without its shared actions. Without those, it can run beside other scenarios.
// Each of the copies must show the violation if every is set, and otherwise one.
func (s *shrinker) repeats(ctx context.Context, every bool) (bool, error) {
	const copies = 3
	whole := s.best.history
	histories := []history{whole}
	if earlier := whole[:len(whole)-1].shared(); len(earlier) > 0 {
		histories = []history{whole.without(earlier...), whole}
	}
	for _, h := range histories {
		if len(h) == 0 {
			continue
		}
		trials, err := s.examine(ctx, slices.Repeat([]history{h}, min(copies, s.lanes))...)
		if err != nil {
			return false, err
		}
		same := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool {
			return t.name() != s.best.name() || every && t.violation.Proof != s.best.violation.Proof
		})
		if len(same) == len(trials) || len(same) > 0 && !every {
			s.best = same[0]
			return true, nil
		}
	}
	return false, nil
}

// shrink ends when the violation has been seen to need each action that is left.
func (s *shrinker) shrink(ctx context.Context) error {
	needed := map[*Action]bool{}
	for !s.isLate() {
		// The last action showed the violation.
		untried := s.best.history[:len(s.best.history)-1].where(func(action *Action) bool { return !needed[action] })
		if len(untried) == 0 {
			return nil
		}
		// Histories without different shared actions cannot run side by side.
		suspects := untried[:1]
		if own := untried.where(func(action *Action) bool { return !action.shared }); len(own) > 0 {
			suspects = own[:min(len(own), s.lanes)]
		}
		whole := s.best.history
		var removals []history
		for _, suspect := range suspects {
			removals = append(removals, history{suspect})
		}
		harmless, err := s.tryWithout(ctx, whole, removals)
		if err != nil {
			return err
		}
		spare := slices.Concat(harmless...)
		for _, suspect := range suspects {
			needed[suspect] = !slices.Contains(spare, suspect)
		}
		// Each of these can go alone, but perhaps not all together.
		removals = nil
		for count := 2; count <= len(spare); count++ {
			removals = append(removals, spare[:count])
		}
		if _, err := s.tryWithout(ctx, whole, removals); err != nil {
			return err
		}
	}
	return nil
}

// tryWithout plays a history once without each of some sets of actions. It returns those that the violation outlasted.
func (s *shrinker) tryWithout(ctx context.Context, whole history, removals []history) (harmless []history, _ error) {
	// A history that loses its last action as well cannot show the same violation.
	removals = slices.DeleteFunc(removals, func(removal history) bool { return !slices.Contains(whole.without(removal...), whole[len(whole)-1]) })
	if len(removals) == 0 {
		return nil, nil
	}
	var histories []history
	for _, removal := range removals {
		histories = append(histories, whole.without(removal...))
	}
	trials, err := s.examine(ctx, histories...)
	if err != nil {
		return nil, err
	}
	for i, t := range trials {
		if t.name() != s.best.name() {
			continue
		}
		harmless = append(harmless, removals[i])
		if len(t.history) < len(s.best.history) {
			s.best = t
		}
	}
	return harmless, nil
}
