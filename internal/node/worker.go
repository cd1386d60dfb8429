package node

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// retryInterval is the delay after a failed write, and between two checks for a missing Secret or ConfigMap.
const retryInterval = time.Second

// Worker drives the life cycle of one pod on its context's clock, and writes its status. It is for runners that start processes.
type Worker struct {
	client kubernetes.Interface
	life   *Pod
	latest atomic.Pointer[corev1.Pod]
	gone   atomic.Bool
	wake   chan struct{}
}

// NewWorker returns a worker that does nothing until Run is called.
func NewWorker(client kubernetes.Interface, pod *corev1.Pod, runner Runner, options Options) *Worker {
	w := &Worker{client: client, life: NewPod(pod, runner, options), wake: make(chan struct{}, 1)}
	w.latest.Store(pod)
	return w
}

// Update passes the pod's new state to the worker, or its last state if it is gone.
func (w *Worker) Update(pod *corev1.Pod, gone bool) {
	w.latest.Store(pod)
	w.gone.Store(gone)
	w.Wake()
}

// Wake asks for a Sync. A runner calls it when a process exits, becomes ready or ends an attempt.
func (w *Worker) Wake() { kube.Notify(w.wake) }

// Run returns when the pod is gone or the context ends. It kills any remaining containers first.
func (w *Worker) Run(ctx context.Context) {
	defer w.life.Abort()
	for ctx.Err() == nil && !w.gone.Load() {
		timer, stop := clock.At(ctx, w.sync(ctx))
		select {
		case <-w.wake:
		case <-timer:
		case <-ctx.Done():
		}
		stop()
	}
}

// sync returns the time of its next call, or zero if none is needed.
func (w *Worker) sync(ctx context.Context) (next time.Time) {
	pod := w.latest.Load()
	result := w.life.Sync(pod, clock.Now(ctx))
	for _, event := range result.Events {
		w.record(ctx, pod, event)
	}
	err := w.write(ctx, pod)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
		// Do not retry, because the watch will deliver the newer state.
		err = nil
	} else if err != nil {
		progress.Say("cannot write to the pod %s: %v", pod.Name, err)
	}
	if retry := clock.Now(ctx).Add(retryInterval); (err != nil || result.Blocked) && (result.Next.IsZero() || retry.Before(result.Next)) {
		return retry
	}
	return result.Next
}

// write updates the status, and completes the deletion of a pod that has stopped.
func (w *Worker) write(ctx context.Context, pod *corev1.Pod) error {
	pods, changed := w.client.CoreV1().Pods(pod.Namespace), pod.DeepCopy()
	w.life.SetStatus(changed, clock.Now(ctx))
	if !equality.Semantic.DeepEqual(pod.Status, changed.Status) {
		written, err := pods.UpdateStatus(ctx, changed, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
		// Store the new resource version, so that the next write need not wait for the watch.
		changed.ResourceVersion, changed.Status = written.ResourceVersion, written.Status
		w.latest.CompareAndSwap(pod, changed)
	}
	if !NeedsRemoval(changed) {
		return nil
	}
	return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
}

// record creates an Event for the pod. Like a kubelet, it drops an event that cannot be written.
func (w *Worker) record(ctx context.Context, pod *corev1.Pod, event Event) {
	now := metav1.NewTime(clock.Now(ctx))
	_, _ = w.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           event.Type, Reason: event.Reason, Message: event.Message, Count: 1, FirstTimestamp: now, LastTimestamp: now,
		Source: corev1.EventSource{Component: "kubelet", Host: pod.Spec.NodeName},
	}, metav1.CreateOptions{})
}
