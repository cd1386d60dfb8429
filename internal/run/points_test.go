package run

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestOnePointOfEachKindComesFirst(t *testing.T) {
	kindOf := func(t *trial) string { return t.Step + t.verb + t.resource }
	rapid.Check(t, func(t *rapid.T) {
		var trials []*trial
		earliest := map[string]int{}
		for number := range rapid.IntRange(1, 40).Draw(t, "writes") {
			first := &trial{
				Point: report.Point{Step: rapid.SampledFrom([]string{"1", "2"}).Draw(t, "step")}, number: number + 1,
				verb: rapid.SampledFrom([]string{"create", "patch"}).Draw(t, "verb"), resource: rapid.SampledFrom([]string{"pods", "jobs"}).Draw(t, "resource"),
			}
			second := *first
			second.isSecondVariant = true
			trials = append(trials, first, &second)
			if earliest[kindOf(first)] == 0 {
				earliest[kindOf(first)] = first.number
			}
		}
		ordered := inTrialOrder(trials, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		assert.Equal(t, sets.New(trials...), sets.New(ordered...))
		kinds := len(earliest)
		for _, round := range [][]*trial{ordered[:kinds], ordered[kinds : 2*kinds]} {
			assert.Equal(t, sets.KeySet(earliest), sets.New(lists.Map(round, kindOf)...))
			for _, each := range round {
				assert.Equal(t, earliest[kindOf(each)], each.number)
			}
		}
	})
}
