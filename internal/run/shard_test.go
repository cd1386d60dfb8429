package run

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestSplitIsWholeEvenAndTheSameEachTime(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		effort := rapid.Map(rapid.IntRange(1, 100), func(seconds int) time.Duration { return time.Duration(seconds) * time.Second })
		efforts := rapid.MapOfN(rapid.StringMatching(`[a-z]{1,4}`), effort, 1, 60).Draw(t, "efforts")
		count := rapid.IntRange(1, len(efforts)).Draw(t, "count")
		shards := split(efforts, count)
		assert.Equal(t, shards, split(maps.Clone(efforts), count))
		assert.ElementsMatch(t, slices.Collect(maps.Keys(efforts)), slices.Concat(shards...))
		var loads []time.Duration
		for _, shard := range shards {
			assert.InDelta(t, float64(len(efforts))/float64(count), len(shard), 0.99)
			loads = append(loads, lists.Sum(shard, func(name string) time.Duration { return efforts[name] }))
		}
		assert.LessOrEqual(t, slices.Max(loads)-slices.Min(loads), slices.Max(slices.Collect(maps.Values(efforts))))
	})
}
