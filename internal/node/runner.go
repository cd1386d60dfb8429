// Package node has the life cycle of a pod, as a kubelet has it: admission, init containers, hooks, probes, restarts,
// termination and the status that follows from them. A Runner decides what a container is. It either pretends, or starts a process.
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
	// Start starts a container, which has been started so many times before.
	Start(t *Tick, container *corev1.Container, restarts int32) (Process, error)
	// Release is called once, when no container runs or will run again.
	Release()
}

// Process is one start of a container.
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

// Attempt returns the outcome of a probe or a hook so far.
type Attempt func(t *Tick) Outcome

// Outcome is the result of an Attempt.
type Outcome struct {
	Done, Passed bool
	// Repeats is set if every further attempt would end in the same way. The probe then needs no more timers.
	Repeats bool
}

// Rejection is a reason why a pod fails, other than the exit of a container.
type Rejection struct{ Reason, Message string }

func (r *Rejection) Error() string { return r.Message }

// Tick is one call of Pod.Sync. It is the only clock of the life cycle, which therefore runs in virtual time too.
type Tick struct {
	Now time.Time
	// Pod is the pod's latest state. It must not be changed.
	Pod    *corev1.Pod
	result Result
}

// Result tells the caller of Pod.Sync what else to do.
type Result struct {
	// Next is when the pod needs another Sync, or zero. If it is not in the future, the status must be written first.
	Next time.Time
	// Blocked is set while the pod waits for something outside it, such as a Secret.
	Blocked bool
	Events  []Event
}

// Event is to be recorded about the pod.
type Event struct{ Type, Reason, Message string }

// Reached reports whether a moment has come. If it has not, the pod gets another Sync when it does.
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

// after returns the moment that is so many seconds later. The API accepts numbers that would overflow a Duration.
func after[N int32 | int64](moment time.Time, seconds N) time.Time {
	const century = 100 * 365 * 24 * 60 * 60
	return moment.Add(time.Duration(min(int64(seconds), century)) * time.Second)
}
