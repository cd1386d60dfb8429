package trial

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

var resourceQuotaKind = kube.KindOf("v1", "ResourceQuota")

// ownedKinds are those that a workload's controllers create. A trial ends when none of them is left.
var ownedKinds = []kube.Kind{
	kube.KindOf("ray.io/v1", "RayJob"), kube.KindOf("ray.io/v1", "RayCluster"), kube.KindOf("jobset.x-k8s.io/v1alpha2", "JobSet"),
	kube.KindOf("kubeflow.org/v1", "PyTorchJob"), kube.Deployment, kube.KindOf("apps/v1", "ReplicaSet"), kube.StatefulSet, kube.Job,
	kube.Pod, kueue.Workload, kube.PersistentVolumeClaim,
}

// view follows the local cluster. One workload is there at a time, so all that is newer than the last mark belongs to it.
type view struct {
	changed chan struct{}

	mu      sync.Mutex
	objects map[kube.Kind]map[types.UID]*kube.Object
	old     sets.Set[types.UID]
	// placed has the new pods that were ever on a node, since some may finish before others start.
	placed  sets.Set[types.UID]
	failure error
}

func newView(ctx context.Context, client *kube.Client) (*view, error) {
	v := &view{changed: make(chan struct{}, 1), objects: map[kube.Kind]map[types.UID]*kube.Object{}, placed: sets.New[types.UID]()}
	watcher := kube.NewWatcher(ctx, client, v)
	scopes := []kube.Scope{{Kind: kube.Event, Fields: "type=Warning"}}
	for _, kind := range append([]kube.Kind{kueue.LocalQueue, kueue.ClusterQueue, kueue.Cohort, resourceQuotaKind}, ownedKinds...) {
		scopes = append(scopes, kube.Scope{Kind: kind})
	}
	for _, scope := range scopes {
		isServed, err := client.Serves(scope.Kind)
		if isServed {
			err = watcher.Sync(ctx, scope)
		}
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *view) OnChange(change kube.Change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	object, kind := change.Object, change.Object.GroupVersionKind()
	if v.objects[kind] == nil {
		v.objects[kind] = map[types.UID]*kube.Object{}
	}
	_, isUpdate := v.objects[kind][object.GetUID()]
	v.objects[kind][object.GetUID()] = object
	if change.Deleted {
		delete(v.objects[kind], object.GetUID())
	}
	if kind == kube.Pod && isPlaced(object) && !v.old.Has(object.GetUID()) {
		v.placed.Insert(object.GetUID())
	}
	// A controller that repeats a complaint is making no progress.
	if kind != kube.Event || !isUpdate {
		kube.Notify(v.changed)
	}
}

func (*view) OnRelist() {}

func (v *view) OnWatchError(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.failure = err
	kube.Notify(v.changed)
}

// mark begins a trial.
func (v *view) mark() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.old, v.placed = sets.New[types.UID](), sets.New[types.UID]()
	for _, objects := range v.objects {
		v.old.Insert(slices.Collect(maps.Keys(objects))...)
	}
}

// list returns the objects of a kind in no order.
func (v *view) list(kind kube.Kind) []*kube.Object {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Values(v.objects[kind]))
}

// fresh returns the objects of a kind that are newer than the mark, from the oldest.
func (v *view) fresh(kind kube.Kind) (objects []*kube.Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for uid, object := range v.objects[kind] {
		if !v.old.Has(uid) {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, kube.ByAge)
	return objects
}

// get returns an empty object if there is no such one.
func (v *view) get(kind kube.Kind, namespace, name string) *kube.Object {
	for _, object := range v.list(kind) {
		if object.GetName() == name && object.GetNamespace() == namespace {
			return object
		}
	}
	return &kube.Object{}
}

func (v *view) byUID(object *kube.Object) *kube.Object {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.objects[object.GroupVersionKind()][object.GetUID()]
}

func (v *view) everPlaced() int64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return int64(len(v.placed))
}

// next waits for a change. It returns false if there was none for some time.
func (v *view) next(ctx context.Context, quiet time.Duration) (bool, error) {
	select {
	case <-v.changed:
	case <-time.After(quiet):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return true, v.failure
}

// await returns true as soon as done does, and false once nothing has changed for some time.
func (v *view) await(ctx context.Context, quiet time.Duration, done func() bool) (bool, error) {
	for !done() {
		if changed, err := v.next(ctx, quiet); err != nil || !changed {
			return false, err
		}
	}
	return true, nil
}

func text(object *kube.Object, path ...string) string { return kube.Field[string](object, path...) }

func isPlaced(pod *kube.Object) bool { return text(pod, "spec", "nodeName") != "" }
