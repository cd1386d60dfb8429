package deployment

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestARolloutEndsWithinMaxSurgeAndMaxUnavailable(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		goal := rapid.Int32Range(1, 8).Draw(t, "replicas")
		spec := &appsv1.DeploymentSpec{Replicas: &goal, Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxSurge: new(intstr.FromInt32(rapid.Int32Range(0, 3).Draw(t, "surge"))), MaxUnavailable: new(intstr.FromInt32(rapid.Int32Range(0, 3).Draw(t, "unavailable"))),
		}}}
		surge, unavailable := rollingLimits(spec)
		current, old := size{}, size{goal, goal, goal}
		for range 4*goal + 2 {
			wanted, rest := roll(spec, current, []size{old})
			require.LessOrEqual(t, wanted+rest[0], goal+surge)
			require.GreaterOrEqual(t, current.ready+rest[0], goal-unavailable)
			current, old = size{wanted, wanted, wanted}, size{rest[0], rest[0], rest[0]}
		}
		require.Equal(t, []int32{goal, 0}, []int32{current.wanted, old.wanted})
	})
}
