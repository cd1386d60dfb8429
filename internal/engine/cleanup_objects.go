package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// removeObjects deletes what the scenario wrote outside its namespaces, those namespaces, and then the dependents elsewhere.
func (c *cleanup) removeObjects(ctx context.Context) error {
	written, readErr := c.readWritten(ctx, func(manifest *kube.Object) bool { return !isCRD(manifest) })
	c.learn(ctx, written)
	// The dependents are listed once while their owners exist, because a chain cannot be followed through an owner that is gone.
	candidates, surveyErr := c.survey(ctx)
	problems := []error{surveyErr, readErr}

	family, err := c.detachOthers(ctx, kube.FamilyOf(written, candidates, c.isOthers))
	if err != nil {
		return fmt.Errorf("nothing was removed, because somebody's object would have gone too: %w", err)
	}
	orphans, err := c.sandbox.Client().Release(ctx, family, func(owner *kube.Object) error {
		return kube.NameTeardownLimit(c.awaitRemoval(ctx, []*kube.Object{owner}), c.timeout)
	})
	if err != nil {
		return fmt.Errorf("nothing was removed, because somebody's %s would have gone too: %w", names(family.Adopted), err)
	}
	if len(family.Adopted) > 0 {
		problems = append(problems, fmt.Errorf("the scenario's objects adopted somebody's %s, which teardown has released; %s", names(family.Adopted), useOwnLabels))
	}

	namespaces, others := c.splitOffNamespaces(append(written, orphans...))
	deleted, deleteErr := c.delete(ctx, others)
	contents, emptyErr := c.empty(ctx, namespaces)
	awaitErr := c.await(ctx, slices.Concat(deleted, contents))
	if awaitErr != nil && len(c.emptied) > 0 {
		// A stuck namespace names all that holds it. It is not waited for a second time.
		awaitErr = cmp.Or(c.sandbox.Client().ExplainStuck(ctx, slices.Concat(deleted, c.emptied)), awaitErr)
		c.emptied = nil
	}
	if err := errors.Join(deleteErr, emptyErr, kube.NameTeardownLimit(awaitErr, c.timeout)); err != nil {
		return errors.Join(append(problems, err)...)
	}
	problems = append(problems, c.removeDependents(ctx))
	return errors.Join(problems...)
}

// removeCRDs comes after all other objects. A kind that vanishes first leaves controllers waiting for objects that they can no longer read.
func (c *cleanup) removeCRDs(ctx context.Context) error {
	crds, readErr := c.readWritten(ctx, isCRD)
	crds, err := c.withoutCRDsInUse(ctx, crds)
	return errors.Join(readErr, err, c.remove(ctx, crds))
}

func isCRD(object *kube.Object) bool { return object.GroupVersionKind() == kube.CRD }

func (c *cleanup) reclaimVolumes(ctx context.Context) error {
	return c.sandbox.Client().ReclaimVolumes(ctx, c.cache.ownership.everOwned(kube.Namespace, kube.PersistentVolumeClaim))
}

// readWritten reads the wanted objects among those that the scenario wrote outside its namespaces, the last first.
func (c *cleanup) readWritten(ctx context.Context, wanted func(manifest *kube.Object) bool) (written []*kube.Object, _ error) {
	var problems []error
	for _, manifest := range slices.Backward(c.writer.outside) {
		if !wanted(manifest) {
			continue
		}
		object, err := c.writer.read(ctx, manifest)
		switch {
		case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		case err != nil:
			problems = append(problems, err)
		case c.cache.ownership.wrote(object) && !c.isReplaced(object):
			c.noteProgress()
			written = append(written, object)
		}
	}
	return written, errors.Join(problems...)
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

// findDependents returns what the scenario caused outside its namespaces, and the events about it there.
// That is what only its objects own, and what has no owner but is known to be the scenario's.
func (c *cleanup) findDependents(ctx context.Context) (dependents, events []*kube.Object, _ error) {
	ownership := c.cache.ownership
	candidates, err := c.survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, object := range candidates {
		switch {
		case !ownership.isSoleOwner(object) && !ownership.wrote(object):
		case kube.IsEvent(object):
			events = append(events, object)
		default:
			dependents = append(dependents, object)
		}
	}
	return dependents, events, nil
}

// survey reads the candidates for removal, and works out whose they are. The claims of the scenario's StatefulSets count as created by it.
func (c *cleanup) survey(ctx context.Context) ([]*kube.Object, error) {
	ownership := c.cache.ownership
	candidates := slices.SortedFunc(maps.Values(c.readCandidates(ctx)), byName)
	for _, object := range candidates {
		ownership.remember(object)
	}
	for _, object := range candidates {
		if err := ownership.resolve(ctx, object); err != nil {
			return candidates, err
		}
	}
	c.disownOthers(ctx, candidates)
	for _, claim := range kube.ClaimsMadeBy(ownership.everOwned(kube.StatefulSet), candidates) {
		ownership.rememberCreated(claim)
	}
	return candidates, context.Cause(ctx)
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
		c.noteProgress()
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
	return errors.Join(deleteErr, kube.NameTeardownLimit(c.await(ctx, deleted), c.timeout))
}

func (c *cleanup) await(ctx context.Context, deleted []*kube.Object) error {
	if len(deleted) == 0 {
		return nil
	}
	defer c.waiter.announce("waiting for the end of " + names(deleted))()
	releaseErr := c.releasePods(ctx)
	return errors.Join(releaseErr, c.awaitRemoval(ctx, deleted))
}

func (c *cleanup) delete(ctx context.Context, objects []*kube.Object) (deleted []*kube.Object, _ error) {
	var problems []error
	for _, object := range objects {
		if err := c.sandbox.Client().Delete(ctx, object); err != nil {
			problems = append(problems, err)
			continue
		}
		deleted = append(deleted, object)
		c.noteProgress()
	}
	return deleted, errors.Join(problems...)
}
