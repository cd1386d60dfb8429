package sim

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// World is the simulation as its fakes see it. They use it to read and write objects and to read the clock. When they meet something that
// they do not model, they refuse it, which ends the scenario. A Loop drives the world.
type World struct {
	config Config
	client *kube.Client
	store  *store
	kinds  map[reflect.Type]kube.Kind

	// These fields belong to the current pass. Loop.passLock guards them.
	ctx          context.Context
	current      *instance
	events       []*corev1.Event
	eventsWanted bool

	mu        sync.Mutex
	now       time.Time
	instances []*instance
	log       []string
	err       error
	// cachesFresh is when, on the wall clock, the API server's caches will have seen the world's writes.
	cachesFresh time.Time
	// made has the namespaces that fakes have created.
	made []string
}

// instance is one model's fake in a world. Its fake is nil while it is stopped.
type instance struct {
	*Model
	fake Fake
	// settings are those of the last start. crashed is set when the fake is killed during a pass, until it restarts with the same settings.
	settings map[string]any
	crashed  bool
	// due is set if the fake needs a pass, as after a change that it watches. timer is the earliest time that the fake waits for.
	due   bool
	timer time.Time
	// heartbeat is like timer, for the work that may be late.
	heartbeat time.Time
	// denied is set if a write of the last pass was denied. beganStale is set if that pass began before cachesFresh.
	denied, beganStale bool
}

// Client returns a client whose writes reach the world's store before they return.
func (w *World) Client() *kube.Client { return w.client }

// Context returns the context of the current pass.
func (w *World) Context() context.Context { return w.ctx }

// HasFault reports whether a fault is switched on.
func (w *World) HasFault(fault *Fault) bool { return slices.Contains(w.config.Faults, fault) }

// followsCluster reports whether the world covers a whole control plane, and uses that cluster's clock.
func (w *World) followsCluster() bool { return w.config.Namespace == "" }

func (w *World) instance(name string) *instance {
	if i := slices.IndexFunc(w.instances, func(i *instance) bool { return i.Name == name }); i >= 0 {
		return w.instances[i]
	}
	return nil
}

// Running reports whether the world has the named fake, and that fake is not stopped.
func (w *World) Running(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := w.instance(name)
	return i != nil && i.fake != nil && !i.crashed
}

// Lacks reports whether a virtual world has no fake of a component, although the scenario does not list the component under without.
// It is false in a world that follows a cluster, where the real component may be running.
func (w *World) Lacks(name string) bool {
	return !w.followsCluster() && w.instance(name) == nil && !slices.Contains(w.config.Without, name)
}

// IsShared reports whether an object belongs to no run, so that all virtual worlds of the control plane have it.
func (w *World) IsShared(object metav1.Object) bool {
	return !w.followsCluster() && object.GetNamespace() != w.config.Namespace && object.GetLabels()[kube.RunLabel] == ""
}

// Made reports whether a fake created the namespace.
func (w *World) Made(namespace *corev1.Namespace) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Contains(w.made, namespace.Name)
}

// Models returns the models of the world's fakes, whether they are running or stopped.
func (w *World) Models() []*Model { return w.config.Models }

// Fail ends the world after an error that should never happen.
func (w *World) Fail(err error) { w.fail(nil, err) }

func (w *World) fail(object *kube.Object, err error) {
	w.mu.Lock()
	if w.err == nil && !w.followsCluster() {
		w.err = err
	}
	w.mu.Unlock()
	if w.config.OnFailure != nil {
		w.config.OnFailure(object, err)
	}
}

// Logf adds a line to the fakes' log, which is saved as evidence.
func (w *World) Logf(format string, args ...any) {
	const keep = 200
	line := fmt.Sprintf("%s %s: %s", w.Now().Format(time.TimeOnly), w.current.Name, fmt.Sprintf(format, args...))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log[max(len(w.log)-keep, 0):], line)
}
