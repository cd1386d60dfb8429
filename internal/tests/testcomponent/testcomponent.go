// Package testcomponent gives tests a component from the text of its file.
package testcomponent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// Load loads the text of a component.yaml, with these files beside it, and resolves it against its default profile.
func Load(t testing.TB, text string, files map[string]string) *component.Component {
	t.Helper()
	dir := testkit.WriteFiles(t, files)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "component.yaml"), []byte(text), 0o644))
	loaded, err := component.LoadAll(scenario.Root{Dir: dir})
	require.NoError(t, err)
	set := component.Set{}.With(loaded...)
	set, err = set.Resolve(set.DefaultProfile(), nil)
	require.NoError(t, err)
	return set.Named(loaded[0].Name)[0]
}
