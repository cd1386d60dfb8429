package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// carryOut follows a scenario's teardown. Others' dependents are freed first, and CRDs go after their objects.
func (p sweepPlan) carryOut(ctx context.Context, client *kube.Client, limit time.Duration) error {
	await := func(objects ...*kube.Object) error { return client.AwaitRemoval(ctx, limit, objects) }
	remove := func(objects []*kube.Object) error {
		if err := client.DeleteAll(ctx, objects); err != nil {
			return err
		}
		return await(objects...)
	}
	var objects, inside, crds []*kube.Object
	for _, family := range p.families {
		family, _, err := p.judge.Detach(ctx, family)
		if err != nil {
			return err
		}
		// All members are deleted below, so the orphans are too.
		if _, err := client.Release(ctx, family, func(owner *kube.Object) error { return await(owner) }); err != nil {
			return err
		}
		for _, member := range family.Members {
			switch {
			case member.GroupVersionKind() == kube.CRD:
				crds = append(crds, member)
			case p.namespaces.Has(member.GetNamespace()):
				inside = append(inside, member)
			default:
				objects = append(objects, member)
			}
		}
	}
	if err := finalizeCustomObjects(ctx, client, inside, limit); err != nil {
		return err
	}
	if err := remove(objects); err != nil {
		return err
	}
	return errors.Join(remove(crds), client.ReclaimVolumes(ctx, objects), removeEvents(ctx, client, objects))
}

// finalizeCustomObjects deletes the custom objects that a finalizer holds ahead of their namespaces, as a teardown does.
// A controller can create nothing in a namespace that is being deleted. Kubernetes also removes nothing else from it before its pods,
// while Kueue holds the pods of a group until their Workload is gone. A finalizer that stays is no error yet.
func finalizeCustomObjects(ctx context.Context, client *kube.Client, objects []*kube.Object, limit time.Duration) error {
	var owners, held []*kube.Object
	for _, object := range objects {
		if scheme.Scheme.Recognizes(object.GroupVersionKind()) || len(object.GetOwnerReferences()) > 0 && !kube.IsOwnedByPod(object) {
			continue
		}
		family := kube.FamilyOf([]*kube.Object{object}, objects, func(*kube.Object) bool { return false })
		if members := slices.DeleteFunc(family.Members, func(o *kube.Object) bool { return len(o.GetFinalizers()) == 0 }); len(members) > 0 {
			owners, held = append(owners, object), append(held, members...)
		}
	}
	if err := client.DeleteAll(ctx, owners); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, kube.FinalizerHeadStart(limit))
	defer cancel()
	_ = client.AwaitGone(waiting, held...)
	return nil
}

// removeEvents deletes the events about some objects. Those that it may not list expire by themselves.
func removeEvents(ctx context.Context, client *kube.Client, about []*kube.Object) error {
	uids := kube.UIDs(about)
	var problems []error
	for _, namespace := range kube.NamespacesOf(about) {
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
