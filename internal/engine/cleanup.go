package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// cleanupGrace lets the waits of a teardown time out before their context does, because they have the better message.
const cleanupGrace = 20 * time.Second

// cleanup removes what a scenario made, restores what it changed, and leaves the sandbox.
type cleanup struct {
	sandbox Sandbox
	cache   *cache
	watches *watches
	writer  *writer
	waiter  *waiter
	needs   []*component.Component
	timeout time.Duration
	// before and after are the work of hooks around the removal of the objects.
	before, after []func(context.Context) error
}

func (c *cleanup) addBefore(work func(context.Context) error) { c.before = append(c.before, work) }

func (c *cleanup) addAfter(work func(context.Context) error) { c.after = append(c.after, work) }

// run goes on after an error, because each part that succeeds leaves less behind. It reports whether the objects were kept.
func (c *cleanup) run(ctx context.Context, keep bool) (kept bool, _ error) {
	// Controllers that can act no more would never release their finalizers. Leave removes the objects then.
	if err := c.withTimeout(ctx, c.sandbox.Settle); err != nil {
		keep = true
	}
	problems := []error{c.withTimeout(ctx, c.sandbox.RestoreNodes)}
	// Most components must run during the removal, because they hold finalizers.
	problems = append(problems, c.restoreComponents(ctx, false)...)
	if !keep {
		problems = append(problems, runLastFirst(ctx, c.before)...)
		problems = append(problems, c.withTimeout(ctx, c.finalizeCustomObjects))
		problems = append(problems, c.withTimeout(ctx, c.removeObjects))
		problems = append(problems, runLastFirst(ctx, c.after)...)
	}
	// A component that remembers deleted objects is restarted once they are gone.
	problems = append(problems, c.restoreComponents(ctx, true)...)
	problems = append(problems, c.withTimeout(ctx, c.sandbox.Leave))
	return keep, errors.Join(problems...)
}

func (c *cleanup) withTimeout(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout+cleanupGrace)
	defer cancel()
	return catchPanic(func() error { return work(ctx) })
}

func runLastFirst(ctx context.Context, hooks []func(context.Context) error) (problems []error) {
	for _, work := range slices.Backward(hooks) {
		problems = append(problems, catchPanic(func() error { return work(ctx) }))
	}
	return problems
}

func (c *cleanup) restoreComponents(ctx context.Context, restartAfterUse bool) (problems []error) {
	for _, needed := range c.needs {
		if needed.RestartAfterUse == restartAfterUse {
			done := c.waiter.announce("restoring " + needed.Name)
			problems = append(problems, c.withTimeout(ctx, func(ctx context.Context) error { return c.sandbox.Controller(needed.Name).Restore(ctx) }))
			done()
		}
	}
	return problems
}

// removeObjects deletes what the scenario wrote outside its namespaces, those namespaces, and then the dependents elsewhere.
func (c *cleanup) removeObjects(ctx context.Context) error {
	// The dependents are listed once while their owners exist, because a chain cannot be followed through an owner that is gone.
	_, _, err := c.findDependents(ctx)
	problems := []error{err}
	var written []*kube.Object
	for _, manifest := range slices.Backward(c.writer.outside) {
		object, err := c.writer.read(ctx, manifest)
		switch {
		case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		case err != nil:
			problems = append(problems, err)
		case c.cache.ownership.wrote(object):
			written = append(written, object)
		}
	}
	if err := c.remove(ctx, written); err != nil {
		return errors.Join(append(problems, err)...)
	}
	problems = append(problems, c.removeDependents(ctx))
	return errors.Join(problems...)
}

// removeDependents repeats until it finds nothing new, because a controller may add a dependent while its owner is being deleted.
// Events go last, because the removal causes more.
func (c *cleanup) removeDependents(ctx context.Context) error {
	removed := sets.New[types.UID]()
	for {
		dependents, events, err := c.findDependents(ctx)
		if err != nil {
			return err
		}
		dependents = slices.DeleteFunc(dependents, func(o *kube.Object) bool { return removed.Has(o.GetUID()) })
		if len(dependents) == 0 {
			_, err := c.delete(ctx, events)
			return err
		}
		if err := c.remove(ctx, dependents); err != nil {
			return err
		}
		for _, dependent := range dependents {
			removed.Insert(dependent.GetUID())
		}
	}
}

// findDependents returns what only the scenario's objects own outside its namespaces, and the events about them there.
func (c *cleanup) findDependents(ctx context.Context) (dependents, events []*kube.Object, _ error) {
	ownership := c.cache.ownership
	candidates := c.readCandidates(ctx)
	for _, object := range candidates {
		ownership.remember(object)
	}
	for _, object := range slices.SortedFunc(maps.Values(candidates), byName) {
		if err := ownership.resolve(ctx, object); err != nil {
			return nil, nil, err
		}
		switch {
		case !ownership.isSoleOwner(object):
		case isEvent(object):
			events = append(events, object)
		default:
			dependents = append(dependents, object)
		}
	}
	return dependents, events, ctx.Err()
}

// readCandidates reads all objects in the namespaces that the scenario used and did not create, and its cluster-wide dependents.
// It leaves out what it cannot read, because few users may list every kind. The garbage collector still removes those.
func (c *cleanup) readCandidates(ctx context.Context) map[types.UID]*kube.Object {
	candidates := map[types.UID]*kube.Object{}
	for _, namespace := range c.watches.allNamespaces() {
		if c.cache.ownership.ownsNamespace(namespace) {
			continue
		}
		objects, _ := c.sandbox.Client().Inventory(ctx, namespace, "")
		for _, object := range objects {
			// Events are served by two API groups. The one that every target has is preferred.
			if candidates[object.GetUID()] == nil || object.GroupVersionKind() == kube.Event {
				candidates[object.GetUID()] = object
			}
		}
	}
	for _, cached := range c.cache.clusterWide() {
		if !c.cache.ownership.isSoleOwner(cached) {
			continue
		}
		if object, err := c.writer.read(ctx, cached); err == nil {
			candidates[object.GetUID()] = object
		}
	}
	return candidates
}

// remove deletes objects, and waits until those that it could delete are gone.
func (c *cleanup) remove(ctx context.Context, objects []*kube.Object) error {
	deleted, deleteErr := c.delete(ctx, objects)
	defer c.waiter.announce("waiting for the end of " + names(deleted))()
	releaseErr := c.releasePods(ctx)
	awaitErr := c.sandbox.AwaitRemoval(ctx, c.timeout, deleted)
	return errors.Join(deleteErr, releaseErr, awaitErr)
}

func (c *cleanup) delete(ctx context.Context, objects []*kube.Object) (deleted []*kube.Object, _ error) {
	var problems []error
	for _, object := range objects {
		if err := c.sandbox.Client().Delete(ctx, object); err != nil {
			problems = append(problems, err)
			continue
		}
		deleted = append(deleted, object)
	}
	return deleted, errors.Join(problems...)
}
