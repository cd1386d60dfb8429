package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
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
	// kill sends SIGKILL to the component's processes. If it is nil, Stop deletes their pods with the shortest grace period instead.
	kill func(name string)
	// logs returns what the component has logged since a time, by file name. It may be nil.
	logs func(ctx context.Context, since time.Time) map[string][]byte
	// unreadLogs, which may be nil, returns at least those parts of the logs that may hold a new race report.
	unreadLogs func(ctx context.Context) map[string][]byte
	races      races
	// pods is nil unless the logs come from the API server.
	pods *podLogReader
	// local is nil unless the component runs on the local cluster.
	local *component.LocalRun

	// mu guards release and copies, which record the release that a scenario has applied and the ConfigMap copies that it has created.
	mu      sync.Mutex
	release string
	copies  []*kube.Object
}

func deploymentOf(controller component.Controller) *kube.Object {
	return kube.NewObject(kube.Deployment, controller.Namespace, controller.Deployment)
}

// each calls work for each of the component's Deployments, and passes the Deployment as it was before this run changed it.
func (d *deploymentController) each(ctx context.Context, work func(index int, original *appsv1.Deployment) error) error {
	for index, controller := range d.component.Controllers {
		object, err := d.client.Get(ctx, kube.Deployment, controller.Namespace, controller.Deployment)
		if err != nil {
			return fmt.Errorf("the Deployment of %s: %w", d.component.Name, err)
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

func (d *deploymentController) change(ctx context.Context, index int, edit func(*appsv1.Deployment)) error {
	return undo.Change(ctx, d.client, d.config.Run, deploymentOf(d.component.Controllers[index]), edit)
}

func (d *deploymentController) Start(ctx context.Context, settings map[string]any) error {
	if err := d.component.CheckOverrides(settings, d.local); err != nil {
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
	return d.each(ctx, func(index int, original *appsv1.Deployment) error {
		template, err := d.templateOf(index, original, release, objects)
		if err != nil {
			return err
		}
		if err := d.configure(ctx, index, template, settings); err != nil {
			return err
		}
		return d.change(ctx, index, func(deployment *appsv1.Deployment) {
			deployment.Spec.Replicas, deployment.Spec.Template = original.Spec.Replicas, *template
		})
	})
}

func (d *deploymentController) WaitForStart(ctx context.Context) error {
	for _, controller := range d.component.Controllers {
		if err := install.WaitForRollout(ctx, d.client, deploymentOf(controller)); err != nil {
			return err
		}
	}
	return d.config.waitUntilReady(ctx, d.client, d.component)
}

func (d *deploymentController) Stop(ctx context.Context, kill bool) error {
	if len(d.component.Controllers) == 0 {
		return fmt.Errorf("%s has no controller to stop or start", d.component.Name)
	}
	if d.pods != nil {
		d.followPodLogs(ctx)
	}
	if kill && d.kill != nil {
		d.kill(d.component.Name)
	}
	return d.each(ctx, func(index int, original *appsv1.Deployment) error {
		if kill && d.kill == nil {
			// Delete the pods first, because scaling down gives them their full grace period. With a period of 0, they would vanish while still running.
			selector := metav1.ListOptions{LabelSelector: install.PodsOf(original, original.Namespace).Labels}
			if err := d.client.CoreV1().Pods(original.Namespace).DeleteCollection(ctx, *metav1.NewDeleteOptions(1), selector); err != nil {
				return err
			}
		}
		return d.change(ctx, index, func(deployment *appsv1.Deployment) { deployment.Spec.Replicas = new(int32) })
	})
}

func (d *deploymentController) WaitForStop(ctx context.Context) error {
	if d.pods != nil {
		defer d.pods.waitForStreams()
	}
	return d.each(ctx, func(index int, original *appsv1.Deployment) error {
		if err := install.WaitForRollout(ctx, d.client, deploymentOf(d.component.Controllers[index])); err != nil {
			return err
		}
		return d.client.WaitFor(ctx, install.PodsOf(original, original.Namespace), func(pods []*kube.Object) (string, error) {
			for _, pod := range pods {
				if phase := corev1.PodPhase(kube.Field[string](pod, "status", "phase")); phase != corev1.PodFailed && phase != corev1.PodSucceeded {
					return kube.Describe(pod) + " is still there", nil
				}
			}
			return "", nil
		})
	})
}

// Restore undoes a scenario's changes to the component. It continues after an error, because the original Deployment must be restored in any case.
func (d *deploymentController) Restore(ctx context.Context) error {
	problems := []error{d.stopIfChanged(ctx)}
	_, err := d.applyRelease(ctx, profile.CurrentRelease)
	problems = append(problems, err)
	for _, controller := range d.component.Controllers {
		problems = append(problems, undo.Restore(ctx, d.client, deploymentOf(controller)))
	}
	problems = append(problems, d.removeCopies(ctx))
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return d.WaitForStart(ctx)
}

// stopIfChanged stops the component if its pod template was changed, or if it sets restartAfterUse because it keeps state from the scenario.
func (d *deploymentController) stopIfChanged(ctx context.Context) error {
	// Use at most half of the teardown timeout, so that there is always time left to restore the settings.
	ctx, cancel := clock.WithTimeout(ctx, d.config.Profile.Timeouts.Teardown.Time()/2)
	defer cancel()
	changed := d.component.RestartAfterUse
	err := d.each(ctx, func(_ int, original *appsv1.Deployment) error {
		current, err := d.client.AppsV1().Deployments(original.Namespace).Get(ctx, original.Name, metav1.GetOptions{})
		changed = changed || err == nil && current.Spec.Template.String() != original.Spec.Template.String()
		return err
	})
	if err != nil || !changed {
		return err
	}
	if err := d.Stop(ctx, false); err != nil {
		return err
	}
	return d.WaitForStop(ctx)
}

// waitUntilUsable waits until each controller has a ready pod. It fails if a dead run left one changed, and skips the scenario if a setting is missing.
func (d *deploymentController) waitUntilUsable(ctx context.Context, neighbors []*component.Component) error {
	ctx, cancel := clock.WithTimeout(ctx, d.config.Profile.Timeouts.Start.Time())
	defer cancel()
	defer progress.Waitingf("waiting until %s has a ready pod", d.component.Name)()
	if d.pods != nil {
		d.pods.recordUse()
	}
	for _, controller := range d.component.Controllers {
		name := kube.Describe(deploymentOf(controller))
		err := d.client.WaitFor(ctx, kube.ScopeOf(deploymentOf(controller)), func(found []*kube.Object) (string, error) {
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
