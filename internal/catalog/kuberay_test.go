package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func withIngressRule(rule string) profile.Profile {
	p := BuiltIn().DefaultProfile()
	p.Params = profile.Merge(p.Params, map[string]any{"ray": map[string]any{"ingressRule": rule}})
	return p
}

func TestIngressPolicyFollowsTheProfile(t *testing.T) {
	for rule, want := range map[string]string{"strict": "false", "lenient": "true"} {
		objects, err := ingressPolicy(withIngressRule(rule))
		require.NoError(t, err)
		assert.Equal(t, []any{map[string]any{"name": "allowUnset", "expression": want}}, kube.Field[[]any](objects[0], "spec", "variables"))
	}
}

func TestUnknownIngressRuleIsRefused(t *testing.T) {
	_, err := BuiltIn().Resolve(withIngressRule("loose"))
	assert.ErrorContains(t, err, `params.ray.ingressRule is "loose"; want strict or lenient`)
}
