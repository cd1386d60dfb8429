package explore

import (
	"context"
	"reflect"
	"regexp"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// shrinker removes the actions of a history that its violation does not need.
type shrinker struct {
	// play plays histories that have the same shared actions.
	play  func(ctx context.Context, histories ...history) ([]outcome, error)
	lanes int
	// isLate reports whether the time for shrinking is over. It then stops with the best history so far.
	isLate func() bool

	best outcome
}

// repeats reports whether the violation can be reproduced. It first tries without the shared actions, because such a history can run in parallel with other
// scenarios. It plays several copies. If every is set, all must show the violation. Otherwise one is enough.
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
		outcomes, err := s.play(ctx, slices.Repeat([]history{h}, min(copies, s.lanes))...)
		if err != nil {
			return false, err
		}
		same := slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool {
			return o.name() != s.best.name() || every && !reflect.DeepEqual(o.violation.Proof, s.best.violation.Proof)
		})
		if len(same) == len(outcomes) || len(same) > 0 && !every {
			s.best = same[0]
			return true, nil
		}
	}
	return false, nil
}

// workName matches the name of a piece of work, such as job-3.
var workName = regexp.MustCompile(`\b[a-z]+-[0-9]+\b`)

// guesses returns large sets of actions that a violation often does not need. One short run tries them all, which saves most of the work if one is right.
func (s *shrinker) guesses() []history {
	subject := workName.FindString(s.best.violation.Proof.Name)
	earlier := lists.Filter(s.best.history[:len(s.best.history)-1], func(action *Action) bool { return !action.inSetup && !action.shared })
	// The first set keeps only what is done to the violation's own work, and the second what is done to any work.
	guesses := []history{
		lists.Filter(earlier, func(action *Action) bool { return workName.FindString(action.Name) != subject }),
		lists.Filter(earlier, func(action *Action) bool { return !workName.MatchString(action.Name) }),
		earlier[:len(earlier)/2], earlier[len(earlier)/2:],
	}
	return lists.Filter(guesses[:min(len(guesses), s.lanes)], func(guess history) bool { return len(guess) > 1 })
}

// shrink removes actions until the violation needs each one that is left.
func (s *shrinker) shrink(ctx context.Context) error {
	if !s.isLate() {
		if _, err := s.tryWithout(ctx, s.best.history, s.guesses()); err != nil {
			return err
		}
	}
	needed := map[*Action]bool{}
	for !s.isLate() {
		// Never remove the last action, because the violation appeared after it.
		untried := lists.Filter(s.best.history[:len(s.best.history)-1], func(action *Action) bool { return !needed[action] })
		if len(untried) == 0 {
			return nil
		}
		// Histories that run in parallel need the same shared actions, so shared actions are removed one at a time.
		suspects := untried[:1]
		if own := lists.Filter(untried, func(action *Action) bool { return !action.shared }); len(own) > 0 {
			suspects = own[:min(len(own), s.lanes)]
		}
		whole := s.best.history
		removals := lists.Map(suspects, func(suspect *Action) history { return history{suspect} })
		harmless, err := s.tryWithout(ctx, whole, removals)
		if err != nil {
			return err
		}
		spare := slices.Concat(harmless...)
		for _, suspect := range suspects {
			needed[suspect] = !slices.Contains(spare, suspect)
		}
		// Each of these can be removed alone, but perhaps not all of them together.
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

// tryWithout plays a history once for each set of removed actions. It returns the sets without which the violation still showed.
func (s *shrinker) tryWithout(ctx context.Context, whole history, removals []history) (harmless []history, _ error) {
	// Skip removals that would also drop the last action, because the history could then not show the same violation.
	removals = slices.DeleteFunc(removals, func(removal history) bool { return !slices.Contains(whole.without(removal...), whole[len(whole)-1]) })
	if len(removals) == 0 {
		return nil, nil
	}
	outcomes, err := s.play(ctx, lists.Map(removals, func(removal history) history { return whole.without(removal...) })...)
	if err != nil {
		return nil, err
	}
	for i, o := range outcomes {
		if o.name() != s.best.name() {
			continue
		}
		harmless = append(harmless, removals[i])
		if len(o.history) < len(s.best.history) {
			s.best = o
		}
	}
	return harmless, nil
}
