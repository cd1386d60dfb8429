// Package pretend implements a node.Runner that starts no containers.
// It predicts their behaviour from the pod's commands and annotations, and assumes that anything it cannot interpret succeeds.
package pretend

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial-k8s/seatrial/internal/node"
)

// The exit codes of a process that a signal has ended.
const (
	killedCode     = 137
	terminatedCode = 143
)

// Node gives a Runner access to the node and to the objects that its pod refers to.
type Node interface {
	// Admit and Release work like the methods of node.Admissions.
	Admit(pod *corev1.Pod) error
	Release(pod *corev1.Pod)
	// Keys returns the keys of a ConfigMap or a Secret, and whether it exists.
	Keys(kind, namespace, name string) (keys []string, found bool)
}

// Runner pretends to run the containers of one pod.
type Runner struct {
	Node Node
	Pod  *corev1.Pod
}

// Check returns an error for a pod with invalid annotations. A Runner ignores such annotations.
func Check(pod *corev1.Pod) (err error) {
	if _, ok := pod.Annotations[ExitCode]; !ok {
		_, err = parseAnnotations(pod.Annotations)
		return err
	}
	// The exit code annotation is valid if at least one container ends.
	for i := range pod.Spec.Containers {
		if _, err = ProgramOf(pod.Annotations, &pod.Spec.Containers[i]); err == nil {
			break
		}
	}
	return err
}

// Prepare waits for the ConfigMaps and Secrets that the pod's volumes require.
func (r Runner) Prepare(t *node.Tick) error {
	if err := r.Node.Admit(t.Pod); err != nil {
		return err
	}
	return r.require(volumeReferences(&t.Pod.Spec))
}

// Start waits for the ConfigMaps and Secrets that the container's variables require.
func (r Runner) Start(t *node.Tick, container *corev1.Container, _ int32) (node.Process, error) {
	if err := r.require(envReferences(container)); err != nil {
		return nil, err
	}
	isMain := slices.ContainsFunc(t.Pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container.Name })
	return &process{container: container, isMain: isMain, isInit: !isMain && !node.IsSidecar(container), command: analyzeContainer(container), startedAt: t.Now}, nil
}

// Release frees the pod's share of its node.
func (r Runner) Release() { r.Node.Release(r.Pod) }

// Idle returns a process that is ready at once, and runs until it is stopped.
func Idle() node.Process { return &process{container: &corev1.Container{}, command: analyze(nil)} }

// Exited returns a process that has exited with a code.
func Exited(code int32) node.Process {
	return &process{container: &corev1.Container{}, command: analysis{ends: []state{{code: code}}}}
}

type process struct {
	container *corev1.Container
	// isMain and isInit are both false for a sidecar.
	isMain, isInit bool
	command        analysis
	startedAt      time.Time
	// terminatedAt is zero until the process gets SIGTERM.
	terminatedAt time.Time
	killed       bool
}

// annotations parses the pod's annotations on each call, so that a step or a fake can change them to end the pod or make it ready.
func (p *process) annotations(t *node.Tick) annotations {
	if !p.isMain {
		return annotations{}
	}
	parsed, _ := parseAnnotations(t.Pod.Annotations)
	return parsed
}

func (p *process) Exit(t *node.Tick) (code int32, exited bool) {
	given := p.annotations(t)
	program := given.apply(p.command)
	if p.isInit {
		program = p.command.asTask()
	}
	switch {
	case p.killed:
		return killedCode, true
	case program.Ends && hasPassed(t, p.startedAt, program.After):
		return program.ExitCode, true
	case p.terminatedAt.IsZero():
		return 0, false
	case given.stopsAfter == nil:
		// A container's PID 1 ignores SIGTERM unless it has a handler. Return the exit code of SIGKILL, without waiting for the grace period.
		return killedCode, true
	}
	return terminatedCode, hasPassed(t, p.terminatedAt, *given.stopsAfter)
}

func (p *process) Ready(t *node.Tick) bool {
	delay := p.annotations(t).readyAfter
	return delay == nil || hasPassed(t, p.startedAt, *delay)
}

func (p *process) Try(t *node.Tick, action corev1.ProbeHandler, timeout time.Duration) node.Attempt {
	program := Program{Ends: true}
	if action.Exec != nil {
		program = analyze(action.Exec.Command).asTask()
	} else if !p.couldAnswer(t.Pod, action) {
		program.ExitCode = 1
	}
	if timeout > 0 && (!program.Ends || program.After > timeout) {
		program = Program{Ends: true, After: timeout, ExitCode: 1}
	}
	began := t.Now
	return func(t *node.Tick) node.Outcome {
		return node.Outcome{Done: program.Ends && hasPassed(t, began, program.After), Passed: program.ExitCode == 0, Repeats: true}
	}
}

// couldAnswer reports whether a network probe could succeed. It cannot if its named port is not declared, or if no container can be listening.
func (p *process) couldAnswer(pod *corev1.Pod, action corev1.ProbeHandler) bool {
	var host string
	var port intstr.IntOrString
	switch {
	case action.HTTPGet != nil:
		host, port = action.HTTPGet.Host, action.HTTPGet.Port
	case action.TCPSocket != nil:
		host, port = action.TCPSocket.Host, action.TCPSocket.Port
	}
	if port.Type == intstr.String && !slices.ContainsFunc(p.container.Ports, func(c corev1.ContainerPort) bool { return c.Name == port.StrVal }) {
		return false
	}
	mayListen := func(c corev1.Container) bool {
		return len(c.Command) == 0 || c.Lifecycle != nil && c.Lifecycle.PostStart != nil || analyzeContainer(&c).runsUnknown
	}
	sidecarMayListen := func(c corev1.Container) bool { return node.IsSidecar(&c) && mayListen(c) }
	return host != "" || pod.Spec.HostNetwork || slices.ContainsFunc(pod.Spec.Containers, mayListen) || slices.ContainsFunc(pod.Spec.InitContainers, sidecarMayListen)
}

func (p *process) Terminate(t *node.Tick) { p.terminatedAt = t.Now }

func (p *process) Kill() { p.killed = true }

// hasPassed reports whether length has elapsed. It sets no timer for forever, so that the simulation can become idle.
func hasPassed(t *node.Tick, since time.Time, length time.Duration) bool {
	return length < forever && t.Reached(since.Add(length))
}
