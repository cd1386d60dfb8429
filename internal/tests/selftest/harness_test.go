package selftest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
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

func newSetting() cluster.Setting {
	set := catalog.BuiltIn()
	p := set.DefaultProfile()
	p.RunsContainers, p.Timeouts.Step = false, profile.Duration(time.Minute)
	resolved, err := set.Resolve(p)
	if err != nil {
		panic(err)
	}
	return cluster.Setting{Run: fmt.Sprint("t", numbers.Add(1)), Profile: p, Components: resolved}
}

var simulation = sync.OnceValues(func() (cluster.Venue, error) {
	venue, err := cluster.Simulation{Setting: newSetting()}.Open(context.Background(), []string{"kueue"})
	if err == nil {
		atExit(func() { _ = venue.Close(context.Background()) })
	}
	return venue, err
})

func simulated(t testing.TB) cluster.Venue {
	venue, err := simulation()
	require.NoError(t, err)
	return venue
}

// standIn is a cluster as far as the suite can tell: a control plane whose controllers run by themselves.
type standIn struct {
	*cluster.Plane
	kubeconfig string
}

var serviceAccounts = &sim.Model{Name: "accounts", Watches: []kube.Kind{kube.Namespace}, Start: sim.Stateless(func(w *sim.World) {
	for _, namespace := range sim.List[corev1.Namespace](w) {
		if namespace.DeletionTimestamp == nil && sim.Get[corev1.ServiceAccount](w, namespace.Name, "default") == nil {
			_, _ = sim.Create(w, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default", Namespace: namespace.Name}})
		}
	}
})}

func startStandIn(t testing.TB) standIn {
	t.Helper()
	setting := newSetting()
	life, end := context.WithCancel(context.Background())
	plane, err := cluster.StartPlane(life, setting.Profile.Simulation.Kubernetes, true)
	t.Cleanup(func() {
		if end(); plane != nil {
			_ = plane.Stop()
		}
	})
	require.NoError(t, err)
	models := append([]*sim.Model{serviceAccounts}, setting.Components.Core...)
	world, err := sim.NewWorld(sim.Config{Client: plane.Client, Models: models})
	require.NoError(t, err)
	for _, model := range models {
		require.NoError(t, world.Start(life, model.Name, nil))
	}
	for _, name := range []string{"one", "two"} {
		require.NoError(t, world.AddNodes(life, name, []profile.NodeGroup{{}}))
		_, err := plane.Client.Merge(life, kube.NewObject(kube.Node, "", name+"-node-1"), map[string]any{"metadata": map[string]any{"labels": map[string]any{kube.RunLabel: nil}}})
		require.NoError(t, err)
	}
	require.NoError(t, world.Follow(life))
	return standIn{plane, filepath.Join(writeFiles(t, map[string]string{"kubeconfig": string(plane.Kubeconfig)}), "kubeconfig")}
}

func open(t *testing.T, existing cluster.Cluster) cluster.Venue {
	t.Helper()
	venue, err := existing.Open(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, venue.Close(context.WithoutCancel(t.Context()))) })
	return venue
}

// leftovers names all that bears a run's mark.
func (s standIn) leftovers(t *testing.T) (names []string) {
	t.Helper()
	for _, label := range []string{kube.RunLabel, "seatrial.test/changed-by"} {
		objects, err := s.Client.Inventory(context.WithoutCancel(t.Context()), "", label)
		require.NoError(t, err)
		for _, object := range objects {
			names = append(names, kube.Describe(object))
		}
	}
	return names
}

func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	return dir
}

func load(t testing.TB, dir string) []*scenario.Scenario {
	t.Helper()
	scenarios, err := scenario.LoadAll(scenario.Root{Dir: dir}, catalog.BuiltIn().Vocabulary())
	require.NoError(t, err)
	return scenarios
}

func newOptions(t testing.TB, setting existing.Setting) engine.Options {
	return engine.Options{RunID: setting.Run, Profile: setting.Profile, Components: setting.Components, Artifacts: t.TempDir()}
}

// prepare loads the text of one scenario, named "s".
func prepare(t testing.TB, text string, venue cluster.Venue, options engine.Options) *engine.Run {
	t.Helper()
	run := load(t, writeFiles(t, map[string]string{"s/scenario.yaml": text}))[0].Runs()[0]
	return engine.New(run, int(numbers.Add(1)), venue, options)
}
