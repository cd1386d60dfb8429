package kube

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/workqueue"
)

// parallelLists is the number of concurrent list requests. One at a time would be slow on a remote cluster with hundreds of kinds.
const parallelLists = 8

// Inventory lists the objects of every kind that can be listed and deleted, in one namespace or, for "", in the whole cluster.
// If it cannot read some kinds, it returns the other objects together with an *InventoryError.
func (c *Client) Inventory(ctx context.Context, namespace, labels string) ([]*Object, error) {
	groups, err := discovery.ServerPreferredResources(c.Discovery())
	var scopes []Scope
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			if namespace == "" || resource.Namespaced {
				scopes = append(scopes, Scope{Kind: KindOf(group.GroupVersion, resource.Kind), Namespace: namespace, Labels: labels})
			}
		}
	}
	found, problems := make([][]*Object, len(scopes)), make([]error, len(scopes))
	workqueue.ParallelizeUntil(ctx, parallelLists, len(scopes), func(i int) {
		found[i], problems[i] = c.List(ctx, scopes[i])
		// Ignore a kind whose CRD was deleted after discovery.
		if isGone(problems[i]) {
			problems[i] = nil
		}
	})
	failure := &InventoryError{}
	if discovery.IsGroupDiscoveryFailedError(err) {
		failure.Discovery, err = err, nil
	}
	failure.Lists = slices.DeleteFunc(append(problems, err, ctx.Err()), func(err error) bool { return err == nil })
	if len(failure.Unwrap()) == 0 {
		return slices.Concat(found...), nil
	}
	return slices.Concat(found...), failure
}

// InventoryError describes the kinds that Inventory could not read.
type InventoryError struct {
	// Discovery names the API groups whose servers are down, or is nil. Kubernetes does not finish deleting a namespace while there are any.
	Discovery error
	// Lists has an error for each kind that could not be listed.
	Lists []error
}

func (e *InventoryError) Error() string { return errors.Join(e.Unwrap()...).Error() }

func (e *InventoryError) Unwrap() []error {
	if e.Discovery == nil {
		return e.Lists
	}
	return append([]error{e.Discovery}, e.Lists...)
}

// FailedLists returns the errors of the kinds that an inventory could not list.
func FailedLists(err error) []error {
	if failure, ok := errors.AsType[*InventoryError](err); ok {
		return slices.Clone(failure.Lists)
	}
	return nil
}

// NamespacesOf returns the namespaces of the objects. A Namespace object counts as its own namespace.
func NamespacesOf(objects []*Object) []string {
	namespaces := sets.New[string]()
	for _, object := range objects {
		namespaces.Insert(object.GetNamespace())
		if object.GroupVersionKind() == Namespace {
			namespaces.Insert(object.GetName())
		}
	}
	return sets.List(namespaces.Delete(""))
}

// IsEvent reports whether an object is an event, in either of the API groups that serve them.
func IsEvent(object *Object) bool {
	kind := object.GroupVersionKind()
	return kind.Kind == Event.Kind && (kind.Group == "" || kind.Group == "events.k8s.io")
}

// PermittedInventory is like Inventory for all labels. It skips the kinds that the user may not list, because few users may list all.
func (c *Client) PermittedInventory(ctx context.Context, namespace string) ([]*Object, error) {
	contents, err := c.Inventory(ctx, namespace, "")
	return contents, errors.Join(slices.DeleteFunc(FailedLists(err), apierrors.IsForbidden)...)
}
