package diff

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestAnyTwoValuesThatDifferHaveADifference(t *testing.T) {
	var values func(depth int) *rapid.Generator[any]
	values = func(depth int) *rapid.Generator[any] {
		scalars := rapid.SampledFrom([]any{"a", "b", "1", 1, true})
		if depth == 0 {
			return scalars
		}
		keys := rapid.SampledFrom([]string{"name", "x", "y"})
		return rapid.OneOf(scalars, rapid.SliceOfN(values(depth-1), 1, 3).AsAny(), rapid.MapOfN(keys, values(depth-1), 0, 2).AsAny())
	}
	generator := values(3)
	testkit.Check(t, func(t *rapid.T) {
		draw := func(label string) (string, *Value) {
			text, err := json.Marshal(map[string]any{"field": generator.Draw(t, label)})
			require.NoError(t, err)
			node, err := yamlfile.ReadOne(label, strings.NewReader(string(text)))
			require.NoError(t, err)
			return string(text), Of(node, node.Pos)
		}
		oldText, before := draw("old")
		newText, after := draw("new")
		assert.Equal(t, oldText == newText, len(Between("", before, after)) == 0)
		assert.Empty(t, Between("", before, before))
	})
}
