package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func builtIn(t *testing.T) component.Set {
	t.Helper()
	set, err := BuiltIn()
	require.NoError(t, err)
	return set
}

// resolveWith resolves the built-in components with changes to one group of params.
func resolveWith(t *testing.T, group string, params map[string]any) (cluster.Config, error) {
	t.Helper()
	set := builtIn(t)
	p := set.DefaultProfile()
	p.Params = profile.Merge(p.Params, map[string]any{group: params})
	return Resolve(set, p)
}
