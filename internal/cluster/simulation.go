package cluster

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/accounts"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Simulation runs scenarios on envtest, each with fakes and a clock of its own.
type Simulation struct {
	Config
	Seed uint64
	// OnWrite is passed on as sim.Config.OnWrite.
	OnWrite func(fake string, undeclared error)
}

// Clash is true only where two scenarios need CRDs that cannot be installed together.
func (s Simulation) Clash(a, b *scenario.Scenario) bool { return s.crdsClash(a, b) }

// Open starts a control plane.
func (s Simulation) Open(ctx context.Context, needs []string) (Cluster, error) {
	bin, err := Binaries(ctx, s.Profile.Simulation.Kubernetes)
	if err != nil {
		return nil, err
	}
	plane, err := StartControlPlane(ctx, bin, ControlPlaneOptions{NoWatches: true, Flags: withCloudPlugins(map[string]string{
		// Disable the watch cache, because nothing watches in the simulation and filling the cache takes time.
		"watch-cache": "false",
		// A fake gives each namespace its default ServiceAccount, so the ServiceAccount admission plugin can stay enabled.
		"disable-admission-plugins": "TaintNodesByCondition",
	}, s.Profile.Simulation)})
	if err != nil {
		return nil, err
	}
	return s.openOn(ctx, plane, needs, nil)
}

// openOn installs the components' fakes on a control plane that still has the CRDs of the earlier components. On error it stops the control plane.
func (s Simulation) openOn(ctx context.Context, plane *ControlPlane, needs []string, earlier []*component.Component) (_ Cluster, err error) {
	components := s.Components.Named(needs...)
	info := report.Cluster{Name: report.SimulationName, Simulated: true, VirtualClock: true, Components: s.describeFakes(components)}
	if info.Kubernetes, err = s.addFakes(ctx, plane, components, fakekubernetes.Controllers); err != nil {
		return nil, errors.Join(err, plane.Stop())
	}
	if err := accounts.FillShared(ctx, plane.Client); err != nil {
		return nil, errors.Join(err, plane.Stop())
	}
	installed := sets.New(slices.Concat(earlier, components)...).UnsortedList()
	return &worlds{Simulation: s, plane: plane, info: info, kinds: s.customKinds(components), installed: installed}, nil
}

// worlds is a control plane on which each scenario has its own sim.World, with separate fakes and a separate clock.
type worlds struct {
	Simulation
	plane *ControlPlane
	info  report.Cluster
	kinds []sim.CustomKind
	turns turns
	// installed are the components whose CRDs the control plane has.
	installed []*component.Component
}

func (w *worlds) Info() report.Cluster { return w.info }

// Clock returns nil, because the control plane runs on the wall clock. Each world has a clock of its own.
func (*worlds) Clock() *clock.Virtual { return nil }

func (w *worlds) Namespaced(kind kube.Kind) (bool, error) { return w.plane.Client.Namespaced(kind) }

// Parallelism returns twice the number of cores, because a scenario is idle while it waits for each write to the API server.
func (*worlds) Parallelism() int { return 2 * runtime.GOMAXPROCS(0) }

func (w *worlds) Access() ([]string, error) { return w.plane.accessAt(w.plane.Client.Config.Host) }

func (w *worlds) Close(context.Context) error { return w.plane.Stop() }

func (w *worlds) Enter(ctx context.Context, requirements engine.Requirements) (engine.Sandbox, error) {
	components := w.Components.Named(requirements.Needs...)
	if err := w.admitFakes(requirements, components, true); err != nil {
		return nil, err
	}
	loop, err := sim.NewLoop(sim.Config{
		Client: w.plane.Client, Run: w.Run, Namespace: requirements.Namespace, Models: slices.Concat(w.fakesOf(components), fakekubernetes.Controllers),
		Kinds: w.kinds, Faults: w.faultsNamed(requirements.Faults), Seed: w.Seed, Without: requirements.Without, Crash: requirements.Crash,
		OnChange: requirements.Observer.OnChange, OnWrite: w.OnWrite,
	})
	if err != nil {
		return nil, err
	}
	release, err := w.turns.take(ctx, requirements)
	if err != nil {
		return nil, err
	}
	unroute := w.plane.webhooks.Add(requirements.ID, loop.World)
	sandbox := &worldSandbox{
		Loop: loop, nodeChanges: &nodeChanges{client: loop.World.Client(), run: w.Run}, id: requirements.ID,
		leave: func() {
			unroute()
			release()
		},
	}
	// Import all namespaces, because a scenario may write to one that it did not create, and the fakes read that namespace's labels.
	err = loop.Import(ctx, kube.Scope{Kind: kube.Namespace})
	if err == nil {
		err = loop.AddNodes(ctx, requirements.ID, w.Profile.Simulation.Nodes, nil)
	}
	if err == nil {
		sandbox.controllers, err = w.startFakes(ctx, loop, components, fakekubernetes.Controllers)
	}
	if err != nil {
		sandbox.leave()
		return nil, err
	}
	return sandbox, nil
}

// CanRefit reports whether an open cluster can be changed to serve other components. Only a simulation can.
func CanRefit(target Target, opened Cluster, needs []string) bool {
	_, isSimulation := opened.(*worlds)
	local, isLocal := target.(Local)
	return isSimulation && (!isLocal || !local.serves(needs))
}

// Refit reuses the control plane of an idle simulation for other components, which is cheaper than starting a new one.
// The caller must not use or close opened afterwards, even if Refit fails.
func Refit(ctx context.Context, opened Cluster, needs []string) (Cluster, error) {
	old := opened.(*worlds)
	if err := old.clear(ctx, old.Components.Named(needs...)); err != nil {
		return nil, errors.Join(err, old.plane.Stop())
	}
	return old.openOn(ctx, old.plane, needs, old.installed)
}

// clear removes the fakes' webhooks, and the CRDs that clash with those of the next components.
func (w *worlds) clear(ctx context.Context, next []*component.Component) (err error) {
	ctx, cancel := context.WithTimeout(ctx, w.Profile.Timeouts.Install.Time())
	defer cancel()
	clashing := lists.Filter(w.installed, func(c *component.Component) bool { return slices.ContainsFunc(next, c.Clashes) })
	w.installed = slices.DeleteFunc(w.installed, func(c *component.Component) bool { return slices.Contains(clashing, c) })
	crds, err := crdsOf(w.fakesOf(clashing)...)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := removeCRD(ctx, w.plane.Client, crd); err != nil {
			return err
		}
	}
	if err := w.plane.webhooks.Unregister(ctx, w.plane.Client); err != nil {
		return err
	}
	w.plane.webhooks = &sim.Webhooks{}
	// Create a new client, because the old one has cached the kinds that were removed.
	w.plane.Client, err = kube.New(w.plane.Client.Config)
	return err
}

// removeCRD deletes a CRD. It first removes the finalizers from the CRD's objects, because the fakes that would remove them have stopped.
func removeCRD(ctx context.Context, client *kube.Client, crd *kube.Object) error {
	objects, err := client.List(ctx, kube.Scope{Kind: kube.KindsOf(crd)[0]})
	if err != nil {
		return err
	}
	for _, object := range objects {
		if len(object.GetFinalizers()) == 0 {
			continue
		}
		if _, err := client.Merge(ctx, object, map[string]any{"metadata": map[string]any{"finalizers": nil}}); err != nil {
			return err
		}
	}
	return client.Remove(ctx, crd)
}
