package install

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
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

func TestAChartIsInstalledAsHelmWould(t *testing.T) {
	// This stands in for Helm: it prints what some releases print for oci://, and notes its arguments in an object.
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "helm"), []byte(`#!/bin/sh
printf 'Pulled: example.com/chart:1\nDigest: sha256:0\n'
for hook in pre-install,pre-upgrade pre-delete test; do
	printf -- '---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: "%s", annotations: {helm.sh/hook: "%s"}}}\n' $hook $hook
done
printf -- '---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {args: "%s"}}\n' "$*"
`), 0o700))
	t.Setenv("PATH", dir)
	c := &component.Component{File: component.File{Name: "kcm"}}
	c.Profile.Install = profile.Source{Chart: "oci://example.com/chart", Values: map[string]any{"replicas": 2}}
	objects, err := readSource(t.Context(), c, profile.Release{Version: "1.0.0"}, "v1.34.3")
	require.NoError(t, err)
	names := lists.Map(objects, (*kube.Object).GetName)
	require.Equal(t, []string{"pre-install,pre-upgrade", "plain", "sh.helm.release.v1.kcm.v1"}, names)
	assert.Contains(t, kube.Field[string](objects[1], "data", "args"), "--kube-version=v1.34.3")
	secret, err := kube.Typed[corev1.Secret](objects[2])
	require.NoError(t, err)
	record, err := base64.StdEncoding.AppendDecode(nil, secret.Data["release"])
	require.NoError(t, err)
	assert.Contains(t, string(record), `"config":{"replicas":2}`)
}
