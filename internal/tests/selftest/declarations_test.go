package selftest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// statusInSimulation is Skipped only for a scenario that says that it needs something which the simulation lacks.
func statusInSimulation(each scenario.Run, config cluster.Config) report.Status {
	const needsRunningPods = "ray/lost-head"
	if each.Real || each.Name == needsRunningPods || slices.ContainsFunc(each.Needs, func(name string) bool { return config.Fakes[name] == nil }) {
		return report.Skipped
	}
	return report.Passed
}

func TestFakesWriteOnlyWhatTheyDeclare(t *testing.T) {
	var mu sync.Mutex
	writers, undeclared := sets.New[string](), sets.New[string]()
	config := newConfig(t)
	simulation := cluster.Simulation{Config: config, OnWrite: func(fake string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if writers.Insert(fake); err != nil {
			undeclared.Insert(fmt.Sprintf("the fake %s: %v", fake, err))
		}
	}}
	var runs []scenario.Run
	for _, s := range slices.Concat(load(t, "../../../fixtures", config), load(t, "../../../testdata/kubernetes", config)) {
		runs = append(runs, s.Runs()...)
	}
	for _, group := range cluster.Groups(simulation, runs) {
		opened, err := simulation.Open(t.Context(), cluster.NeedsOf(group))
		require.NoError(t, err)
		var playing errgroup.Group
		playing.SetLimit(opened.Parallelism())
		for _, each := range group {
			played := engine.New(each, int(numbers.Add(1)), opened, testconfig.Options(t, config))
			playing.Go(func() error {
				result := played.Play(t.Context())
				assert.Equal(t, statusInSimulation(each, config), result.Status, "%s: %s", result.Name, result.Reason)
				return nil
			})
		}
		require.NoError(t, errors.Join(playing.Wait(), opened.Close(t.Context())))
	}
	assert.Empty(t, sets.List(undeclared))
	for _, model := range config.Models() {
		// The fake of the controller manager only refuses what the other fakes leave out.
		assert.Equal(t, model.Name != "controller-manager", writers.Has(model.Name), "whether the fake %s has written", model.Name)
	}
}
