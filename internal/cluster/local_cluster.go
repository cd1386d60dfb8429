package cluster

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// LocalCluster is a running local cluster.
type LocalCluster struct {
	*shared
	*ControlPlane
	// InstallTime is how long it took from the empty control plane to ready components.
	InstallTime time.Duration
	target      Local
	// stack holds the real components, and fakes holds the components that run as fakes.
	stack []*installation
	fakes []*component.Component
	// unavailable says why --real=all left a component out.
	unavailable map[string]error
	// core holds the fakes of Kubernetes itself. If kubernetesDir is empty, they include the controller manager and the scheduler.
	core          []*sim.Model
	kubernetesDir string
	host          *driver.Host
}

// prepare does the slow work that needs no cluster: it builds the programs and reads the manifests.
func (c *LocalCluster) prepare(ctx context.Context, components []*component.Component) error {
	c.unavailable = map[string]error{}
	for _, each := range components {
		if !c.target.isReal(each) {
			if c.target.Fakes[each.Name] != nil {
				c.fakes = append(c.fakes, each)
			}
			continue
		}
		local := localRunOn(c.target, each, components)
		if err := checkIsolation(each, local.Unchanged); err != nil {
			if slices.Contains(c.target.Real, each.Name) {
				return fmt.Errorf("--real=%s: %w", each.Name, err)
			}
			c.unavailable[each.Name] = err
			continue
		}
		if err := each.CheckInstallOverrides(components, local); err != nil {
			return err
		}
		if err := build.Release(ctx, each, each.Profile.Release); err != nil {
			return err
		}
		m := &installation{component: each, options: install.Options{Profile: c.target.Profile, Neighbors: components, Local: true, Kubernetes: c.target.Profile.Simulation.Kubernetes}}
		if err := m.load(ctx); err != nil {
			return err
		}
		c.stack = append(c.stack, m)
	}
	c.target.Fakes = maps.Clone(c.target.Fakes)
	for _, fake := range c.fakes {
		for _, m := range c.stack {
			if other := c.target.Fakes[fake.Name].WhenReal[m.component.Name]; other != nil {
				c.target.Fakes[fake.Name] = other
			}
		}
	}
	return nil
}

func checkIsolation(c *component.Component, unchanged bool) error {
	if len(c.Jobs) == 0 && !slices.ContainsFunc(c.Controllers, func(controller component.Controller) bool { return controller.LocalUnless(unchanged) == nil }) {
		return nil
	}
	if err := isolate.Check(); err != nil {
		return fmt.Errorf("a controller without `local` in its component.yaml runs in namespaces of its own, and %w", err)
	}
	return nil
}

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

// egressSocket is relative to the workspace, which is the API server's working directory.
const egressSocket = "egress.sock"

func (c *LocalCluster) startControlPlane(ctx context.Context, target Local, components []*component.Component) error {
	version := target.Profile.Simulation.Kubernetes
	bin, err := Binaries(ctx, version)
	if err != nil {
		return err
	}
	if c.kubernetesDir, err = controllerBinaries(ctx, bin, version); err != nil {
		progress.Say("fakes stand in for the controller manager and the scheduler: %v", err)
		c.kubernetesDir, c.core = "", fakekubernetes.StandIns
	}
	options := ControlPlaneOptions{
		Flags: withCloudPlugins(map[string]string{
			// The egress selector sends the API server's webhook calls through the driver's proxy.
			"egress-selector-config-file": "egress.yaml",
			// WatchList is off, because an old etcd cannot serve it.
			"feature-gates": "WatchList=false",
			// Compact often, because old versions of objects add to etcd's memory use.
			"etcd-compaction-interval": "1m",
		}, target.Profile.Simulation),
		Files: map[string][]byte{"egress.yaml": fmt.Appendf(nil, egressConfig, egressSocket)}, BusyTimeout: target.Profile.Timeouts.Busy.Time(),
	}
	if c.kubernetesDir != "" {
		options.Flags["disable-admission-plugins"] = "TaintNodesByCondition"
	}
	if options.VirtualClock, err = target.chooseClock(kubernetesPrograms(bin, c.kubernetesDir), components); err != nil {
		return err
	}
	if options.VirtualClock && target.WritesInBulk {
		// The watch cache keeps each change for 75 seconds of the cluster's time, so it would keep them all and exceed its memory limit.
		options.Flags["watch-cache"] = "false"
	}
	if target.Lean {
		maps.Copy(options.Flags, leanServerFlags)
	} else if err := enableAggregation(options); err != nil {
		return err
	}
	c.ControlPlane, err = StartControlPlane(ctx, bin, options)
	return err
}

// enableAggregation gives the API server the certificate with which it tells the server of an APIService who the user is.
func enableAggregation(options ControlPlaneOptions) error {
	certificate, key, err := kube.SelfSigned()
	options.Files["proxy.crt"], options.Files["proxy.key"] = certificate, key
	maps.Copy(options.Flags, map[string]string{
		"proxy-client-cert-file": "proxy.crt", "proxy-client-key-file": "proxy.key", "requestheader-client-ca-file": "proxy.crt",
		"requestheader-username-headers": "X-Remote-User", "requestheader-group-headers": "X-Remote-Group", "requestheader-extra-headers-prefix": "X-Remote-Extra-",
	})
	return err
}

// share sets up c.shared, so that scenarios can run on the control plane.
func (c *LocalCluster) share() {
	c.shared = newShared(c.target.Config, c.Client, report.Cluster{Name: "local cluster", Simulated: true, RunsContainers: c.target.RunPods, VirtualClock: c.clock != nil})
	c.virtual = c.clock
	c.shared.admit, c.fakeKubernetes = c.admit, c.kubernetesDir == ""
	c.coreFakes = c.core
	c.access = sync.OnceValues(c.openAccess)
	c.closers = append(c.closers, func(context.Context) error { return c.Stop() })
}

// populate starts the cluster in phases. CRDs are installed before the controller manager starts, because it would notice later ones only after 30 s.
func (c *LocalCluster) populate(ctx context.Context) error {
	ctx = c.clock.Attach(ctx)
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	c.closers = append(c.closers, c.checkAllRaces, func(context.Context) error {
		end()
		return nil
	})
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ctx, cancel := clock.WithTimeout(ctx, c.config.Profile.Timeouts.Install.Time())
	defer cancel()

	if c.target.Lean {
		go limitLogs(life, c.workspace.Dir, 64<<20)
	}
	if err := c.installCRDs(ctx); err != nil {
		return err
	}
	if !c.fakeKubernetes {
		err := c.startKubernetes(ctx, c.kubernetesDir, c.config.Profile.Simulation.NodeCount(), c.target.Lean, func(err error) {
			fail(err)
			c.abortAll(err)
		})
		if err != nil {
			return err
		}
	}
	if err := c.startFakes(ctx, life); err != nil {
		return err
	}
	if err := c.startHost(life, fail); err != nil {
		return err
	}
	if c.target.RunPods {
		if err := c.startPods(ctx, life); err != nil {
			return err
		}
	}
	if err := c.installStack(ctx, life); err != nil {
		return err
	}
	c.describe(ctx)
	if err := c.announce(ctx); err != nil {
		return err
	}
	c.closers = append(c.closers, c.keepCoverage, c.shutDownInstrumented)
	return nil
}

// installCRDs installs the CRDs of all components. If a real component's manifests lack an API group, its fake's CRDs are used for that group.
func (c *LocalCluster) installCRDs(ctx context.Context) (err error) {
	defer progress.Waitingf("installing the CRDs")()
	var crds []*kube.Object
	for _, m := range c.stack {
		crds = append(crds, crdsAmong(m.current)...)
		standIns, err := crdsOf(c.config.fakesOf([]*component.Component{m.component})...)
		if err != nil {
			return err
		}
		crds = append(crds, slices.DeleteFunc(standIns, func(standIn *kube.Object) bool {
			group := kube.Field[string](standIn, "spec", "group")
			return slices.ContainsFunc(crds, func(crd *kube.Object) bool { return kube.Field[string](crd, "spec", "group") == group })
		})...)
	}
	if err := install.Apply(ctx, c.Client, "", crds); err != nil {
		return err
	}
	c.info.Kubernetes, err = c.config.addFakes(ctx, c.ControlPlane, c.fakes, c.core)
	return err
}

// startFakes starts one simulation on the cluster's clock, which runs the nodes and each component that remains a fake.
func (c *LocalCluster) startFakes(ctx, life context.Context) error {
	// Leave out components that are not installed, because two of them may define different versions of one kind, as MCAD and AppWrapper do.
	present := slices.Concat(c.fakes, lists.Map(c.stack, func(m *installation) *component.Component { return m.component }))
	loop, err := sim.NewLoop(sim.Config{
		Client: c.Client, Run: c.config.Run, Models: slices.Concat(c.config.fakesOf(c.fakes), c.core), Kinds: c.config.customKinds(present),
		Faults: c.config.faultsNamed(c.target.Faults), Seed: c.target.Seed, Clock: c.clock,
		OnFailure: c.refuse,
	})
	if err != nil {
		return err
	}
	c.webhooks.Add("", loop.World)
	c.logs = func() map[string][]byte {
		logs := fakesLog(loop)
		for _, name := range []string{controllerManager + ".log", kubeScheduler + ".log"} {
			logs[name] = process.Tail(filepath.Join(c.workspace.Dir, name), 1<<20)
		}
		return logs
	}
	controllers, err := c.config.startFakes(ctx, loop, c.fakes, c.core)
	if err != nil {
		return err
	}
	for name, controller := range controllers {
		c.controllers[name] = controller
	}
	if err := loop.AddNodes(ctx, c.config.Run, c.config.Profile.Simulation.Nodes, func(hostname string) bool { return hostname != driver.NodeName }); err != nil {
		return err
	}
	return loop.Follow(life, c.kindsForFakes())
}

// kindsForFakes returns the kinds to watch besides those that the fakes name. The fakes of the nodes need none.
func (c *LocalCluster) kindsForFakes() []kube.Kind {
	if len(c.fakes) == 0 && !c.fakeKubernetes {
		return nil
	}
	kinds := slices.Concat(sim.CommonKinds, lists.Map(c.config.customKinds(c.fakes), func(custom sim.CustomKind) kube.Kind { return custom.Kind }))
	for _, m := range c.stack {
		kinds = slices.Concat(kinds, m.component.FakeKinds, lists.Map(m.component.APIs, component.API.GroupVersionKind))
	}
	return kinds
}

// startHost adds the node that runs the controllers' pods. It calls failInstall if a controller keeps exiting during the installation.
func (c *LocalCluster) startHost(life context.Context, failInstall func(error)) error {
	// Some controllers exit once on purpose, after they have made their certificate.
	const maxExits = 3
	if len(c.stack) == 0 && !c.target.RunPods {
		return nil
	}
	var mu sync.Mutex
	exits := map[string]int{}
	c.host = &driver.Host{
		Client: c.Client, Workspace: c.workspace, Clock: c.clock, Profile: c.config.Profile, Hooks: c.config.Hooks,
		Components: lists.Map(c.stack, func(m *installation) *component.Component { return m.component }),
		Tapped:     c.target.Tapped, RunsPods: c.target.RunPods, OnRefusal: c.refuse,
		OnExit: func(exit *hook.ExitError) {
			c.onExit(exit)
			mu.Lock()
			defer mu.Unlock()
			exits[exit.Name]++
			if exits[exit.Name] == maxExits {
				failInstall(exit)
			}
		},
	}
	if c.target.Lean {
		c.host.Env = append(goTuning("800MiB"), collectOnlyAtLimit)
	}
	c.intercept, c.podLog = c.host.Intercept, c.host.PodLog
	none := resource.MustParse("0")
	node := sim.NewNode(driver.NodeName, profile.NodeGroup{
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: none, corev1.ResourceMemory: none}, Cordoned: true,
		Taints: []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}},
	})
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: driver.NodeAddress.String()}}
	if _, err := c.Client.CoreV1().Nodes().Create(life, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	return c.host.Start(life, filepath.Join(c.workspace.Dir, egressSocket))
}

// describe records the running components and their versions for the report.
func (c *LocalCluster) describe(ctx context.Context) {
	for _, name := range []string{controllerManager, kubeScheduler} {
		described := report.Component{Name: name, Version: c.info.Kubernetes}
		if c.fakeKubernetes {
			described.Version, described.Fake = "modelled on "+sim.KubernetesRelease, true
		}
		c.info.Components = append(c.info.Components, described)
	}
	for _, m := range c.stack {
		release := m.component.Profile.Release
		described := report.Component{Name: m.component.Name, Version: release.Version, Settings: m.settings()}
		switch {
		case release.Binary != "":
			described.Version = "the program " + release.Binary
		case release.Source != "":
			described.Version = "built from " + release.Source
		}
		if missing := m.component.MissingManifests(release); len(missing) > 0 {
			progress.Say("there is no %s, so %s is installed with the manifests that its component.yaml names", strings.Join(missing, " or "), m.component.Name)
			described.Version += ", which lacks manifests"
		}
		for _, operand := range m.operands() {
			if _, err := c.Client.Get(ctx, kube.Deployment, operand.Namespace, operand.Deployment); apierrors.IsNotFound(err) {
				described.Version += ", at first without the Deployment " + operand.Deployment
			}
		}
		c.info.Components = append(c.info.Components, described)
	}
	c.info.Components = append(c.info.Components, c.config.describeFakes(c.fakes)...)
	for _, fake := range c.fakes {
		progress.Say("%s stays a fake", fake.Name)
	}
}
