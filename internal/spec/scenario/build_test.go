package scenario

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var anyPod = Objects{map[string]any{"apiVersion": "v1", "kind": "Pod"}}

func specOf(description string, steps ...StepSpec) Spec {
	return Spec{Name: "a/b", Pos: yamlfile.Pos{File: "my_test.go", Line: 3}, File: File{Description: description, Needs: []string{"queue"}, Steps: steps}}
}

func TestABuiltScenarioIsValidated(t *testing.T) {
	for want, step := range map[string]StepSpec{
		"my_test.go:3: this scenario checks nothing":       {Delete: anyPod},
		"my_test.go:7: a step has one verb":                {Pos: yamlfile.Pos{File: "my_test.go", Line: 7}, Expect: anyPod, Hold: anyPod},
		"my_test.go:3: other is not in the scenario's":     {Restart: "other"},
		"my_test.go:3: this ConfigMap needs metadata.name": {Apply: Objects{&corev1.ConfigMap{}}},
		`my_test.go:3: unknown key "spek"`:                 {Expect: Objects{map[string]any{"apiVersion": "v1", "kind": "Pod", "spek": 1}}},
		"my_test.go:3: cannot read build.go":               {Apply: Objects{"build.go"}},
	} {
		_, err := specOf("d", step).Build(vocabulary)
		assert.ErrorContains(t, err, want)
	}
}

func TestAWrittenScenarioIsReadable(t *testing.T) {
	typed := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "c", Namespace: "${{ namespace }}"},
		Data:       map[string]string{"answer": "no", "json": `{"a": 1}`, "version": "1.10"},
	}
	files, err := specOf("Plain words.",
		StepSpec{Apply: Objects{typed}},
		StepSpec{Name: "none is left", Expect: anyPod, Timeout: DurationOf(15 * time.Second), Count: NumberOf(0)},
	).files()
	require.NoError(t, err)
	assert.Equal(t, `description: Plain words.
needs: [queue]
steps:
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: c, namespace: "${{ namespace }}"}
      data: {answer: "no", json: '{"a": 1}', version: "1.10"}
  - name: none is left
    expect: {apiVersion: v1, kind: Pod}
    count: 0
    timeout: 15s
`, string(files["a/b/scenario.yaml"].Data))
}

func TestAWrittenScenarioLoadsAsTheBuiltOne(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a1 \n\t:#,!'"\[{.e_-]{0,6}`), rapid.SampledFrom([]string{
		"yes", "Off", "null", "~", "<<", "1.10", "0x1f", "1e3", "1_000", "2026-01-02", "a: b", "a\n---\nb\n", "```", "!x", "*a", "a\u2028b",
	})).Filter(func(text string) bool { return !isTemplate(text) })
	var value *rapid.Generator[any]
	inner := rapid.Deferred(func() *rapid.Generator[any] { return value })
	value = rapid.OneOf(text.AsAny(), rapid.Int64().AsAny(), rapid.Float64Range(-1e9, 1e9).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(text, inner, 0, 3).AsAny())
	testkit.Check(t, func(t *rapid.T) {
		object := map[string]any{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": map[string]any{"name": "a"}, "spec": value.Draw(t, "spec")}
		spec := specOf(text.Draw(t, "description")+".",
			StepSpec{Name: text.Draw(t, "name"), Expect: Objects{object, object}, Count: NumberOf(rapid.IntRange(0, 9).Draw(t, "count"))},
			StepSpec{Restart: "queue", Wait: new(false), With: map[string]any{"quota": rapid.Bool().Draw(t, "quota")}},
		)
		spec.Labels, spec.Exclusive = rapid.MapOfN(text, text, 0, 2).Draw(t, "labels"), rapid.Bool().Draw(t, "exclusive")
		spec.Setup, spec.Manifests = []StepSpec{{Apply: Objects{"things.yaml"}}}, map[string]Objects{"things.yaml": {object, object}}

		built, err := spec.Build(vocabulary)
		require.NoError(t, err)
		loaded, err := spec.LoadAsWritten("", vocabulary)
		require.NoError(t, err)
		require.Equal(t, spec.Description, built.Description)
		require.Equal(t, spec.Steps[0].Name, built.Steps[0].Name)
		require.Equal(t, withoutPositions(built), withoutPositions(loaded))
	})
}

func withoutPositions(s *Scenario) *Scenario {
	s.Pos = yamlfile.Pos{}
	for _, step := range s.AllSteps() {
		step.Pos = s.Pos
		for i := range step.Objects {
			step.Objects[i].Pos = s.Pos
		}
	}
	return s
}

func TestWritingReplacesNoFile(t *testing.T) {
	root := t.TempDir()
	for _, each := range []struct{ description, name string }{{"one", "a/b"}, {"two", "a/b-2"}, {"one", "a/b"}, {"three", "a/b-3"}} {
		spec := specOf(each.description, StepSpec{Expect: anyPod})
		name, err := spec.WriteNumbered(root)
		require.NoError(t, err)
		assert.Equal(t, each.name, name)
		require.ErrorIs(t, specOf("another").Write(root), fs.ErrExist)
		data, err := os.ReadFile(filepath.Join(root, name, fileName))
		require.NoError(t, err)
		assert.Contains(t, string(data), "description: "+each.description)
	}
	assert.ErrorIs(t, WriteShared(root, "a/b/"+fileName, "a comment"), fs.ErrExist)
	assert.ErrorContains(t, Spec{Name: "../outside"}.Write(root), "cannot write")
}
