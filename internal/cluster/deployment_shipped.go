package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// The local cluster saves time with two departures from what a component ships: it applies each controller's local, and it leaves out the APIServices.
// A scenario that needs what these take away runs alone, and gets the component as it is shipped.

// shipped is what a scenario needs of a component beyond its usual local installation.
type shipped struct {
	// unchanged is set if the controllers must run without their optional local.
	unchanged   bool
	apiServices []*kube.Object
}

// neededBy returns what a scenario needs of the component, or nil if the usual installation will do.
func (d *deploymentController) neededBy(requirements engine.Requirements) *shipped {
	if d.host == nil {
		return nil
	}
	c := d.component
	needed := &shipped{apiServices: lists.Filter(d.installation.apiServices, func(service *kube.Object) bool {
		group := kube.Field[string](service, "spec", "group")
		return slices.ContainsFunc(requirements.Reads, func(read kube.Scope) bool { return read.Kind.Group == group })
	})}
	if c.HasOptionalLocal() && !d.local.Unchanged {
		needed.unchanged = len(needed.apiServices) > 0 || slices.Contains(requirements.Elections, c.Name) ||
			slices.ContainsFunc(requirements.Reads, d.showsMetricsOrElection) || slices.ContainsFunc(requirements.Changes, d.selectsController) ||
			slices.ContainsFunc(requirements.StepSettings, func(given engine.StepSettings) bool {
				return given.Step.Component == c.Name && c.MustRunUnchanged(given.Settings, d.local)
			})
	}
	if !needed.unchanged && len(needed.apiServices) == 0 {
		return nil
	}
	return needed
}

func (d *deploymentController) showsMetricsOrElection(read kube.Scope) bool {
	name, _, _ := strings.Cut(read.Namespace, "/")
	return read.Kind == scenario.Metric && name == d.component.Name ||
		read.Kind == kube.Lease && slices.ContainsFunc(d.component.Controllers, func(c component.Controller) bool { return c.Namespace == read.Namespace })
}

// selectsController reports whether a change may reach a controller's Deployment. It could then add a replica, which needs leader election.
func (d *deploymentController) selectsController(change kube.Scope) bool {
	return change.Kind == kube.Deployment && slices.ContainsFunc(d.component.Controllers, func(c component.Controller) bool {
		return c.Namespace == change.Namespace && cmp.Or(change.Name, c.Deployment) == c.Deployment
	})
}

// localRun returns nil unless the component runs on the local cluster.
func (d *deploymentController) localRun() *component.LocalRun {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shipped == nil || !d.shipped.unchanged {
		return d.local
	}
	unchanged := *d.local
	unchanged.Unchanged = true
	return &unchanged
}

// beginShipped makes the component run as a scenario needs it, until Restore is called.
func (d *deploymentController) beginShipped(ctx context.Context, needed *shipped) error {
	ctx, cancel := clock.WithTimeout(ctx, d.config.Profile.Timeouts.Start.Time())
	defer cancel()
	defer progress.Waitingf("starting %s as it is shipped", d.component.Name)()
	d.mu.Lock()
	d.shipped = needed
	d.mu.Unlock()
	if needed.unchanged {
		d.host.SetMode(d.component.Name, func(mode *driver.Mode) { mode.Unchanged = true })
		for _, phase := range []func() error{
			func() error { return d.Stop(ctx, "", false) },
			func() error { return d.WaitForStop(ctx, "") },
			func() error { return d.Start(ctx, "", nil) },
			func() error { return d.WaitForStart(ctx, "") },
		} {
			if err := phase(); err != nil {
				return err
			}
		}
	}
	return installAPIServices(ctx, d.client, needed.apiServices)
}

// endShipped undoes beginShipped, and reports whether the controllers must restart.
func (d *deploymentController) endShipped(ctx context.Context) (restart bool, _ error) {
	d.mu.Lock()
	was := d.shipped
	d.shipped = nil
	d.mu.Unlock()
	if was == nil {
		return false, nil
	}
	d.host.SetMode(d.component.Name, func(mode *driver.Mode) { mode.Unchanged = d.local.Unchanged })
	return was.unchanged, d.client.Remove(ctx, was.apiServices...)
}

// installAPIServices applies APIServices, and waits until their servers answer.
func installAPIServices(ctx context.Context, client *kube.Client, services []*kube.Object) error {
	if err := install.Apply(ctx, client, "", services); err != nil {
		return err
	}
	for _, service := range services {
		err := client.WaitFor(ctx, kube.ScopeOf(service), func(found []*kube.Object) (string, error) {
			switch {
			case len(found) == 0:
				return "", fmt.Errorf("%s is gone", kube.Describe(service))
			case !kube.IsTrue(found[0], "Available"):
				return fmt.Sprintf("%s is not available: %s", kube.Describe(service), kube.ConditionOf(found[0], "Available").Message), nil
			}
			return "", nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// neededShipped returns what a scenario needs of each component beyond its usual installation. It returns a hook.Skip if the machine cannot provide that.
func (c *shared) neededShipped(requirements engine.Requirements) (map[*deploymentController]*shipped, error) {
	all := map[*deploymentController]*shipped{}
	for _, name := range requirements.Needs {
		controller, isReal := c.controllers[name].(*deploymentController)
		if !isReal {
			continue
		}
		needed := controller.neededBy(requirements)
		if needed == nil {
			continue
		}
		if all[controller] = needed; needed.unchanged && isolate.Check() != nil {
			return nil, hook.Skipf("needs %s to run unchanged, in namespaces of its own, and %v; %s", name, isolate.Check(), hook.Advice("", true))
		}
	}
	return all, nil
}
