package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func resolveMCAD(params map[string]any) (*component.Component, error) {
	p := BuiltIn().DefaultProfile()
	p.Params = profile.Merge(p.Params, map[string]any{"mcad": params})
	set, err := BuiltIn().Resolve(p)
	if err != nil {
		return nil, err
	}
	return set.Find("mcad")
}

func TestMCADTakesItsAPIGroupsFromTheProfile(t *testing.T) {
	c, err := resolveMCAD(map[string]any{"api": "mcad.ibm.com/v1beta1", "quotaAPI": "ibm.com/v1"})
	require.NoError(t, err)
	want := []kube.Kind{kube.KindOf("mcad.ibm.com/v1beta1", "AppWrapper"), kube.KindOf("ibm.com/v1", "QuotaSubtree")}
	assert.Equal(t, want, c.APIs)
	assert.Equal(t, want, []kube.Kind{c.Model.Kinds[0].Kind, c.Model.Kinds[1].Kind})
	assert.Equal(t, want[0], c.Summaries[0].Kind)
}

func TestMCADRefusesBadParams(t *testing.T) {
	for _, params := range []map[string]any{{"api": "v1"}, {"api": int64(1)}, {"quotaAPI": "a/b/c"}, {"quotaAPI": "a/"}, {"backoff": int64(0)}, {"backoff": "2s"}} {
		_, err := resolveMCAD(params)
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
	configureMCAD(container, map[string]any{"quota": true, "backoff": int64(2)})
	assert.Equal(t, []string{"-quotaEnabled=false", "--preemption", "--quotaEnabled=true"}, container.Args)
	assert.Equal(t, []corev1.EnvVar{{Name: "QUOTA_ENABLED", Value: "true"}, {Name: "BACKOFFTIME", Value: "2"}}, container.Env)
}
