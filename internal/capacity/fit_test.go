package capacity

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestFitInAnyOrderHoldsForEveryPlacement(t *testing.T) {
	amounts := func(most int64) *rapid.Generator[Amounts] {
		return rapid.Custom(func(t *rapid.T) Amounts {
			return Amounts{"cpu": rapid.Int64Range(0, most).Draw(t, "cpu"), "memory": rapid.Int64Range(0, most).Draw(t, "memory")}
		})
	}
	testkit.Check(t, func(t *rapid.T) {
		nodes, pods := rapid.SliceOfN(amounts(12), 1, 3).Draw(t, "nodes"), rapid.SliceOfN(amounts(4), 1, 6).Draw(t, "pods")
		if !FitInAnyOrder(nodes, pods) {
			return
		}
		for _, pod := range pods {
			free := slices.DeleteFunc(slices.Clone(nodes), func(node Amounts) bool { return node.Lacks(pod) != "" })
			require.NotEmpty(t, free)
			rapid.SampledFrom(free).Draw(t, "node").Add(pod, -1)
		}
	})
}

func TestSmallPodsCanFragmentTheNodes(t *testing.T) {
	pods := []Amounts{{"memory": 1}, {"memory": 1}, {"memory": 4}}
	assert.False(t, FitInAnyOrder([]Amounts{{"memory": 4}, {"memory": 4}}, pods))
	assert.True(t, FitInAnyOrder([]Amounts{{"memory": 8}, {"memory": 4}}, pods))
	assert.True(t, Fit([]Amounts{{"memory": 4}, {"memory": 4}}, pods))
}
