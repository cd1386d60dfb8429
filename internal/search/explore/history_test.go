package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func kindsOf(h history) string {
	return strings.Join(lists.Map(h, func(action *Action) string { return action.Kind }), " ")
}

func TestWithoutAlsoRemovesDependents(t *testing.T) {
	flavor := &Action{Kind: "flavor", Makes: "flavor"}
	queue := &Action{Kind: "queue", Makes: "queue", Uses: []string{"flavor"}}
	submit := &Action{Kind: "submit", Makes: "job", Uses: []string{"queue"}}
	restart := &Action{Kind: "restart"}
	whole := history{flavor, queue, submit, restart, {Kind: "delete", Uses: []string{"job"}}}
	for want, removed := range map[string]history{
		"flavor queue submit restart delete": nil,
		"flavor queue submit delete":         {restart},
		"flavor queue restart":               {submit},
		"restart":                            {flavor},
		"flavor":                             {queue, restart},
	} {
		assert.Equal(t, want, kindsOf(whole.without(removed...)))
	}
}

func TestRoundsKeepEachOrderAndMeetAtSharedActions(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		sharedCount := rapid.IntRange(0, 3).Draw(t, "shared")
		stack := Stack{
			Lanes: rapid.IntRange(1, 4).Draw(t, "lanes"), Length: rapid.IntRange(1, 8).Draw(t, "length"),
			Generate:    func(*rand.Rand) ([]Action, func() Action) { return []Action{{}}, func() Action { return Action{} } },
			Disruptions: func(*rand.Rand) []Action { return make([]Action, sharedCount) },
		}
		histories := stack.generate(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		for lane, h := range histories {
			histories[lane] = lists.Filter(h, func(a *Action) bool { return a.shared || rapid.Bool().Draw(t, "keep") })
			require.Len(t, histories[lane].shared(), sharedCount)
		}
		played := make([]history, len(histories))
		for _, r := range rounds(histories) {
			for lane, action := range r {
				if first := cmp.Or(r...); first.shared {
					require.Same(t, first, action)
				}
				if action != nil {
					played[lane] = append(played[lane], action)
				}
			}
		}
		for lane, h := range histories {
			require.True(t, slices.Equal(h.actions(), played[lane]))
		}
	})
}
