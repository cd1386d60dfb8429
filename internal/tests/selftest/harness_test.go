package selftest

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var (
	cleanups sync.Map
	numbers  atomic.Int64
)

func atExit(cleanup func()) { cleanups.Store(&cleanup, nil) }

func TestMain(m *testing.M) {
	m.Run()
	for cleanup := range cleanups.Range {
		(*cleanup.(*func()))()
	}
}

func newConfig(t testing.TB) cluster.Config {
	config := testconfig.Default(t, nil)
	config.Profile.RunsContainers, config.Profile.Timeouts.Step = false, profile.Duration(time.Minute)
	return config
}

var simulation struct {
	sync.Once
	opened cluster.Cluster
	err    error
}

// simulated returns the simulation that all tests share.
func simulated(t testing.TB) cluster.Cluster {
	config := newConfig(t)
	simulation.Do(func() {
		simulation.opened, simulation.err = cluster.Simulation{Config: config}.Open(context.Background(), []string{"kueue"})
		if simulation.err == nil {
			atExit(func() { _ = simulation.opened.Close(context.Background()) })
		}
	})
	require.NoError(t, simulation.err)
	return simulation.opened
}

// standIn plays an existing cluster. It is a control plane on which the fakes of Kubernetes run in real time.
type standIn struct {
	*cluster.ControlPlane
	kubeconfig string
}

func startStandIn(t testing.TB) standIn {
	t.Helper()
	bin, err := cluster.Binaries(t.Context(), profile.Default().Simulation.Kubernetes)
	require.NoError(t, err)
	plane, err := cluster.StartControlPlane(t.Context(), bin, cluster.ControlPlaneOptions{})
	require.NoError(t, err)
	life, end := context.WithCancel(context.Background())
	t.Cleanup(func() {
		end()
		assert.NoError(t, plane.Stop())
	})
	models := fakekubernetes.Controllers
	loop, err := sim.NewLoop(sim.Config{Client: plane.Client, Models: models})
	require.NoError(t, err)
	for _, model := range models {
		require.NoError(t, loop.Start(life, model.Name, nil))
	}
	for _, name := range []string{"one", "two"} {
		require.NoError(t, loop.AddNodes(life, name, []profile.NodeGroup{{}}, nil))
		_, err := plane.Client.Merge(life, kube.NewObject(kube.Node, "", name+"-node-1"), map[string]any{"metadata": map[string]any{"labels": map[string]any{kube.RunLabel: nil}}})
		require.NoError(t, err)
	}
	// The fakes write events, and must see when a teardown deletes one.
	require.NoError(t, loop.Follow(life, append([]kube.Kind{kube.Event}, sim.CommonKinds...)))
	return standIn{plane, filepath.Join(testkit.WriteFiles(t, map[string]string{"kubeconfig": string(plane.Kubeconfig)}), "kubeconfig")}
}

func open(t *testing.T, existing cluster.Existing) cluster.Cluster {
	t.Helper()
	opened, err := existing.Open(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close(context.WithoutCancel(t.Context()))) })
	return opened
}

// waitForEmptyNamespaces gives Kubernetes time to remove the deleted namespaces, for which a run does not wait once they are empty.
func (s standIn) waitForEmptyNamespaces(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 30*time.Second)
	defer cancel()
	namespaces, err := s.Client.List(ctx, kube.Scope{Kind: kube.Namespace, Labels: kube.RunLabel})
	require.NoError(t, err)
	_ = s.Client.WaitUntilGone(ctx, slices.DeleteFunc(namespaces, func(o *kube.Object) bool { return o.GetDeletionTimestamp() == nil })...)
}

// leftovers names all objects that have a run's label.
func (s standIn) leftovers(t *testing.T) (names []string) {
	t.Helper()
	s.waitForEmptyNamespaces(t)
	for _, label := range []string{kube.RunLabel, "seatrial.test/changed-by"} {
		objects, err := s.Client.Inventory(context.WithoutCancel(t.Context()), "", label)
		require.NoError(t, err)
		for _, object := range objects {
			names = append(names, kube.Describe(object))
		}
	}
	return names
}

func load(t testing.TB, dir string, config cluster.Config) []*scenario.Scenario {
	t.Helper()
	scenarios, err := scenario.LoadAll(scenario.Root{Dir: dir}, config.Vocabulary())
	require.NoError(t, err)
	return scenarios
}

// prepare loads the text of one scenario, named "s".
func prepare(t testing.TB, text string, opened cluster.Cluster, options engine.Options) *engine.Run {
	t.Helper()
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": text})
	run := load(t, dir, cluster.Config{Components: options.Components, Hooks: options.Hooks})[0].Runs()[0]
	return engine.New(run, int(numbers.Add(1)), opened, options)
}
