package taints

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestTolerated(t *testing.T) {
	taints := []corev1.Taint{{Key: "a", Effect: corev1.TaintEffectNoExecute}, {Key: "b", Effect: corev1.TaintEffectNoExecute}}
	of := func(key string, seconds *int64) corev1.Toleration {
		return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, TolerationSeconds: seconds}
	}
	for name, tc := range map[string]struct {
		tolerations []corev1.Toleration
		stay        time.Duration
		limited     bool
	}{
		"all, for ever":      {tolerations: []corev1.Toleration{of("", nil)}},
		"only one":           {tolerations: []corev1.Toleration{of("a", nil)}, limited: true},
		"the shorter counts": {tolerations: []corev1.Toleration{of("a", new(int64(9))), of("b", new(int64(2)))}, stay: 2 * time.Second, limited: true},
	} {
		stay, limited := tolerated(tc.tolerations, taints)
		assert.Equal(t, tc.stay, stay, name)
		assert.Equal(t, tc.limited, limited, name)
	}
}
