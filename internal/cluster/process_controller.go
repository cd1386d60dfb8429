package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// processController starts and stops a real controller's process.
type processController struct {
	setting Setting
	plane   *Plane
	venue   *shared
	host    *driver.Host
	pod     corev1.PodTemplateSpec

	restoring sync.Mutex
	mu        sync.Mutex
	running   *process.Process
	// asFound is set while the running process has the default settings.
	asFound bool
}

// installProcess applies a component's manifests without its Deployments. Where the profile
// names no source, the real controller runs against the fake's CRDs.
func installProcess(ctx context.Context, setting Setting, plane *Plane, venue *shared, c *component.Component) (*processController, error) {
	h, err := driver.New(ctx, c, setting.Profile, plane.workspace)
	if err != nil {
		return nil, err
	}
	defer progress.Waitingf("installing the CRDs and webhooks of %s", c.Name)()
	controller := &processController{setting: setting, plane: plane, venue: venue, host: h}
	controller.pod.Spec.Containers = []corev1.Container{{}}
	if i := install.DeploymentIn(h.Objects, c); i >= 0 {
		deployment, err := kube.Typed[appsv1.Deployment](h.Objects[i])
		if err != nil {
			return nil, err
		}
		controller.pod = deployment.Spec.Template
	}
	objects := slices.DeleteFunc(h.Objects, func(o *kube.Object) bool { return o.GroupVersionKind() == kube.Deployment })
	if c.Profile.Install.IsEmpty() {
		crds, err := crdsOf(c.Model)
		if err != nil {
			return nil, err
		}
		objects = append(objects, crds...)
	}
	return controller, install.Apply(ctx, plane.Client, c.Profile.Namespace, objects)
}

func (p *processController) Start(ctx context.Context, settings map[string]any) error {
	c := p.host.Component
	name, _ := settings[component.ReleaseSetting].(string)
	release, err := c.Profile.ReleaseNamed(name)
	if err != nil {
		return err
	}
	binary, err := driver.Binary(ctx, c, release)
	if err != nil {
		return err
	}
	pod := p.pod.DeepCopy()
	if c.Configure != nil {
		c.Configure(install.MainContainer(pod), profile.Merge(c.Settings, settings))
	}
	started, err := p.host.Start(ctx, p.plane.Client, binary, pod, p.plane.Kubeconfig, false)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running, p.asFound = started, len(settings) == 0
	go p.mourn(started)
	return nil
}

// mourn fails the scenarios that need a process which nobody stopped.
func (p *processController) mourn(started *process.Process) {
	<-started.Done
	p.mu.Lock()
	died := p.running == started
	p.asFound = p.asFound && !died
	p.mu.Unlock()
	if name := p.host.Component.Name; died {
		p.venue.abort(&sim.ExitError{Name: name, Reason: started.Exit()}, func(d engine.Demand) bool { return slices.Contains(d.Needs, name) })
	}
}

func (p *processController) AwaitStart(ctx context.Context) error {
	p.mu.Lock()
	started := p.running
	p.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-started.Done:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := install.AwaitWorks(ctx, p.plane.Client, p.host.Component, p.setting.Profile, p.setting.Run)
	select {
	case <-started.Done:
		return &sim.ExitError{Name: p.host.Component.Name, Reason: started.Exit()}
	default:
	}
	if err != nil {
		err = fmt.Errorf("%w; %s", err, started.LogEnd())
	}
	return err
}

func (p *processController) Stop(context.Context, bool) error {
	p.mu.Lock()
	running := p.running
	p.running, p.asFound = nil, false
	p.mu.Unlock()
	if running != nil {
		running.Stop(0)
	}
	return nil
}

func (*processController) AwaitStop(context.Context) error { return nil }

func (p *processController) Restore(ctx context.Context) error {
	// After a death, each scenario that it failed asks for this.
	p.restoring.Lock()
	defer p.restoring.Unlock()
	c := p.host.Component
	p.mu.Lock()
	fine := p.asFound && !c.Ledger
	p.mu.Unlock()
	defer progress.Waitingf("waiting until %s works", c.Name)()
	ctx, cancel := context.WithTimeout(ctx, p.setting.Profile.Timeouts.Start.Time())
	defer cancel()
	var err error
	if !fine {
		_ = p.Stop(ctx, true)
		err = p.Start(ctx, nil)
	}
	if err == nil {
		err = p.AwaitStart(ctx)
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", c.Name, err)
	}
	return nil
}
