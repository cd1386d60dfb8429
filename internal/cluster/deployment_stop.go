package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

func (d *deploymentController) Stop(ctx context.Context, only string, kill bool) error {
	if len(d.component.Controllers) == 0 {
		return fmt.Errorf("%s has no controller to stop or start", d.component.Name)
	}
	if d.pods != nil {
		d.followPodLogs(ctx, only)
	}
	return d.each(ctx, only, func(index int, original *appsv1.Deployment) error {
		pods, err := d.livePods(ctx, original)
		// Kill the pods first, because scaling down gives them their full grace period.
		for i := 0; kill && err == nil && i < len(pods); i++ {
			err = d.killPod(ctx, pods[i])
		}
		if err != nil {
			return err
		}
		d.setStopped(index, &stoppedController{pods: pods})
		if err := d.change(ctx, index, func(deployment *appsv1.Deployment) { deployment.Spec.Replicas = new(int32) }); err != nil {
			return err
		}
		// An operator may scale its Deployment up again before any pod is deleted.
		if d.installation.isOperand(index) {
			return d.client.DeleteAll(ctx, pods)
		}
		return nil
	})
}

// livePods returns the pods of a Deployment that have not finished.
func (d *deploymentController) livePods(ctx context.Context, deployment *appsv1.Deployment) ([]*kube.Object, error) {
	pods, err := d.client.List(ctx, install.PodsOf(deployment, deployment.Namespace))
	return lists.Filter(pods, isLive), err
}

func isLive(pod *kube.Object) bool {
	phase := corev1.PodPhase(kube.Field[string](pod, "status", "phase"))
	return phase != corev1.PodFailed && phase != corev1.PodSucceeded
}

// killPod ends a pod's program for good, and gives it no time to shut down.
func (d *deploymentController) killPod(ctx context.Context, pod *kube.Object) error {
	if d.host != nil {
		d.host.Kill(pod.GetUID())
		return nil
	}
	// With a grace period of 0, the pod would vanish while it still runs.
	return ctrlclient.IgnoreNotFound(d.client.CoreV1().Pods(pod.GetNamespace()).Delete(ctx, pod.GetName(), *metav1.NewDeleteOptions(1)))
}

// stoppedController is a controller that a scenario has stopped.
type stoppedController struct {
	// pods are those that it had then. ended is set once they are gone.
	pods  []*kube.Object
	ended bool
}

// setStopped records that a controller is stopped, or with nil that it is not.
func (d *deploymentController) setStopped(index int, state *stoppedController) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped == nil {
		d.stopped = map[int]*stoppedController{}
	}
	d.stopped[index] = state
}

func (d *deploymentController) stoppedState(index int) *stoppedController {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stopped[index]
}

func (d *deploymentController) WaitForStop(ctx context.Context, only string) error {
	if d.pods != nil {
		defer d.pods.waitForStreams()
	}
	first := d.stoppedState(0)
	err := d.waitForPods(ctx, only)
	if isStoppingAll := only == "" && first != nil && !first.ended; !isStoppingAll || !errors.Is(err, engine.ErrScaledUp) {
		return err
	}
	// The component's own operator may have done that as its last act, so the second attempt can succeed.
	if err := d.Stop(ctx, "", false); err != nil {
		return err
	}
	return d.waitForPods(ctx, "")
}

// waitForPods waits until the pods of the stopped controllers are gone. It returns engine.ErrScaledUp only after it has waited for all.
func (d *deploymentController) waitForPods(ctx context.Context, only string) error {
	var stopped []int
	// An operand that did not exist when its component was stopped has no state, and may still have no Deployment to read.
	indexes := lists.Filter(d.component.ControllersNamed(only), func(index int) bool { return d.stoppedState(index) != nil })
	err := d.eachOf(ctx, indexes, only == "", func(index int, original *appsv1.Deployment) error {
		state := d.stoppedState(index)
		if stopped = append(stopped, index); state.ended {
			return nil
		}
		if err := install.WaitForRollout(ctx, d.client, deploymentOf(d.component.Controllers[index])); err != nil {
			return err
		}
		// A pod may have been created between the list and the scaling.
		pods, err := d.livePods(ctx, original)
		isDown, downErr := d.isScaledDown(ctx, index)
		if err = cmp.Or(err, downErr); err == nil && !isDown {
			pods, err = state.pods, d.client.DeleteAll(ctx, state.pods)
		}
		if err == nil {
			err = d.waitUntilEnded(ctx, original, pods...)
		}
		d.setStopped(index, &stoppedController{pods: state.pods, ended: err == nil})
		return err
	})
	for _, index := range stopped {
		if isDown, downErr := d.isScaledDown(ctx, index); err == nil && !isDown {
			err = cmp.Or(downErr, fmt.Errorf("%s does not stay stopped: %w", d.component.Controllers[index].Deployment, engine.ErrScaledUp))
		}
	}
	return err
}

// waitUntilEnded waits until some pods of a Deployment have finished or are gone.
func (d *deploymentController) waitUntilEnded(ctx context.Context, deployment *appsv1.Deployment, pods ...*kube.Object) error {
	uids := kube.UIDs(pods)
	return d.client.WaitFor(ctx, install.PodsOf(deployment, deployment.Namespace), func(found []*kube.Object) (string, error) {
		if pod := lists.Find(found, func(pod *kube.Object) bool { return uids.Has(pod.GetUID()) && isLive(pod) }); pod != nil {
			return kube.Describe(pod) + " is still there", nil
		}
		return "", nil
	})
}
