package checkrun

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestOldPathOf(t *testing.T) {
	for name, tc := range map[string]struct{ file, now, old, want string }{
		"two checkouts":          {"new/values/prod.yaml", "new/charts/queues", "old/charts/queues", "old/values/prod.yaml"},
		"a checkout beside this": {"prod.yaml", "queues/", "../main/queues/", "../main/prod.yaml"},
		"a checkout inside this": {"prod.yaml", "queues", "base/queues", "base/prod.yaml"},
		"inside the path":        {"chart/prod.yaml", "chart", "chart.old", "chart.old/prod.yaml"},
		"outside":                {"prod.yaml", "new/queues", "old/queues", ""},
		"the same path":          {"queues/prod.yaml", "queues", "queues", ""},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, oldPathOf(tc.file, []string{tc.now}, []string{tc.old})) })
	}
}

func TestChangedWithoutObjects(t *testing.T) {
	const flavor = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}}\n"
	t.Chdir(testkit.WriteFiles(t, map[string]string{
		"old/flavor.yaml": flavor, "new/flavor.yaml": "# A comment\n" + flavor,
		"old/values.yaml": "tag: v1", "new/values.yaml": "tag: v2",
		"old/same.yaml": "a: 1", "new/same.yaml": "a: 1",
		"old/gone.json": "{}", "new/README.md": "Text",
	}))
	set, err := Request{}.readFiles(t.Context(), []string{"new"}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"new/values.yaml", "old/gone.json"}, changedWithoutObjects([]string{"new"}, []string{"old"}, set.Documents))
}

func TestTheOldSideIsReadWithItsOwnValues(t *testing.T) {
	t.Chdir(testkit.WriteFiles(t, map[string]string{"old/both.yaml": "", "new/both.yaml": "", "new/added.yaml": "", "outside.yaml": ""}))
	var old baseline
	values := old.valuesFor([]string{"new/both.yaml", "new/added.yaml", "outside.yaml"}, []string{"new/q"}, []string{"old/q"})
	assert.Equal(t, []string{"old/both.yaml", "outside.yaml"}, values)
	require.Len(t, old.gaps, 1)
	assert.Contains(t, old.gaps[0], "outside.yaml")
}
