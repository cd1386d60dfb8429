package cluster

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const kindPrefix = "seatrial-"

// Engine is the interface for all operations that use Docker.
type Engine interface {
	List() ([]string, error)
	Inspect(images []string) (Machine, error)
	Create(name, kubeconfig string, settings profile.Kind, timeout time.Duration) error
	Load(name string, images []string) error
	Delete(name, kubeconfig string) error
}

// Kind is the target that creates a separate KinD cluster for each group of scenarios.
type Kind struct {
	Config
	Engine Engine
	// LargestRoom holds the pod requests of the selected scenario that needs the most memory.
	LargestRoom []capacity.Amounts
	// Keep, if set, reports whether a cluster should be kept after the run.
	Keep func() bool
}

// Clash reports whether two scenarios need conflicting CRDs, or one needs a component that the other requires to be absent.
func (k Kind) Clash(a, b *scenario.Scenario) bool { return k.installsClash(a, b) }

// Open creates a cluster and installs the components. If the profile has no manifests for a component, it is left out and its
// scenarios are skipped. If a component's manifests cannot be read or installed, only the scenarios that need it fail.
func (k Kind) Open(ctx context.Context, needs []string) (Cluster, error) {
	if err := k.checkMachine(); err != nil {
		return nil, err
	}
	settings, kubernetes, err := k.settings()
	if err != nil {
		return nil, err
	}
	k.Profile.Kind = settings
	broken := brokenComponents{}
	stack, err := k.render(ctx, k.Components.Named(needs...), kubernetes, broken)
	if err != nil {
		return nil, err
	}
	held, err := lockCluster(kindPrefix + k.Run + "-" + rand.String(3))
	if err != nil {
		return nil, err
	}
	remove := func(context.Context) error {
		if k.Keep == nil || !k.Keep() {
			return k.remove(held)
		}
		progress.Say("kept the KinD cluster %s; its kubeconfig is %s, and this deletes it: %s", held.name, held.kubeconfig(), k.SweepCommand)
		return held.lock.Close()
	}
	cluster, err := k.start(ctx, held, stack, broken)
	if err != nil {
		return nil, errors.Join(err, remove(ctx))
	}
	cluster.closers = append([]func(context.Context) error{remove}, cluster.closers...)
	return cluster, nil
}

// brokenComponents has the error of each component that could not be read or installed, by its name.
type brokenComponents map[string]error

// continueWithout records a broken component. It returns an error if the run was interrupted, or if the profile requires the component.
func (k Kind) continueWithout(ctx context.Context, broken brokenComponents, name string, err error) error {
	if ctx.Err() != nil || slices.Contains(k.Profile.Require, name) {
		return err
	}
	progress.Say("continuing without %s, so the scenarios that need it will fail: %v", name, err)
	broken[name] = err
	return nil
}

func (k Kind) render(ctx context.Context, components []*component.Component, kubernetes string, broken brokenComponents) (stack []*installation, _ error) {
	for _, c := range components {
		m := &installation{component: c, options: install.Options{Profile: k.Profile, Neighbors: components, Kubernetes: kubernetes}}
		err := install.ErrNoDeployment
		if !c.Profile.Install.IsEmpty() && (!c.CostsMoney || c.Profile.OptIn) {
			err = m.load(ctx)
		}
		if err == nil {
			stack = append(stack, m)
		} else if errors.Is(err, install.ErrNoDeployment) {
			progress.Say("not installing %s: the profile needs components.%[1]s.install, and optIn if it costs money", c.Name)
		} else if err := k.continueWithout(ctx, broken, c.Name, err); err != nil {
			return nil, err
		}
	}
	return stack, nil
}

func (k Kind) create(ctx context.Context, held *clusterLock) error {
	progress.Say("creating the KinD cluster %s; its kubeconfig is %s", held.name, held.kubeconfig())
	defer progress.Waitingf("creating the KinD cluster and loading %d images", len(k.Profile.Kind.LoadImages))()
	if err := k.Engine.Create(held.name, held.kubeconfig(), k.Profile.Kind, k.Profile.Timeouts.Install.Time()); err != nil {
		return err
	}
	if ctx.Err() != nil || len(k.Profile.Kind.LoadImages) == 0 {
		return context.Cause(ctx)
	}
	return k.Engine.Load(held.name, k.Profile.Kind.LoadImages)
}

// start creates the cluster, and installs one component after the other.
func (k Kind) start(ctx context.Context, held *clusterLock, stack []*installation, broken brokenComponents) (*shared, error) {
	if err := k.create(ctx, held); err != nil {
		return nil, err
	}
	existing := Existing{Config: k.Config, Kubeconfig: held.kubeconfig(), AllowDisruptive: true}
	client, info, err := existing.Connect()
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, k.Profile.Timeouts.Install.Time())
	defer cancel()
	if err := install.WaitForDNS(waiting, client); err != nil {
		return nil, err
	}
	if err := install.Apply(waiting, client, "", k.CRDs); err != nil {
		return nil, err
	}
	// The profile's required components apply to the whole run, but this cluster has only the components of one group of scenarios.
	existing.Profile.Require = nil
	var installed []*installation
	for _, m := range stack {
		if err := k.install(ctx, client, m); err != nil {
			if err := k.continueWithout(ctx, broken, m.component.Name, err); err != nil {
				return nil, err
			}
			if err := k.uninstall(ctx, client, m); err != nil {
				return nil, errors.Join(broken[m.component.Name], err)
			}
			continue
		}
		installed = append(installed, m)
		existing.Profile.Require = append(existing.Profile.Require, m.component.Name)
	}
	cluster, err := existing.open(ctx, client, info, installed)
	if err != nil {
		return nil, err
	}
	admit := cluster.admit
	cluster.admit = func(ctx context.Context, requirements engine.Requirements) error {
		for _, name := range requirements.Needs {
			if err := broken[name]; err != nil {
				return err
			}
		}
		return admit(ctx, requirements)
	}
	return cluster, nil
}

// uninstall removes the parts of a broken component that could disturb the others: its controllers, and the webhooks and APIs
// that nothing serves. A conversion webhook stays, because it affects only the component's own kinds.
func (k Kind) uninstall(ctx context.Context, client *kube.Client, m *installation) error {
	ctx, cancel := context.WithTimeout(ctx, k.Profile.Timeouts.Install.Time())
	defer cancel()
	var objects []*kube.Object
	for _, object := range m.current {
		switch kind := object.GroupVersionKind(); kind.Kind {
		case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService":
			objects = append(objects, kube.NewObject(kind, "", object.GetName()))
		case "Deployment":
			objects = append(objects, kube.NewObject(kind, cmp.Or(object.GetNamespace(), m.component.Profile.Namespace), object.GetName()))
		}
	}
	return client.Remove(ctx, objects...)
}

func (k Kind) remove(held *clusterLock) error {
	defer progress.Waitingf("deleting the KinD cluster %s", held.name)()
	if err := k.Engine.Delete(held.name, held.kubeconfig()); err != nil {
		return errors.Join(err, held.lock.Close())
	}
	return errors.Join(os.RemoveAll(held.dir), held.lock.Close())
}

// Sweep deletes the clusters that this user's dead runs created.
func (k Kind) Sweep(say func(string)) error {
	names, err := k.Engine.List()
	if err != nil {
		return needsDocker(err)
	}
	for _, name := range names {
		dir, pathErr := cache.Path(name)
		if _, statErr := os.Stat(dir); pathErr != nil || statErr != nil || !strings.HasPrefix(name, kindPrefix) {
			continue
		}
		if held, lockErr := lockCluster(name); lockErr == nil {
			say("KinD cluster " + name)
			if k.DryRun {
				err = errors.Join(err, held.lock.Close())
				continue
			}
			err = errors.Join(err, k.remove(held))
		}
	}
	return err
}

// clusterLock is a file lock. The operating system releases it when the owning process dies, so a sweep can tell that the run is dead.
type clusterLock struct {
	name, dir string
	lock      *flock.Flock
}

func lockCluster(name string) (*clusterLock, error) {
	dir, err := cache.Path(name)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	held := &clusterLock{name, dir, flock.New(filepath.Join(dir, "lock"))}
	if locked, err := held.lock.TryLock(); !locked {
		return nil, errors.Join(errors.New("a live run has the cluster "+name), err)
	}
	return held, nil
}

func (c *clusterLock) kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }
