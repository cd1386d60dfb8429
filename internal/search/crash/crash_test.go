package crash

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/lists"
)

func TestParsePoint(t *testing.T) {
	for text, want := range map[string]Point{
		"create:workloads:1":             {Verb: "create", Resource: "workloads", Number: 1},
		"patch:workloads/status:12:lost": {Verb: "patch", Resource: "workloads/status", Number: 12, LosesAnswer: true},
	} {
		got, err := ParsePoint(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, text, got.String())
	}
	for _, text := range []string{"", "3", "get:pods:1", "create:pods:0", "create:pods", "create:pods:1:gone", "create:pods:99999999999999999999"} {
		_, err := ParsePoint(text)
		assert.ErrorContains(t, err, "want VERB:RESOURCE:NUMBER", text)
	}
}

func TestEachRecordedPointIsHitOnceInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		writes := rapid.SliceOfN(rapid.SampledFrom([]string{"jobs", "workloads", "workloads/status"}), 1, 20).Draw(t, "writes")
		recorder := NewTap("c", Point{})
		for _, resource := range writes {
			require.Equal(t, Proceed, recorder.Wrote("patch", resource, "a"))
		}
		require.Len(t, recorder.Points(), 2*len(writes))

		tap := NewTap("c", rapid.SampledFrom(recorder.Points()).Draw(t, "point"))
		actions := map[Action]int{}
		for _, resource := range rapid.Permutation(writes).Draw(t, "order") {
			actions[tap.Wrote("patch", resource, "a")]++
		}
		want := Kill
		if tap.At.LosesAnswer {
			want = LoseAnswer
		}
		assert.Equal(t, 1, actions[want])
		assert.Equal(t, len(writes)-1, actions[Proceed])
	})
}

func TestEventsAndTeardownHaveNoCrashPoints(t *testing.T) {
	tap := NewTap("c", Point{Verb: "create", Resource: "pods", Number: 1})
	tap.Wrote("create", "events", "e")
	tap.Close()
	assert.Equal(t, Proceed, tap.Wrote("create", "pods", "p"))
	assert.Empty(t, tap.Points())
	_, reached := tap.Hit()
	assert.False(t, reached)
}

func TestAPointKnowsItsStep(t *testing.T) {
	tap := NewTap("c", Point{})
	for _, step := range []string{"S1", "2"} {
		tap.BeginStep(step)
		tap.Wrote("create", "pods", "p")
	}
	assert.Equal(t, []string{"S1", "S1", "2", "2"}, lists.Map(tap.Points(), tap.StepOf))
}

func TestOneExitIsExcusedAfterALostAnswer(t *testing.T) {
	for _, losesAnswer := range []bool{true, false} {
		tap := NewTap("c", Point{Verb: "create", Resource: "pods", Number: 1, LosesAnswer: losesAnswer})
		assert.False(t, tap.ExcuseExit())
		tap.Wrote("create", "pods", "p")
		assert.Equal(t, losesAnswer, tap.ExcuseExit())
		assert.False(t, tap.ExcuseExit())
	}
}
