// Package node implements a kubelet's pod life cycle: admission, init containers, hooks, probes, restarts, termination and the resulting status.
// A Runner provides the containers. It either simulates them or starts processes.
package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Runner starts the containers of one pod. Its methods and those of its processes are called from one goroutine.
//
// An error that is a *Rejection fails the pod. After any other error the pod waits, and the call is repeated.
type Runner interface {
	// Prepare admits the pod, and sets up its network and its volumes.
	Prepare(t *Tick) error
	// Start starts a container. restarts is the number of its earlier starts.
	Start(t *Tick, container *corev1.Container, restarts int32) (Process, error)
	// Release is called once, after the last container has exited for good.
	Release()
}

// Process is one execution of a container.
type Process interface {
	// Exit returns the exit code once the process has ended.
	Exit(t *Tick) (code int32, exited bool)
	// Ready returns false to keep the container from being ready, whatever its probe says.
	Ready(t *Tick) bool
	// Try begins a probe or a hook, which fails after the timeout. A timeout of 0 means none.
	Try(t *Tick, action corev1.ProbeHandler, timeout time.Duration) Attempt
	// Terminate sends SIGTERM.
	Terminate(t *Tick)
	// Kill sends SIGKILL, and returns when the process has ended.
	Kill()
}

// Attempt returns the current outcome of a probe or a hook.
type Attempt func(t *Tick) Outcome

// Outcome is the result of an Attempt.
type Outcome struct {
	Done, Passed bool
	// Repeats is set if every further attempt would have the same result. The probe then needs no more timers.
	Repeats bool
}

// Rejection is a reason why a pod fails, other than the exit of a container.
type Rejection struct{ Reason, Message string }

func (r *Rejection) Error() string { return r.Message }

// Tick is one call of Pod.Sync. The life cycle reads the time only from here, so it also works in virtual time.
type Tick struct {
	Now time.Time
	// Pod is the pod's latest state. It must not be changed.
	Pod    *corev1.Pod
	result Result
}

// Result tells the caller of Pod.Sync what else to do.
type Result struct {
	// Next is when the pod needs another Sync, or zero. Even if that time has already come, write the status before the next Sync.
	Next time.Time
	// Blocked is set while the pod waits for something outside it, such as a Secret.
	Blocked bool
	Events  []Event
}

// Event is an event that the caller must record about the pod.
type Event struct{ Type, Reason, Message string }

// Reached reports whether a moment has come. If it has not, Reached schedules another Sync for that moment.
func (t *Tick) Reached(moment time.Time) bool {
	if !t.Now.Before(moment) {
		return true
	}
	t.syncAt(moment)
	return false
}

func (t *Tick) syncAt(moment time.Time) {
	if t.result.Next.IsZero() || moment.Before(t.result.Next) {
		t.result.Next = moment
	}
}

func (t *Tick) record(eventType, reason, message string) {
	t.result.Events = append(t.result.Events, Event{eventType, reason, message})
}

func (t *Tick) warn(reason, message string) { t.record(corev1.EventTypeWarning, reason, message) }

// after adds seconds to a moment. It caps them, because the API accepts numbers that would overflow a Duration.
func after[N int32 | int64](moment time.Time, seconds N) time.Time {
	const century = 100 * 365 * 24 * 60 * 60
	return moment.Add(time.Duration(min(int64(seconds), century)) * time.Second)
}

// ProjectionsOf returns a volume's content as projections. It returns nil for a type of volume whose content does not come from the API.
func ProjectionsOf(volume corev1.Volume) []corev1.VolumeProjection {
	switch {
	case volume.Projected != nil:
		return volume.Projected.Sources
	case volume.ConfigMap != nil:
		from := volume.ConfigMap
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: from.LocalObjectReference, Items: from.Items, Optional: from.Optional}}}
	case volume.Secret != nil:
		from, name := volume.Secret, corev1.LocalObjectReference{Name: volume.Secret.SecretName}
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: name, Items: from.Items, Optional: from.Optional}}}
	case volume.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: volume.DownwardAPI.Items}}}
	}
	return nil
}
