package own

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// removeObjects deletes the objects that the session created outside its namespaces, then its namespaces, and then any dependents elsewhere.
func (t *Teardown) removeObjects(ctx context.Context) error {
	created, readErr := t.readCreated(ctx, func(manifest *kube.Object) bool { return !isCRD(manifest) })
	t.learn(ctx, created)
	// The dependents are listed while their owners exist, because a chain of owners cannot be followed through a deleted one.
	candidates, surveyErr := t.survey(ctx)
	family, err := t.detachOthers(ctx, kube.FamilyOf(created, candidates, t.Tracker.isDisowned))
	if err != nil {
		return fmt.Errorf("nothing was removed, because another user's object would have gone too: %w", err)
	}
	orphans, err := t.Client.Release(ctx, family, func(owner *kube.Object) error {
		return t.explainTimeout(t.waitTwice(ctx, []*kube.Object{owner}))
	})
	if err != nil {
		return fmt.Errorf("nothing was removed, because another user's %s would have gone too: %w", kube.ListNames(family.Adopted), err)
	}
	t.released, t.othersAreSafe = family.Adopted, true
	namespaces, others := t.splitOffNamespaces(append(created, orphans...))
	deleted, deleteErr := t.delete(ctx, others)
	contents, emptyErr := t.empty(ctx, namespaces)
	if deleteErr != nil {
		deleted, deleteErr = t.deleteRefused(ctx, others, deleted, deleteErr)
	}
	waitErr := t.wait(ctx, slices.Concat(deleted, contents))
	if waitErr != nil && len(t.emptied) > 0 {
		// Explain the stuck namespaces now, and do not wait for them again in Finish. The error already names everything that blocks them.
		waitErr = cmp.Or(t.Client.ExplainStuck(ctx, slices.Concat(deleted, t.emptied)), waitErr)
		t.emptied = nil
	}
	if err = errors.Join(deleteErr, emptyErr, t.explainTimeout(waitErr)); err == nil {
		err = t.removeDependents(ctx)
	}
	return errors.Join(surveyErr, readErr, err)
}

// deleteRefused tries again to delete the objects that are not among the deleted ones, and returns all that are deleted then. cause is the first attempt's error.
// A webhook may protect an object until it has seen that its users are gone, as Volcano's does with a parent queue.
func (t *Teardown) deleteRefused(ctx context.Context, objects, deleted []*kube.Object, cause error) ([]*kube.Object, error) {
	if t.Cluster.IsSimulation() || !strings.Contains(cause.Error(), "denied the request") {
		return deleted, cause
	}
	// The timeout only ends the pauses. A request that it cut off would hide the webhook's reason.
	retrying, cancel := clock.WithTimeout(ctx, t.Timeout/4)
	defer cancel()
	_ = kube.Retry(retrying, func() error {
		var more []*kube.Object
		more, cause = t.delete(ctx, lists.Filter(objects, func(object *kube.Object) bool { return !slices.Contains(deleted, object) }))
		deleted = append(deleted, more...)
		return cause
	})
	return deleted, cause
}

// removeCRDs must run after all other objects are gone. If a CRD went first, controllers would wait for objects that they can no longer read.
func (t *Teardown) removeCRDs(ctx context.Context) error {
	crds, readErr := t.readCreated(ctx, isCRD)
	crds, err := t.withoutCRDsInUse(ctx, crds)
	return errors.Join(readErr, err, t.remove(ctx, crds))
}

func (t *Teardown) reclaimVolumes(ctx context.Context) error {
	return t.Client.ReclaimVolumes(ctx, t.Tracker.everOwned(kube.Namespace, kube.PersistentVolumeClaim))
}

// readCreated reads some of the objects that the session created outside its namespaces, the newest first.
func (t *Teardown) readCreated(ctx context.Context, wanted func(manifest *kube.Object) bool) (created []*kube.Object, errs error) {
	for _, manifest := range slices.Backward(t.Tracker.createdOutside()) {
		if !wanted(manifest) {
			continue
		}
		object, err := t.read(ctx, manifest)
		switch {
		case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		case err != nil:
			errs = errors.Join(errs, err)
		case t.Tracker.isCreatedOrLabelled(object) && !t.isReplaced(object):
			t.madeProgress()
			created = append(created, object)
		}
	}
	return created, errs
}

// removeDependents removes the objects outside the session's namespaces that have the session's label, or whose owners all belong to the session.
// It repeats until it finds nothing new, because a controller may add a dependent while the owner is being deleted.
// Events are deleted last, because the removal causes more of them.
func (t *Teardown) removeDependents(ctx context.Context) error {
	removed := sets.New[types.UID]()
	for {
		candidates, err := t.survey(ctx)
		if err != nil {
			return err
		}
		var dependents, events []*kube.Object
		for _, object := range candidates {
			switch {
			case removed.Has(object.GetUID()), !t.Tracker.IsSoleOwner(object) && !t.Tracker.isCreatedOrLabelled(object):
			case kube.IsEvent(object):
				events = append(events, object)
			default:
				dependents = append(dependents, object)
				removed.Insert(object.GetUID())
			}
		}
		if len(dependents) == 0 {
			_, err := t.delete(ctx, events)
			return err
		}
		if err := t.remove(ctx, dependents); err != nil {
			return err
		}
	}
}

// survey reads the candidates for removal, and resolves their owners. The claims of the session's StatefulSets count as created by the session.
func (t *Teardown) survey(ctx context.Context) ([]*kube.Object, error) {
	candidates := slices.SortedFunc(maps.Values(t.readCandidates(ctx)), kube.ByName)
	for _, object := range candidates {
		t.Tracker.Observe(object)
	}
	var err error
	for i := 0; i < len(candidates) && err == nil; i++ {
		err = t.Tracker.Resolve(ctx, candidates[i])
	}
	t.disownOthers(ctx, candidates)
	for _, claim := range kube.ClaimsMadeBy(t.Tracker.everOwned(kube.StatefulSet), candidates) {
		t.Tracker.AfterCreate(claim)
	}
	return candidates, cmp.Or(err, context.Cause(ctx))
}

// readCandidates reads the session's cluster-scoped dependents, and all objects in the namespaces that the session used but did not create.
// It skips what it cannot read, because few users may list every kind. The garbage collector still removes the skipped dependents.
func (t *Teardown) readCandidates(ctx context.Context) map[types.UID]*kube.Object {
	candidates := map[types.UID]*kube.Object{}
	for _, namespace := range t.Namespaces {
		if t.Tracker.OwnsNamespace(namespace) {
			continue
		}
		objects, _ := t.Client.Inventory(ctx, namespace, "")
		t.madeProgress()
		for _, object := range objects {
			// Two API groups serve events. The core group is preferred, because every target has it.
			if candidates[object.GetUID()] == nil || object.GroupVersionKind() == kube.Event {
				candidates[object.GetUID()] = object
			}
		}
	}
	for _, seen := range t.seenClusterScoped() {
		// Another user's dependent is a candidate too, because it must be detached before its owner is deleted.
		if !t.Tracker.hasOwnedOwner(seen) {
			continue
		}
		if object, err := t.read(ctx, seen); err == nil {
			candidates[object.GetUID()] = object
		}
	}
	return candidates
}
