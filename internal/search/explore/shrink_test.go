package explore

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var defect = &Violation{Property: Progress, Rule: "defect"}

// playWith imitates a controller that has a defect in the histories for which shows is true.
func playWith(t require.TestingT, lanes int, shows func(history) bool) func(context.Context, ...history) ([]outcome, error) {
	return func(_ context.Context, histories ...history) (outcomes []outcome, _ error) {
		require.LessOrEqual(t, len(histories), lanes)
		for _, h := range histories {
			require.True(t, slices.Equal(h.shared(), histories[0].shared()), "lanes with different shared actions")
			outcomes = append(outcomes, outcome{history: h})
			if shows(h) {
				outcomes[len(outcomes)-1].violation = defect
			}
		}
		return outcomes, nil
	}
}

func TestShrinkingLeavesExactlyTheCauses(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var whole, causes history
		length := rapid.IntRange(1, 20).Draw(t, "length")
		for i := range length {
			whole = append(whole, &Action{shared: rapid.IntRange(0, 5).Draw(t, "shared") == 0})
			if i == length-1 || rapid.IntRange(0, 3).Draw(t, "cause") == 0 {
				causes = append(causes, whole[i])
			}
		}
		lanes := rapid.IntRange(1, 24).Draw(t, "lanes")
		s := shrinker{best: outcome{history: whole, violation: defect}, lanes: lanes, isLate: func() bool { return false }}
		s.play = playWith(t, lanes, func(h history) bool { return len(causes.without(h...)) == 0 })
		repeats, err := s.repeats(t.Context(), false)
		require.NoError(t, err)
		require.True(t, repeats)
		require.NoError(t, s.shrink(t.Context()))
		require.True(t, slices.Equal(causes, s.best.history))
	})
}

func TestOneOfTwoAlternativeCausesStays(t *testing.T) {
	first, second, last := &Action{Kind: "either"}, &Action{Kind: "either"}, &Action{Kind: "last"}
	s := shrinker{best: outcome{history: history{first, {}, second, last}, violation: defect}, lanes: 8, isLate: func() bool { return false }}
	s.play = playWith(t, 8, func(h history) bool { return slices.Contains(h, first) || slices.Contains(h, second) })
	require.NoError(t, s.shrink(t.Context()))
	assert.Equal(t, "either last", kindsOf(s.best.history))
}

func TestAFlakyViolationRepeatsOnlyIfOneCopyIsEnough(t *testing.T) {
	for _, every := range []bool{false, true} {
		plays := 0
		s := shrinker{best: outcome{history: history{{}}, violation: defect}, lanes: 3}
		s.play = playWith(t, 3, func(history) bool { plays++; return plays == 2 })
		repeats, err := s.repeats(t.Context(), every)
		require.NoError(t, err)
		assert.Equal(t, !every, repeats)
	}
}

func TestVerdictOnFake(t *testing.T) {
	runs, started := objectFact{Fact: Fact{About: "runs", Value: "self.runs"}, name: "a"}, objectFact{Fact: Fact{Unique: true}, name: "a"}
	h := history{{Kind: "setup", inSetup: true}, {Kind: "first"}, {Kind: "second"}}
	real := outcome{history: h, states: []state{{runs: "true", started: "1"}, {runs: "false", started: "1"}}}
	for name, test := range map[string]struct {
		faked   outcome
		want    string
		refused bool
	}{
		"only a unique value differs": {faked: outcome{states: []state{{runs: "true", started: "2"}, {runs: "false", started: "2"}}}},
		"the first state differs":     {faked: outcome{states: []state{{runs: "false"}, {runs: "false"}}}, want: "fake-disagrees-after-first"},
		"an object is missing":        {faked: outcome{states: []state{{runs: "true"}, {}}}, want: "fake-disagrees-after-second"},
		"the fake breaks a rule":      {faked: outcome{history: h[:2], violation: defect}, want: "fake-defect-after-first"},
		"the fake refuses the rest":   {faked: outcome{states: real.states[:1], refused: true}, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			got := withVerdictOnFake(real, test.faked)
			assert.Equal(t, test.want, got.name())
			assert.Equal(t, test.refused, got.refused)
		})
	}
}
