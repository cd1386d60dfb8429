package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// deploymentController restarts a component by scaling its Deployments to zero and back. A rolling
// restart would run two controllers at once, and not all of them elect a leader.
type deploymentController struct {
	config    Config
	client    *kube.Client
	component *component.Component
	// installation is nil unless the run has installed the component.
	installation *installation
	// host is nil unless the component's programs are processes of this run.
	host *driver.Host
	// logs returns what the component has logged since a time, by file name. It may be nil.
	logs func(ctx context.Context, since time.Time) map[string][]byte
	// unreadLogs, which may be nil, returns at least those parts of the logs that may hold a new race report.
	unreadLogs func(ctx context.Context) map[string][]byte
	races      races
	// pods is nil unless the logs come from the API server.
	pods *podLogReader
	// local is nil unless the component runs on the local cluster.
	local *component.LocalRun

	// mu guards the fields below, which record what the current scenario has done.
	mu sync.Mutex
	// release is the one that it has applied, and copies are the ConfigMaps that hold its settings.
	release string
	copies  []*kube.Object
	// edits has its own changes to each controller's Deployment, as strategic merge patches. They outlast a restart.
	edits map[int][][]byte
	// borrowed has the records of the component's other objects that it has changed.
	borrowed []*undo.Record
	// stopped has the controllers that it has stopped, by their index.
	stopped map[int]*stoppedController
	// shipped is nil unless the scenario has the component run as it is shipped.
	shipped *shipped
}

func deploymentOf(controller component.Controller) *kube.Object {
	return kube.NewObject(kube.Deployment, controller.Namespace, controller.Deployment)
}

// each calls work for the Deployment of one controller, or for all if only is empty. It passes the Deployment as it was before this run changed it.
func (d *deploymentController) each(ctx context.Context, only string, work func(index int, original *appsv1.Deployment) error) error {
	return d.eachOf(ctx, d.component.ControllersNamed(only), only == "", work)
}

// eachOf is like each, for the controllers with some indexes. With skipMissing, it skips an operand whose Deployment does not exist.
func (d *deploymentController) eachOf(ctx context.Context, indexes []int, skipMissing bool, work func(index int, original *appsv1.Deployment) error) error {
	for _, index := range indexes {
		object, err := d.read(ctx, index)
		if apierrors.IsNotFound(err) && skipMissing && d.installation.isOperand(index) {
			continue
		}
		if err != nil {
			return err
		}
		if object, err = undo.Original(object); err != nil {
			return err
		}
		original, err := kube.Typed[appsv1.Deployment](object)
		if err != nil {
			return err
		}
		if err := work(index, original); err != nil {
			return err
		}
	}
	return nil
}

func (d *deploymentController) read(ctx context.Context, index int) (*kube.Object, error) {
	controller := d.component.Controllers[index]
	object, err := d.client.Get(ctx, kube.Deployment, controller.Namespace, controller.Deployment)
	if err != nil {
		return nil, fmt.Errorf("the Deployment of %s: %w", d.component.Name, err)
	}
	return object, nil
}

// isScaledDown reports whether a controller's Deployment has no replicas now.
func (d *deploymentController) isScaledDown(ctx context.Context, index int) (bool, error) {
	object, err := d.read(ctx, index)
	return err == nil && kube.Field[int64](object, "spec", "replicas") == 0, err
}

func (d *deploymentController) change(ctx context.Context, index int, edit func(*appsv1.Deployment)) error {
	return undo.Change(ctx, d.client, d.config.Run, deploymentOf(d.component.Controllers[index]), edit)
}

func (d *deploymentController) Start(ctx context.Context, only string, settings map[string]any) error {
	if err := d.component.CheckOverrides(settings, d.localRun()); err != nil {
		return err
	}
	installed := d.component.Profile.Settings
	if d.installation != nil {
		installed = d.installation.settings()
	}
	settings = d.component.OnTopOf(installed, settings)
	release, _ := settings[scenario.ReleaseSetting].(string)
	objects, err := d.applyRelease(ctx, release)
	if err != nil {
		return err
	}
	return d.each(ctx, only, func(index int, original *appsv1.Deployment) error {
		d.setStopped(index, nil)
		wanted, err := d.deploymentToStart(index, original, release, objects)
		if err != nil {
			return err
		}
		if err := d.configure(ctx, index, &wanted.Spec.Template, settings); err != nil {
			return err
		}
		return d.change(ctx, index, func(deployment *appsv1.Deployment) {
			deployment.Spec.Replicas, deployment.Spec.Template = wanted.Spec.Replicas, wanted.Spec.Template
		})
	})
}

// WaitForStart runs the component's readiness checks only if all its controllers run, because a check may need any of them.
func (d *deploymentController) WaitForStart(ctx context.Context, only string) error {
	if d.installation != nil && len(d.component.Jobs) > 0 {
		if err := install.WaitForJobs(ctx, d.client, d.component, d.installation.current); err != nil {
			return err
		}
	}
	allRun := true
	err := d.each(ctx, "", func(index int, original *appsv1.Deployment) error {
		isDown, err := d.isScaledDown(ctx, index)
		allRun = allRun && !isDown
		switch {
		case err != nil || !slices.Contains(d.component.ControllersNamed(only), index):
			return err
		case isDown:
			return fmt.Errorf("the Deployment %s/%s is scaled to 0", original.Namespace, original.Name)
		}
		return install.WaitForRollout(ctx, d.client, deploymentOf(d.component.Controllers[index]))
	})
	if err != nil || !allRun {
		return err
	}
	return d.config.waitUntilReady(ctx, d.client, d.component)
}

// Restore undoes a scenario's changes to the component.
func (d *deploymentController) Restore(ctx context.Context) error {
	return d.restore(ctx, d.component.RestartAfterUse)
}

// restore implements Restore. It continues after an error, because the original Deployment must be restored in any case.
func (d *deploymentController) restore(ctx context.Context, restart bool) error {
	// The other objects come first, because the controllers may read them as they start.
	wereChanged, err := d.returnBuiltIn(ctx)
	wasShipped, shippedErr := d.endShipped(ctx)
	problems := []error{err, shippedErr, d.stopIfChanged(ctx, restart || wereChanged || wasShipped)}
	for index := range d.component.Controllers {
		d.setStopped(index, nil)
	}
	_, err = d.applyRelease(ctx, profile.CurrentRelease)
	problems = append(problems, err)
	for _, controller := range d.component.Controllers {
		problems = append(problems, undo.Restore(ctx, d.client, deploymentOf(controller)))
	}
	problems = append(problems, d.removeCopies(ctx))
	if err := errors.Join(problems...); err != nil {
		return err
	}
	// A readiness check may ask for a custom object that is not back yet. Lender.Return runs the checks then.
	if d.hasBorrowed() {
		return d.each(ctx, "", func(index int, _ *appsv1.Deployment) error {
			return install.WaitForRollout(ctx, d.client, deploymentOf(d.component.Controllers[index]))
		})
	}
	return d.WaitForStart(ctx, "")
}

// stopIfChanged stops the component if its pod template was changed, or if changed is set because it may keep state from the scenario.
func (d *deploymentController) stopIfChanged(ctx context.Context, changed bool) error {
	// Use at most half of the teardown timeout, so that there is always time left to restore the settings.
	ctx, cancel := clock.WithTimeout(ctx, d.config.Profile.Timeouts.Teardown.Time()/2)
	defer cancel()
	err := d.each(ctx, "", func(_ int, original *appsv1.Deployment) error {
		current, err := d.client.AppsV1().Deployments(original.Namespace).Get(ctx, original.Name, metav1.GetOptions{})
		changed = changed || err == nil && current.Spec.Template.String() != original.Spec.Template.String()
		return err
	})
	if err != nil || !changed {
		return err
	}
	if err := d.Stop(ctx, "", false); err != nil {
		return err
	}
	// An operator outside the component may start the controllers again, which does no harm here.
	if err := d.WaitForStop(ctx, ""); !errors.Is(err, engine.ErrScaledUp) {
		return err
	}
	return nil
}

// waitUntilUsable waits until each controller has a ready pod. It fails if a dead run left one changed, and skips the scenario if a setting is missing.
func (d *deploymentController) waitUntilUsable(ctx context.Context, neighbors []*component.Component) error {
	ctx, cancel := clock.WithTimeout(ctx, d.config.Profile.Timeouts.Start.Time())
	defer cancel()
	defer progress.Waitingf("waiting until %s has a ready pod", d.component.Name)()
	if d.pods != nil {
		d.pods.recordUse()
	}
	for index, controller := range d.component.Controllers {
		name := kube.Describe(deploymentOf(controller))
		err := d.client.WaitFor(ctx, kube.ScopeOf(deploymentOf(controller)), func(found []*kube.Object) (string, error) {
			if len(found) == 0 && d.installation.isOperand(index) {
				return "", nil
			}
			if len(found) == 0 {
				return "", fmt.Errorf("there is no %s", name)
			}
			if err := undo.Unrestored(found[0]); err != nil || kube.Field[int64](found[0], "status", "readyReplicas") > 0 {
				return "", err
			}
			return name + " has no ready pod", nil
		})
		if err != nil {
			return err
		}
	}
	if d.installation != nil {
		return nil
	}
	return d.checkSettings(ctx, d.component.InstallSettings(neighbors))
}
