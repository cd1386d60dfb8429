package cluster

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestTurns(t *testing.T) {
	claiming := func(name string) engine.Requirements {
		return engine.Requirements{Claims: []kube.Claim{{Kind: "ClusterQueue", Name: name}}}
	}
	exclusive := engine.Requirements{Exclusive: true}
	for name, tc := range map[string]struct {
		first, second engine.Requirements
		waits         bool
	}{
		"two ordinary scenarios":   {},
		"after an exclusive one":   {first: exclusive, waits: true},
		"an exclusive one":         {second: exclusive, waits: true},
		"the same name":            {first: claiming("a"), second: claiming("a"), waits: true},
		"a name that is not known": {first: claiming(""), second: claiming("a"), waits: true},
		"different names":          {first: claiming("a"), second: claiming("b")},
		"a restart of a fake":      {first: engine.Requirements{Disruption: "restarts kueue"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var line turns
				release, err := line.take(t.Context(), tc.first)
				require.NoError(t, err)
				entered := enter(t.Context(), &line, tc.second)
				assert.Equal(t, tc.waits, !entered())
				release()
				assert.True(t, entered())
			})
		})
	}
}

// enter joins the line. The function that it returns says whether the turn has come, once all goroutines are at rest.
func enter(ctx context.Context, line *turns, requirements engine.Requirements) func() bool {
	var entered atomic.Bool
	go func() {
		_, err := line.take(ctx, requirements)
		entered.Store(err == nil)
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return entered.Load()
	}
}

func TestNothingOvertakesAnExclusiveScenarioUntilItGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line turns
		require.True(t, enter(t.Context(), &line, engine.Requirements{})())
		ctx, giveUp := context.WithCancel(t.Context())
		exclusive := enter(ctx, &line, engine.Requirements{Exclusive: true})
		later := enter(t.Context(), &line, engine.Requirements{})
		assert.False(t, later())
		giveUp()
		assert.True(t, later())
		assert.False(t, exclusive())
	})
}
