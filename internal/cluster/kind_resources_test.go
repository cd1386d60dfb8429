package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestShrinkForKind(t *testing.T) {
	const manifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {replicas: 2, template: {spec: {containers: [{name: c, resources: %s}]}}}}`
	released := profile.Source{Module: "example.com/operator", Kustomize: "config/default"}
	for name, tc := range map[string]struct {
		from             profile.Source
		resources        string
		replicas         int32
		requests, limits string
	}{
		"large requests":     {released, "{requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2}}", 1, "cpu: 50m, memory: 128Mi", "cpu: 2"},
		"only a limit":       {released, "{limits: {cpu: 2}}", 1, "cpu: 50m", "cpu: 2"},
		"small requests":     {released, "{requests: {cpu: 10m}, limits: {memory: 64Mi}}", 1, "cpu: 10m", "memory: 64Mi"},
		"no resources":       {released, "{}", 1, "", ""},
		"the user's folder":  {profile.Source{Kustomize: "mine"}, "{requests: {cpu: 1}}", 2, "cpu: 50m", ""},
		"the user's values":  {profile.Source{Module: released.Module, Chart: "chart", Values: map[string]any{"replicas": 2}}, "{}", 2, "", ""},
		"the user's patches": {profile.Source{Module: released.Module, Kustomization: map[string]any{"replicas": []any{}}}, "{}", 2, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := manifests.Parse("manifest", fmt.Appendf([]byte("---\n"), manifest, tc.resources))
			require.NoError(t, err)
			require.NoError(t, shrinkForKind(tc.from, objects))
			deployment, err := kube.Typed[appsv1.Deployment](objects[0])
			require.NoError(t, err)
			resources := deployment.Spec.Template.Spec.Containers[0].Resources
			assert.Equal(t, tc.replicas, *deployment.Spec.Replicas)
			assert.Equal(t, tc.requests, capacity.Of(resources.Requests).String())
			assert.Equal(t, tc.limits, capacity.Of(resources.Limits).String())
		})
	}
}
