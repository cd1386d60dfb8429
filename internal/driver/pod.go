package driver

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// podRunner keeps the main container of one pod running.
type podRunner struct {
	host      *Host
	component *component.Component
	index     int
	pod       *corev1.Pod

	// stopping ends when the program must stop, and deleting when the pod is being deleted.
	stopping, deleting context.Context
	stop, delete       context.CancelFunc
	grace              atomic.Int64
	// stopped is closed once the program has ended for good.
	stopped chan struct{}
	// ready is the running container while it passes its probes.
	ready atomic.Pointer[container]
	// running is the latest container, and crashed is set if crash has killed it.
	running atomic.Pointer[container]
	crashed atomic.Bool
}

func newPodRunner(ctx context.Context, host *Host, c *component.Component, index int, pod *corev1.Pod) *podRunner {
	r := &podRunner{host: host, component: c, index: index, pod: pod, stopped: make(chan struct{})}
	r.deleting, r.delete = context.WithCancel(ctx)
	r.stopping, r.stop = context.WithCancel(r.deleting)
	return r
}

// terminate gives the program a grace period to end in, and then removes the pod.
func (r *podRunner) terminate(grace time.Duration) {
	r.grace.Store(int64(grace))
	r.delete()
}

func (r *podRunner) kill() {
	r.grace.Store(0)
	r.stop()
	<-r.stopped
}

// crash kills the program, which is no exit of its own.
func (r *podRunner) crash() {
	if c := r.running.Load(); c != nil {
		r.crashed.Store(true)
		c.process.Stop(0)
	}
}

func (r *podRunner) run(ctx context.Context) {
	for restarts := int32(0); r.stopping.Err() == nil; restarts++ {
		err := r.runOnce(ctx, restarts)
		if r.stopping.Err() != nil {
			break
		}
		if r.crashed.Swap(false) {
			continue
		}
		r.host.OnExit(&hook.ExitError{Name: r.component.Name, Reason: err})
		r.writeStatus(ctx, restarts, false)
		select {
		case <-r.stopping.Done():
		case <-time.After(time.Second << min(restarts, 3)):
		}
	}
	close(r.stopped)
	<-r.deleting.Done()
	removePod(ctx, r.host.Client, r.pod)
}

// removePod completes the deletion of a pod whose programs have ended.
func removePod(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) {
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	// This fails only if the pod is gone already, or the cluster is.
	_ = client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now)
}

// runOnce starts the program, and returns why it ended.
func (r *podRunner) runOnce(ctx context.Context, restarts int32) error {
	ctx, cancel := context.WithCancel(ctx)
	var probing sync.WaitGroup
	defer r.ready.Store(nil)
	defer probing.Wait()
	defer cancel()

	c, err := r.startContainer(ctx)
	if err != nil {
		return fmt.Errorf("it cannot start: %w", err)
	}
	r.running.Store(c)
	r.writeStatus(ctx, restarts, false)
	probing.Go(func() {
		if c.awaitReady(ctx) == nil {
			r.ready.Store(c)
			r.writeStatus(ctx, restarts, true)
		}
	})
	select {
	case <-c.process.Done:
	case <-r.stopping.Done():
		c.process.Stop(time.Duration(r.grace.Load()))
	}
	return c.process.Exit()
}

// writeStatus reports the pod as running. Its other containers only pretend to.
func (r *podRunner) writeStatus(ctx context.Context, restarts int32, ready bool) {
	now, readiness := metav1.Now(), corev1.ConditionFalse
	if ready {
		readiness = corev1.ConditionTrue
	}
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &now, Conditions: []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue},
		{Type: corev1.ContainersReady, Status: readiness, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: readiness, LastTransitionTime: now},
	}}
	for _, container := range r.pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: ready, RestartCount: restarts,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	_, err := r.host.Client.Merge(ctx, kube.NewObject(kube.Pod, r.pod.Namespace, r.pod.Name), map[string]any{"status": status}, "status")
	if err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) {
		progress.Say("cannot write the status of the pod %s: %v", r.pod.Name, err)
	}
}
