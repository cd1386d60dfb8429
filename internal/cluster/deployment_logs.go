package cluster

import (
	"context"
	"io"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
)

// streamTimeout is how long stopping a component waits for a pod's log stream to open, and later for it to end.
const streamTimeout = 5 * time.Second

// podLogReader tracks the progress of reading a component's logs from the API server.
type podLogReader struct {
	mu sync.Mutex
	// read is the time up to which the logs have been scanned. It is zero until the run first needs the component.
	read time.Time
	// streams has a channel for each log that is being followed, which is closed when that log has ended.
	streams []chan struct{}
}

// usePodLogs makes the controller read its logs from the API server, which is the only way on a cluster with real containers.
// If the run installed the component, its logs are scanned from the beginning. Otherwise the scan starts at the first scenario that needs it.
func (d *deploymentController) usePodLogs() {
	d.pods = &podLogReader{}
	d.logs, d.unreadLogs = d.podLogs, d.unreadPodLogs
	if d.installation != nil {
		d.pods.read = time.Unix(0, 0)
	}
}

// recordUse makes the scan of the logs start at the current time, unless a start time is already set.
func (p *podLogReader) recordUse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.read.IsZero() {
		p.read = time.Now()
	}
}

func (d *deploymentController) unreadPodLogs(ctx context.Context) map[string][]byte {
	d.pods.mu.Lock()
	defer d.pods.mu.Unlock()
	since := d.pods.read
	if since.IsZero() {
		return nil
	}
	d.pods.read = time.Now()
	// A node that does not answer must not use up the time of a teardown.
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return d.podLogs(ctx, since)
}

// eachPod calls work for each pod of the component's Deployments, and passes the name of the pod's main container.
func (d *deploymentController) eachPod(ctx context.Context, only string, work func(pod *corev1.Pod, container string)) error {
	return d.each(ctx, only, func(_ int, deployment *appsv1.Deployment) error {
		pods, err := d.client.CoreV1().Pods(deployment.Namespace).List(ctx, metav1.ListOptions{LabelSelector: install.PodsOf(deployment, deployment.Namespace).Labels})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			work(&pod, install.MainContainer(install.TemplateOf(&pod)).Name)
		}
		return nil
	})
}

// podLogs returns what the component's pods have logged since a time, by file name.
func (d *deploymentController) podLogs(ctx context.Context, since time.Time) map[string][]byte {
	logs := map[string][]byte{}
	err := d.eachPod(ctx, "", func(pod *corev1.Pod, container string) {
		for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
			options := &corev1.PodLogOptions{Container: container, Previous: previous, SinceTime: new(metav1.NewTime(since.Add(-time.Minute)))}
			switch log, err := d.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx); {
			case err == nil:
				logs[pod.Name+suffix] = log
			case !apierrors.IsBadRequest(err):
				// A bad request only says that the container never restarted, and so has no previous log.
				logs[pod.Name+suffix] = []byte(err.Error())
			}
		}
	})
	if err != nil {
		logs[d.component.Name+".log"] = []byte(err.Error())
	}
	return logs
}

// followPodLogs streams the logs of pods that are about to stop and scans them for data races, because a deleted pod's log cannot be read later.
// It ignores errors, so that a user who may not read logs can still stop the component.
func (d *deploymentController) followPodLogs(ctx context.Context, only string) {
	_ = d.eachPod(ctx, only, func(pod *corev1.Pod, container string) {
		begun, ended := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(ended)
			// Give the stream its own timeout, because the step may end before the pod has stopped.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.config.Profile.Timeouts.Start.Time())
			defer cancel()
			// Ask for the last line too, because the kubelet does not respond until it has a line to send.
			options := &corev1.PodLogOptions{Container: container, Follow: true, TailLines: new(int64(1))}
			stream, err := d.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
			close(begun)
			if err == nil {
				defer stream.Close()
				log, _ := io.ReadAll(stream)
				d.races.scan(map[string][]byte{pod.Name + ".log": log})
			}
		}()
		waitUntilClosed(begun)
		d.pods.mu.Lock()
		defer d.pods.mu.Unlock()
		d.pods.streams = append(d.pods.streams, ended)
	})
	d.races.scan(d.unreadPodLogs(ctx))
}

// waitForStreams returns once the logs of stopped pods have been read to their end.
func (p *podLogReader) waitForStreams() {
	p.mu.Lock()
	streams := p.streams
	p.streams = nil
	p.mu.Unlock()
	for _, ended := range streams {
		waitUntilClosed(ended)
	}
}

func waitUntilClosed(channel <-chan struct{}) {
	select {
	case <-channel:
	case <-time.After(streamTimeout):
	}
}
