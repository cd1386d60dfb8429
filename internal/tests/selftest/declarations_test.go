package selftest

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// To stay cheap, this plays only the first case of each scenario.
func TestFakesWriteOnlyWhatTheyDeclare(t *testing.T) {
	var mu sync.Mutex
	undeclared := sets.New[string]()
	config := newConfig(t)
	simulation := cluster.Simulation{Config: config, OnUndeclared: func(err error) {
		mu.Lock()
		defer mu.Unlock()
		undeclared.Insert(err.Error())
	}}
	t.Cleanup(func() { assert.Empty(t, sets.List(undeclared)) })

	left := slices.Concat(load(t, "../../../fixtures", config), load(t, "../../../testdata/kubernetes", config))
	for len(left) > 0 {
		// Scenarios whose CRDs clash need a control plane each.
		var group, rest []*scenario.Scenario
		needs := sets.New[string]()
		for _, s := range left {
			if slices.ContainsFunc(group, func(other *scenario.Scenario) bool { return simulation.Clash(s, other) }) {
				rest = append(rest, s)
			} else {
				group = append(group, s)
				needs.Insert(s.Needs...)
			}
		}
		left = rest
		opened, err := simulation.Open(t.Context(), sets.List(needs))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, opened.Close(context.Background())) })
		for _, s := range group {
			t.Run(s.Name, func(t *testing.T) {
				t.Parallel()
				result := engine.New(s.Runs()[0], int(numbers.Add(1)), opened, testconfig.Options(t, config)).Play(t.Context())
				assert.NotEqual(t, report.Failed, result.Status, result.Reason)
			})
		}
	}
}
