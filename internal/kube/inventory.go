package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/workqueue"
)

// parallelLists keeps an inventory short on a distant cluster with hundreds of kinds.
const parallelLists = 8

// Inventory lists the objects of every kind that can be listed and deleted, in a namespace or, for "", everywhere.
// It returns what it could read, with an error for the rest.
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
	workqueue.ParallelizeUntil(ctx, parallelLists, len(scopes), func(i int) { found[i], problems[i] = c.List(ctx, scopes[i]) })
	return slices.Concat(found...), errors.Join(err, errors.Join(problems...), ctx.Err())
}

// ExplainStuck returns an error that names each deleted object that is still there, and the finalizers that hold it.
// It returns nil if all are gone.
func (c *Client) ExplainStuck(ctx context.Context, deleted []*Object) error {
	const shown = 5
	var problems []error
	for _, object := range deleted {
		current, err := c.Get(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
		switch {
		case apierrors.IsNotFound(err):
			continue
		case err != nil:
			problems = append(problems, fmt.Errorf("%s may still be there: %w", Describe(object), err))
			continue
		}
		holders := []*Object{current}
		if current.GroupVersionKind() == Namespace {
			inside, _ := c.Inventory(ctx, current.GetName(), "")
			holders = append(holders, inside...)
		}
		text := Describe(current) + " is stuck"
		holders = slices.DeleteFunc(holders, func(o *Object) bool { return len(o.GetFinalizers()) == 0 })
		for _, holder := range holders[:min(len(holders), shown)] {
			text += fmt.Sprintf("\n  %s has the finalizers %v", Describe(holder), holder.GetFinalizers())
		}
		problems = append(problems, errors.New(text))
	}
	return errors.Join(problems...)
}
