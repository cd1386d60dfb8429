package run

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASavedFindingReplacesNoOther(t *testing.T) {
	f := &Flags{Root: t.TempDir()}
	for _, each := range []struct{ text, dir string }{{"one", "f"}, {"two", "f-2"}, {"one", "f"}, {"three", "f-3"}} {
		dir, err := f.saveScenario("f", each.text)
		require.NoError(t, err)
		assert.Equal(t, each.dir, dir)
		data, err := os.ReadFile(filepath.Join(f.Root, dir, "scenario.yaml"))
		require.NoError(t, err)
		assert.Equal(t, each.text, string(data))
	}
}
