package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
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

func TestMCADTakesItsAPIGroupsFromTheProfile(t *testing.T) {
	config, err := resolveWith(t, "mcad", map[string]any{"api": "mcad.ibm.com/v1beta1", "quotaAPI": "ibm.com/v1"})
	require.NoError(t, err)
	want := []kube.Kind{kube.KindOf("mcad.ibm.com/v1beta1", "AppWrapper"), kube.KindOf("ibm.com/v1", "QuotaSubtree")}
	c, fake := config.Components.Named("mcad")[0], config.Fakes["mcad"]
	assert.Equal(t, want, []kube.Kind{c.APIs[0].GroupVersionKind(), c.APIs[1].GroupVersionKind()})
	assert.Equal(t, want, []kube.Kind{fake.Kinds[0].Kind, fake.Kinds[1].Kind})
	assert.Equal(t, want[0], c.Summary[0].GroupVersionKind())
}

func TestMCADRefusesBadParams(t *testing.T) {
	for _, params := range []map[string]any{{"api": "v1"}, {"api": int64(1)}, {"quotaAPI": "a/b/c"}, {"quotaAPI": "a/"}, {"backoff": int64(0)}, {"backoff": "2s"}} {
		_, err := resolveWith(t, "mcad", params)
		for key := range params {
			assert.ErrorContains(t, err, "params.mcad."+key)
		}
	}
}

func TestConfigureMCADWinsOverVariablesAndFlags(t *testing.T) {
	container := &corev1.Container{
		Args: []string{"-quotaEnabled=false", "--preemption"},
		Env:  []corev1.EnvVar{{Name: "BACKOFFTIME", Value: "20"}},
	}
	builtIn(t).Named("mcad")[0].Configure(0, container, nil, map[string]any{"quota": true, "backoff": int64(2)})
	assert.Equal(t, []string{"-quotaEnabled=false", "--preemption", "--quotaEnabled=true"}, container.Args)
	assert.ElementsMatch(t, []corev1.EnvVar{{Name: "QUOTA_ENABLED", Value: "true"}, {Name: "BACKOFFTIME", Value: "2"}}, container.Env)
}
