package cluster

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// findFamilies adds what the dead runs' objects caused in namespaces that are not theirs. It skips the kinds that it may not list.
func (left *leftovers) findFamilies(ctx context.Context, client *kube.Client) {
	byRun := map[string][]*kube.Object{}
	for _, object := range left.created {
		run := object.GetLabels()[kube.RunLabel]
		byRun[run] = append(byRun[run], object)
	}
	var neighbours []*kube.Object
	for _, namespace := range namespacesOf(left.created) {
		objects, _ := client.Inventory(ctx, namespace, "")
		neighbours = append(neighbours, objects...)
	}
	listed := kube.UIDs(left.created)
	for run, created := range byRun {
		family := kube.FamilyOf(created, neighbours)
		for _, claim := range kube.ClaimsMadeBy(family.Members, neighbours) {
			if !listed.Has(claim.GetUID()) {
				// Only this copy gets the label, which tells the list whose the claim is.
				kube.AddLabels(claim, map[string]string{kube.RunLabel: run})
				left.created = append(left.created, claim)
				family.Members = append(family.Members, claim)
			}
		}
		left.families = append(left.families, family)
	}
}

func namespacesOf(objects []*kube.Object) []string {
	namespaces := sets.New[string]()
	for _, object := range objects {
		namespaces.Insert(object.GetNamespace())
	}
	return sets.List(namespaces.Delete(""))
}

// removeFamilies follows a scenario's teardown. Adopted objects are released first, and CRDs go after their objects.
func removeFamilies(ctx context.Context, client *kube.Client, families []kube.Family) error {
	var objects, crds []*kube.Object
	for _, family := range families {
		// All members are deleted below, so the orphans are too.
		if _, err := client.Release(ctx, family, func(owner *kube.Object) error { return client.AwaitGone(ctx, owner) }); err != nil {
			return err
		}
		for _, member := range family.Members {
			if member.GroupVersionKind() == kube.CRD {
				crds = append(crds, member)
			} else {
				objects = append(objects, member)
			}
		}
	}
	if err := client.Remove(ctx, objects...); err != nil {
		return err
	}
	return errors.Join(client.Remove(ctx, crds...), client.ReclaimVolumes(ctx, objects), removeEvents(ctx, client, objects))
}

// removeEvents deletes the events about some objects. Those that it may not list expire by themselves.
func removeEvents(ctx context.Context, client *kube.Client, about []*kube.Object) error {
	uids := kube.UIDs(about)
	var problems []error
	for _, namespace := range namespacesOf(about) {
		events, _ := client.List(ctx, kube.Scope{Kind: kube.Event, Namespace: namespace})
		events = slices.DeleteFunc(events, func(event *kube.Object) bool {
			return !uids.Has(types.UID(kube.Field[string](event, "involvedObject", "uid")))
		})
		for _, event := range events {
			problems = append(problems, client.Delete(ctx, event))
		}
	}
	return errors.Join(problems...)
}
