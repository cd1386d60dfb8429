package own

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// Teardown removes a session's objects, and leaves those of other users. It runs at the end of a scenario, and in a sweep for dead runs.
// Call Remove and then Finish. Both continue after an error, because each stage that succeeds leaves less behind.
type Teardown struct {
	Tracker *Tracker
	Client  *kube.Client
	Cluster report.Cluster
	// Name is the prefix of the progress messages.
	Name string
	// Timeout is how long a stage may go without progress.
	Timeout time.Duration
	// Namespaces are those that the session has used, whether or not it created them.
	Namespaces []string
	// Seen returns the latest state of the objects that the session has seen.
	Seen func() []*kube.Object
	// WaitForRemoval returns when deleted objects are gone. After the timeout it returns an error that says what blocks their deletion.
	WaitForRemoval func(ctx context.Context, timeout time.Duration, objects []*kube.Object) error
	// SkipsEmptyNamespaces makes Finish not wait for a deleted namespace once it has seen that nothing is left in it.
	SkipsEmptyNamespaces bool
	// Warn reports an object that is kept for another user.
	Warn func(format string, args ...any)

	// origins is nil unless other users share the cluster.
	origins *origin.Classifier
	// startTimer starts the timeout of the current stage, and stopTimer stops it.
	startTimer func() (stop func())
	stopTimer  func()
	// othersAreSafe is set once no other user's object depends on the session's.
	othersAreSafe bool
	released      []*kube.Object
	// emptied are the namespaces that are being deleted. leftInNamespace is set if an object in one of them could not be deleted.
	emptied         []*kube.Object
	leftInNamespace bool
}

// Remove deletes the objects, and waits until they are gone. It does not wait for the empty namespaces.
func (t *Teardown) Remove(ctx context.Context) error {
	if t.Cluster.Existing && t.origins == nil {
		t.origins = origin.NewClassifier(t.Client, t.Tracker.isProvenOwn)
	}
	return errors.Join(t.Stage(ctx, t.keepNamespacesInUse), t.Stage(ctx, t.finalizeCustomObjects), t.Stage(ctx, t.removeObjects))
}

// Finish waits for the namespaces, and removes what must go after them: CRDs and volumes.
func (t *Teardown) Finish(ctx context.Context) error {
	// Deleting a CRD deletes its objects, and so their dependents. That must not happen while other users' dependents are still attached.
	if !t.othersAreSafe {
		return nil
	}
	return errors.Join(t.Stage(ctx, t.waitForNamespaces), t.Stage(ctx, t.removeCRDs), t.Stage(ctx, t.reclaimVolumes))
}

// OnlyEmptyNamespacesLeft reports whether Remove has left nothing but empty namespaces, which cannot affect the next scenario.
func (t *Teardown) OnlyEmptyNamespacesLeft() bool {
	return len(t.emptied) > 0 && !t.leftInNamespace && !slices.ContainsFunc(t.Tracker.createdOutside(), isCRD)
}

// CheckAdoptions returns an error if Remove had to release other users' objects, which the session's controllers had adopted.
func (t *Teardown) CheckAdoptions() error {
	if len(t.released) == 0 {
		return nil
	}
	return fmt.Errorf("the scenario's objects adopted another user's %s, which teardown has released; %s", kube.ListNames(t.released), useOwnLabels)
}

func (t *Teardown) read(ctx context.Context, object *kube.Object) (*kube.Object, error) {
	return t.Client.Get(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
}

// delete deletes objects, and returns those for which the request succeeded.
func (t *Teardown) delete(ctx context.Context, objects []*kube.Object) (deleted []*kube.Object, errs error) {
	for _, object := range objects {
		if err := t.Client.Delete(ctx, object); err != nil {
			errs = errors.Join(errs, err)
			continue
		}
		deleted = append(deleted, object)
		t.madeProgress()
	}
	return deleted, errs
}

// remove deletes objects, and waits until those that it could delete are gone.
func (t *Teardown) remove(ctx context.Context, objects []*kube.Object) error {
	deleted, err := t.delete(ctx, objects)
	return errors.Join(err, t.explainTimeout(t.wait(ctx, deleted)))
}

func (t *Teardown) ownedPods() []*kube.Object {
	return slices.DeleteFunc(t.Seen(), func(o *kube.Object) bool { return o.GroupVersionKind() != kube.Pod || !t.Tracker.Owns(o) })
}

func (t *Teardown) seenClusterScoped() []*kube.Object {
	return slices.DeleteFunc(t.Seen(), func(object *kube.Object) bool { return object.GetNamespace() != "" })
}

func isCRD(object *kube.Object) bool { return object.GroupVersionKind() == kube.CRD }
