package install

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestOnlyAReleasedModuleIsReadOnce(t *testing.T) {
	module := profile.Source{Module: "example.com/m", Kustomize: "config"}
	v1 := profile.Release{Version: "v1.0.0"}
	for name, c := range map[string]struct {
		source        profile.Source
		first, second profile.Release
		firstErr      error
		reads         int
	}{
		"a release":              {source: module, first: v1, second: v1, reads: 1},
		"two releases":           {source: module, first: v1, second: profile.Release{Version: "v2.0.0"}, reads: 2},
		"a read that failed":     {source: module, first: v1, second: v1, firstErr: errors.New("cancelled"), reads: 2},
		"a checkout":             {source: module, first: v1, second: profile.Release{Version: "v1.0.0", Source: "checkout"}, reads: 2},
		"files outside a module": {source: profile.Source{Kustomize: "config"}, first: v1, second: v1, reads: 2},
		"a branch":               {source: module, first: profile.Release{Version: "main"}, second: profile.Release{Version: "main"}, reads: 2},
		"a URL":                  {source: profile.Source{Module: "example.com/m", Manifests: []string{"https://example.com/m.yaml"}}, first: v1, second: v1, reads: 2},
		"a chart":                {source: profile.Source{Module: "example.com/m", Chart: "chart"}, first: v1, second: v1, reads: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			reads := 0
			read := func(err error) func() ([]*kube.Object, error) {
				return func() ([]*kube.Object, error) {
					reads++
					object := kube.NewObject(kube.Deployment, "", "as read")
					object.Object["spec"] = map[string]any{"replicas": int64(1)}
					return []*kube.Object{object}, err
				}
			}
			first, err := remembered(c.source, c.first, read(c.firstErr))
			require.ErrorIs(t, err, c.firstErr)
			for _, object := range first {
				object.SetName("adapted to a cluster")
			}
			second, err := remembered(c.source, c.second, read(nil))
			require.NoError(t, err)
			require.Len(t, second, 1)
			assert.Equal(t, "as read", second[0].GetName())
			assert.Equal(t, int64(1), kube.Field[any](second[0], "spec", "replicas"))
			assert.Equal(t, c.reads, reads)
		})
	}
}
