package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// sharedNamespaces may hold a component, but also hold much that is not part of it.
var sharedNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}

// unrestorable are the kinds that a scenario must not delete, because creating the object again would not undo that.
var unrestorable = []kube.Kind{kube.Namespace, kube.CRD, kube.PersistentVolumeClaim, kube.PersistentVolume, kube.Job}

// owns reports whether an object is the component's own. That includes its Deployments and their pods, the objects of built-in kinds in a namespace
// of its own, and the objects that its readiness checks get. If the run has installed it, it also includes all else in that namespace, its manifests,
// and the objects of its kinds that it has created.
func (d *deploymentController) owns(object *kube.Object) bool {
	if kube.Labels(object)[kube.ScenarioLabel] != nil || kube.Labels(object)[undo.RecordLabel] != nil || kube.IsEvent(object) {
		return false
	}
	// Users keep custom objects in the namespace of a preinstalled component, such as kcm's ClusterDeployments.
	mayBeUsers := d.installation == nil && !isBuiltIn(object)
	if !mayBeUsers && slices.ContainsFunc(d.component.Controllers, func(c component.Controller) bool { return isPartOf(object, c) }) {
		return true
	}
	isSame := func(manifest *kube.Object) bool {
		return manifest.GroupVersionKind().GroupKind() == object.GroupVersionKind().GroupKind() && manifest.GetName() == object.GetName() &&
			(object.GetNamespace() == "" || object.GetNamespace() == cmp.Or(manifest.GetNamespace(), d.component.Profile.Namespace))
	}
	for _, probe := range d.component.Ready {
		if wanted, err := expr.Render(probe.Get, d.component.Vars(d.config.Profile)); err == nil && probe.Get != nil && isSame(&kube.Object{Object: wanted.(map[string]any)}) {
			return true
		}
	}
	if d.installation == nil {
		return false
	}
	// Only scenarios and components write to a cluster that the run has created. Scenarios label their objects, and have their id in their namespaces.
	isOfItsKinds := slices.ContainsFunc(crdsAmong(d.installation.current), func(crd *kube.Object) bool { return slices.Contains(kube.KindsOf(crd), object.GroupVersionKind()) })
	return slices.ContainsFunc(d.installation.current, isSame) || isOfItsKinds && !strings.Contains(object.GetNamespace(), d.config.Run)
}

// isPartOf reports whether an object is in a controller's own namespace, or is its Deployment or one of its pods.
func isPartOf(object *kube.Object, controller component.Controller) bool {
	return object.GetNamespace() == controller.Namespace && !slices.Contains(sharedNamespaces, controller.Namespace) || runs(object, controller)
}

// runs reports whether an object is a controller's Deployment, or one of its pods.
func runs(object *kube.Object, controller component.Controller) bool {
	if object.GroupVersionKind() == kube.Pod {
		return object.GetNamespace() == controller.Namespace && install.DeploymentNameOf(object) == controller.Deployment
	}
	return kube.KeyOf(object) == kube.KeyOf(deploymentOf(controller))
}

// borrow records how to undo a scenario's change to one of the component's objects. after is nil for a deletion.
// The object's other owners get the same record, so that each restarts after the object is back.
func (d *deploymentController) borrow(ctx context.Context, before, after *kube.Object, others ...*deploymentController) error {
	kind, owners := before.GroupVersionKind(), append(others, d)
	index := slices.IndexFunc(d.component.Controllers, func(c component.Controller) bool { return kube.KeyOf(deploymentOf(c)) == kube.KeyOf(before) })
	switch {
	case after == nil && slices.Contains(unrestorable, kind):
		return fmt.Errorf("%s belongs to %s, and stays, because teardown could not undo its deletion", kube.Describe(before), d.component.Name)
	case after == nil && d.installation == nil && len(before.GetFinalizers()) > 0:
		return fmt.Errorf("%s stays, because it has the finalizer %s, and teardown could not undo what that cleans up", kube.Describe(before), before.GetFinalizers()[0])
	case after == nil && kind == kube.Pod && metav1.GetControllerOf(before) != nil:
		// Its controller replaces it, but its log would be lost.
		if d.pods != nil {
			d.races.scan(d.unreadPodLogs(ctx))
		}
		return nil
	case after != nil && index >= 0:
		return d.addEdit(ctx, index, before, after)
	case after == nil && d.installation == nil:
		if err := d.checkDependents(ctx, before); err != nil {
			return err
		}
	}
	for _, owner := range owners {
		if err := owner.checkIsMounted(ctx, before); err != nil {
			return err
		}
	}
	record, err := undo.NewRecord(before, d.config.Run, d.config.Profile.LeaseNamespace)
	if err != nil {
		return err
	}
	for _, owner := range owners {
		record = owner.keepRecord(record)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := record.Add(ctx, d.client, before, after); err != nil {
		return fmt.Errorf("%s stays as it is, because its old value cannot be recorded: %w", kube.Describe(before), err)
	}
	return nil
}

// keepRecord adds a record to d.borrowed and returns it. If its object already has one, it returns that one instead.
func (d *deploymentController) keepRecord(record *undo.Record) *undo.Record {
	d.mu.Lock()
	defer d.mu.Unlock()
	if earlier := lists.Find(d.borrowed, func(r *undo.Record) bool { return kube.KeyOf(r.Original) == kube.KeyOf(record.Original) }); earlier != nil {
		return earlier
	}
	d.borrowed = append(d.borrowed, record)
	return record
}

// checkDependents returns an error if the garbage collector would delete more with an object than Kubernetes makes again for a new one.
func (d *deploymentController) checkDependents(ctx context.Context, object *kube.Object) error {
	contents, err := d.client.PermittedInventory(ctx, object.GetNamespace())
	if err != nil {
		return err
	}
	if lost := lostWith(object, contents); lost != nil {
		return fmt.Errorf("%s stays, because %s would be deleted with it, and teardown could not bring that back", kube.Describe(object), kube.Describe(lost))
	}
	return nil
}

// lostWith returns one of some objects that would not come back if an owner were deleted and created again, or nil.
func lostWith(owner *kube.Object, objects []*kube.Object) *kube.Object {
	family := kube.FamilyOf([]*kube.Object{owner}, objects, func(*kube.Object) bool { return false })
	return lists.Find(slices.Concat(family.Members[1:], family.Adopted), func(dependent *kube.Object) bool {
		return !slices.Contains([]string{"ReplicaSet", "Pod", "ControllerRevision", "EndpointSlice"}, dependent.GetKind()) && !kube.IsOwnedByPod(dependent)
	})
}

// checkIsMounted returns an error if a controller mounts a copy of a ConfigMap in its place. A change to the original would then have no effect.
func (d *deploymentController) checkIsMounted(ctx context.Context, configMap *kube.Object) error {
	if configMap.GroupVersionKind() != kube.ConfigMap {
		return nil
	}
	return d.each(ctx, "", func(index int, _ *appsv1.Deployment) error {
		current, err := d.read(ctx, index)
		if err != nil {
			return err
		}
		for _, volume := range kube.Entries(current, "spec", "template", "spec", "volumes") {
			if name := kube.Field[string](volume, "configMap", "name"); current.GetNamespace() == configMap.GetNamespace() && install.IsCopyOf(name, configMap.GetName()) {
				return fmt.Errorf("a change to %s would have no effect, because %s has settings, and so mounts the copy %s; use a restart with settings",
					kube.Describe(configMap), d.component.Name, name)
			}
		}
		return nil
	})
}

func (d *deploymentController) hasBorrowed() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.borrowed) > 0
}

// takeBorrowed removes the records of built-in kinds from d.borrowed, or those of custom kinds, and returns them.
func (d *deploymentController) takeBorrowed(builtIn bool) (taken []*undo.Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.borrowed = slices.DeleteFunc(d.borrowed, func(r *undo.Record) bool {
		isWanted := isBuiltIn(r.Original) == builtIn
		if isWanted {
			taken = append(taken, r)
		}
		return isWanted
	})
	return taken
}

func isBuiltIn(object *kube.Object) bool {
	return scheme.Scheme.Recognizes(object.GroupVersionKind()) || object.GroupVersionKind() == kube.CRD
}

// returnBuiltIn restores the objects of built-in kinds, and forgets the scenario's changes to the Deployments.
// It reports whether there were any such objects. The controllers must then restart, because they may have read the changed ones.
func (d *deploymentController) returnBuiltIn(ctx context.Context) (restart bool, _ error) {
	records := d.takeBorrowed(true)
	d.mu.Lock()
	d.edits = nil
	d.mu.Unlock()
	return len(records) > 0, restoreRecords(ctx, d.client, records, d.config.Profile.Timeouts.Teardown.Time()/4)
}

// returnCustom restores the objects of custom kinds. It then restarts the component, which may read them only as it starts.
func (d *deploymentController) returnCustom(ctx context.Context) error {
	records := d.takeBorrowed(false)
	if len(records) == 0 {
		return nil
	}
	if err := restoreRecords(ctx, d.client, records, d.config.Profile.Timeouts.Teardown.Time()/2); err != nil {
		return err
	}
	return d.restore(ctx, true)
}

// restoreRecords restores objects, and tries again for a while, because a deletion may still be in progress or a webhook may still be starting.
// One object can also depend on another, so each round tries all that are left.
func restoreRecords(ctx context.Context, client *kube.Client, records []*undo.Record, timeout time.Duration) error {
	if len(records) == 0 {
		return nil
	}
	ctx, cancel := clock.WithTimeout(ctx, timeout)
	defer cancel()
	return kube.Retry(ctx, func() (problems error) {
		records = slices.DeleteFunc(records, func(r *undo.Record) bool {
			err := r.Restore(ctx, client)
			problems = errors.Join(problems, err)
			return err == nil
		})
		return problems
	})
}
