package sim

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
)

// Config says what a world consists of.
type Config struct {
	// Client must not be a recording client, because the world derives its own recording client from it.
	Client *kube.Client
	// Run is the value of the run label on the objects that the fakes of a virtual world create outside its namespace.
	Run string
	// Namespace is the scenario's namespace. If it is set, the world is virtual, which means that it has a virtual clock of its own.
	// If it is empty, the world covers the whole control plane and runs on Clock.
	Namespace string
	// Clock is the control plane's clock, or nil for the wall's.
	Clock *clock.Virtual
	// Models are the fakes of this world. They are stopped at first.
	Models []*Model
	// Without names the components that the scenario requires to be absent.
	Without []string
	// Kinds are the custom kinds of the control plane that have a Go type.
	Kinds  []CustomKind
	Faults []*Fault
	// Crash, if set, intercepts the writes of one fake of a virtual world.
	Crash *crash.Tap
	// Seed shuffles the order in which the fakes run. With seed 0, they run in the order of Models.
	Seed uint64
	// OnChange is called for every change, in order.
	OnChange func(kube.Change)
	// OnFailure is called when the world cannot continue. If only one object's scenario is affected, it gets that object, and otherwise nil.
	OnFailure func(object *kube.Object, err error)
	// OnWrite, if set, is called for each write of a fake. undeclared is an error if the models' Writes do not cover the write, and otherwise nil.
	OnWrite func(fake string, undeclared error)
}

// Loop drives a world: it starts and stops the fakes, runs their passes and advances the clock. Fakes have no access to it.
type Loop struct {
	World *World

	random *rand.Rand
	wake   chan struct{}
	// passLock is held while a fake acts.
	passLock sync.Mutex
	// watched are the changes from watches that are buffered until the next pass. The world's lock guards them.
	watched []kube.Change
	// olderVersions has the kinds that the scenario has asked for in a version other than the stored one.
	olderVersions  sync.Map
	importedScopes map[kube.Scope]bool
	imported       map[types.UID]bool
}

// NewLoop makes a world without objects, and its loop.
func NewLoop(config Config) (*Loop, error) {
	w := &World{config: config, store: newStore(), kinds: map[reflect.Type]kube.Kind{}, now: time.Now().Truncate(time.Second)}
	w.store.restamps = !w.followsCluster()
	for _, kind := range config.Kinds {
		w.kinds[kind.Type] = kind.Kind
	}
	for _, model := range config.Models {
		w.instances = append(w.instances, &instance{Model: model})
	}
	l := &Loop{
		World: w, random: rand.New(rand.NewPCG(config.Seed, 0)), wake: make(chan struct{}, 1),
		importedScopes: map[kube.Scope]bool{}, imported: map[types.UID]bool{},
	}
	var err error
	w.client, err = config.Client.Recording(l.record)
	if err == nil && config.Crash != nil {
		w.client, err = w.client.Wrapping(l.tapped)
	}
	return l, err
}

func (l *Loop) record(change kube.Change) {
	w := l.World
	change.Object = convert(w.config.Kinds, change.Object, storedKind(w.config.Kinds, change.Object.GroupVersionKind()))
	change, isNew := w.store.apply(change, w.Now())
	if !isNew {
		return
	}
	kind := change.Object.GroupVersionKind()
	w.mu.Lock()
	for _, i := range w.instances {
		i.due = i.due || len(i.Watches) == 0 || slices.Contains(i.Watches, kind)
	}
	shared := w.IsShared(change.Object)
	if !shared {
		w.noteAdmissionChange(kind)
	}
	w.mu.Unlock()
	if !change.Deleted && !shared {
		w.refuseUnmodelled(change.Object)
	}
	if w.config.OnChange != nil {
		l.reportChange(change)
	}
	kube.Notify(l.wake)
}

// Start starts a fake with these settings, and with no state from an earlier start.
func (l *Loop) Start(ctx context.Context, name string, settings map[string]any) error {
	w, i := l.World, l.World.instance(name)
	var fake Fake
	var exit error
	w.mu.Lock()
	i.settings, i.crashed = settings, false
	w.mu.Unlock()
	l.asFake(ctx, i, func() { fake, exit = i.Start(w, settings) })
	if exit != nil {
		return &hook.ExitError{Name: name, Reason: exit}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	i.fake = fake
	// Writes that failed because this fake's webhooks were down can now succeed, so every fake gets a pass.
	for _, other := range w.instances {
		other.due = true
	}
	kube.Notify(l.wake)
	return w.err
}

// Stop discards a fake, and with it all its in-memory state.
func (l *Loop) Stop(name string) {
	l.passLock.Lock()
	defer l.passLock.Unlock()
	l.World.mu.Lock()
	defer l.World.mu.Unlock()
	i := l.World.instance(name)
	i.fake, i.timer, i.heartbeat, i.crashed = nil, time.Time{}, time.Time{}, false
}

// Err returns the error that ended the world, or nil.
func (l *Loop) Err() error {
	l.World.mu.Lock()
	defer l.World.mu.Unlock()
	return l.World.err
}

// Log returns the latest lines of the fakes' log.
func (l *Loop) Log() []string {
	l.World.mu.Lock()
	defer l.World.mu.Unlock()
	return slices.Clone(l.World.log)
}

// Import adds the objects of a scope that belong to no run, such as the default namespace. All virtual worlds on the control plane share them.
func (l *Loop) Import(ctx context.Context, scope kube.Scope) error {
	w := l.World
	if scope.Kind == kube.Event {
		w.eventsWanted = true
		w.writeEvents(ctx)
	}
	l.reportInVersion(scope.Kind)
	if scope.Namespace == w.config.Namespace || l.importedScopes[scope] {
		return nil
	}
	l.importedScopes[scope] = true
	scope.Labels = "!" + kube.RunLabel
	objects, err := w.client.List(ctx, scope)
	for _, object := range objects {
		l.imported[object.GetUID()] = w.Object(object.GetUID()) == nil
		l.record(kube.Change{Object: object})
	}
	return err
}
