package install

import (
	"encoding/base64"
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
