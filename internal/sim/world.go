package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Config says what a world consists of.
type Config struct {
	// Client must not be a recording one; the world derives its own.
	Client *kube.Client
	// Run labels what the fakes create outside a namespace of the scenario.
	Run string
	// Namespace is the scenario's. It is empty for a world that spans the control plane on the wall's clock.
	Namespace string
	// Models are faked in this world. They begin stopped.
	Models []*Model
	// Kinds are all custom kinds of the control plane, faked or real.
	Kinds  []CustomKind
	Faults []*Fault
	// Seed 0 keeps the fakes in the order of Models.
	Seed uint64
	// Changed hears of every change, in order.
	Changed func(kube.Change)
	// Failed hears that the world cannot go on. The object is nil unless only its scenario is concerned.
	Failed func(object *kube.Object, err error)
}

// World is a set of objects, the fakes that act on them, and their clock.
type World struct {
	config Config
	client *kube.Client
	store  *store
	kinds  map[reflect.Type]kube.Kind
	random *rand.Rand
	wake   chan struct{}

	// turn is held during a pass, and guards what follows it.
	turn         sync.Mutex
	ctx          context.Context
	current      *instance
	events       []*corev1.Event
	eventsWanted bool

	mu        sync.Mutex
	now       time.Time
	instances []*instance
	watched   []kube.Change
	imported  map[kube.Scope]bool
	log       []string
	err       error
}

type instance struct {
	*Model
	fake     Fake
	settings map[string]any
	due      bool
	timer    time.Time
}

// NewWorld makes a world without objects.
func NewWorld(config Config) (*World, error) {
	w := &World{
		config: config, store: newStore(), kinds: map[reflect.Type]kube.Kind{}, imported: map[kube.Scope]bool{},
		random: rand.New(rand.NewPCG(config.Seed, 0)), wake: make(chan struct{}, 1), now: time.Now().Truncate(time.Second),
	}
	for _, kind := range config.Kinds {
		w.kinds[kind.Type] = kind.Kind
	}
	for _, model := range config.Models {
		w.instances = append(w.instances, &instance{Model: model})
	}
	var err error
	w.client, err = config.Client.Recording(w.record)
	return w, err
}

// Client returns the client whose writes the world knows of as soon as they return.
func (w *World) Client() *kube.Client { return w.client }

// Context is the context of the current pass.
func (w *World) Context() context.Context { return w.ctx }

// Has reports whether a fault is switched on.
func (w *World) Has(fault *Fault) bool { return slices.Contains(w.config.Faults, fault) }

func (w *World) onWallClock() bool { return w.config.Namespace == "" }

func (w *World) record(change kube.Change) {
	change, isNews := w.store.apply(change, w.Now())
	if !isNews {
		return
	}
	kind := change.Object.GroupVersionKind()
	w.mu.Lock()
	for _, i := range w.instances {
		i.due = i.due || len(i.Watches) == 0 || slices.Contains(i.Watches, kind)
	}
	w.mu.Unlock()
	if !change.Deleted {
		w.refuseUnmodelled(change.Object)
	}
	if w.config.Changed != nil {
		w.config.Changed(change)
	}
	kube.Notify(w.wake)
}

// Import adds the objects of a scope that belong to no run, such as the default namespace.
func (w *World) Import(ctx context.Context, scope kube.Scope) error {
	w.releaseEventsFor(ctx, scope.Kind)
	if scope.Namespace == w.config.Namespace || w.imported[scope] {
		return nil
	}
	w.imported[scope] = true
	scope.Labels = "!" + kube.RunLabel
	objects, err := w.client.List(ctx, scope)
	for _, object := range objects {
		w.record(kube.Change{Object: object})
	}
	return err
}

func (w *World) instance(name string) *instance {
	if i := slices.IndexFunc(w.instances, func(i *instance) bool { return i.Name == name }); i >= 0 {
		return w.instances[i]
	}
	return nil
}

// Start gives a fake a fresh memory and these settings.
func (w *World) Start(ctx context.Context, name string, settings map[string]any) error {
	i := w.instance(name)
	var fake Fake
	var exit error
	w.takeTurn(ctx, i, func() { fake, exit = i.Start(w, settings) })
	if exit != nil {
		return &ExitError{name, exit}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	i.fake, i.settings = fake, settings
	// Writes that its webhooks failed can now succeed.
	for _, other := range w.instances {
		other.due = true
	}
	kube.Notify(w.wake)
	return w.err
}

// Stop discards a fake.
func (w *World) Stop(name string) {
	w.turn.Lock()
	defer w.turn.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	i := w.instance(name)
	i.fake, i.timer = nil, time.Time{}
}

// Running reports whether the world has that fake, and it is not stopped.
func (w *World) Running(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := w.instance(name)
	return i != nil && i.fake != nil
}

// Settings returns what a fake was last started with.
func (w *World) Settings(name string) map[string]any {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.instance(name).settings
}

// Fail ends the world: a fake met something that must not happen.
func (w *World) Fail(err error) { w.fail(nil, err) }

func (w *World) fail(object *kube.Object, err error) {
	w.mu.Lock()
	if w.err == nil && !w.onWallClock() {
		w.err = err
	}
	w.mu.Unlock()
	if w.config.Failed != nil {
		w.config.Failed(object, err)
	}
}

// Err returns what ended the world.
func (w *World) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Logf adds a line to the current fake's log, which is evidence.
func (w *World) Logf(format string, args ...any) {
	const keep = 200
	line := fmt.Sprintf("%s %s: %s", w.Now().Format(time.TimeOnly), w.current.Name, fmt.Sprintf(format, args...))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log[max(len(w.log)-keep, 0):], line)
}

// Log returns the fakes' latest lines.
func (w *World) Log() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.log)
}
