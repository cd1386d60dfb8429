package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestIngressPolicyFollowsTheProfile(t *testing.T) {
	for name, tc := range map[string]struct {
		params     map[string]any
		allowUnset string
	}{
		"the default": {map[string]any{}, "true"},
		"lenient":     {map[string]any{"ingressRule": "lenient"}, "true"},
		"strict":      {map[string]any{"ingressRule": "strict"}, "false"},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := resolveWith(t, "ray", tc.params)
			require.NoError(t, err)
			objects, err := config.Components.Named("kuberay")[0].ExtraObjects(config.Profile, true)
			require.NoError(t, err)
			assert.Equal(t, []any{map[string]any{"name": "allowUnset", "expression": tc.allowUnset}}, kube.Field[[]any](objects[0], "spec", "variables"))
		})
	}
}

func TestNoIngressRuleInstallsNoPolicy(t *testing.T) {
	config, err := resolveWith(t, "ray", map[string]any{"ingressRule": "none"})
	require.NoError(t, err)
	objects, err := config.Components.Named("kuberay")[0].ExtraObjects(config.Profile, true)
	require.NoError(t, err)
	assert.Empty(t, objects)
}

func TestUnknownIngressRuleIsRefused(t *testing.T) {
	_, err := resolveWith(t, "ray", map[string]any{"ingressRule": "loose"})
	assert.ErrorContains(t, err, `params.ray.ingressRule is "loose"; want lenient, strict or none`)
}
