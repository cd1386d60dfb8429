package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// FinalizerHeadStart is how long controllers may finalize objects before their namespace is deleted, given the limit of a teardown.
func FinalizerHeadStart(limit time.Duration) time.Duration { return min(30*time.Second, limit/4) }

// DeleteAll deletes objects, and goes on after an error.
func (c *Client) DeleteAll(ctx context.Context, objects []*Object) (err error) {
	for _, object := range objects {
		err = errors.Join(err, c.Delete(ctx, object))
	}
	return err
}

// Remove deletes objects, and then waits until they are gone.
func (c *Client) Remove(ctx context.Context, objects ...*Object) error {
	if err := c.DeleteAll(ctx, objects); err != nil {
		return err
	}
	return c.AwaitGone(ctx, objects...)
}

// AwaitGone waits for objects whose deletion has begun. It sends no other deletion, which would cancel the orphaning of their dependents.
func (c *Client) AwaitGone(ctx context.Context, objects ...*Object) error {
	for _, group := range groupByWatch(objects) {
		// NotFound means that the objects' CRD is gone too.
		if err := c.awaitGroup(ctx, group); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// groupByWatch groups the objects of one kind in one namespace, which one watch can follow.
// An object without a namespace stays alone, because its kind may have too many others.
func groupByWatch(objects []*Object) (groups [][]*Object) {
	indexes := map[Scope]int{}
	for _, object := range objects {
		scope := ScopeOf(object)
		if scope.Namespace != "" {
			scope.Name = ""
		}
		if _, known := indexes[scope]; !known {
			indexes[scope] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[scope]] = append(groups[indexes[scope]], object)
	}
	return groups
}

// scopeOfGroup returns the scope that holds a group of groupByWatch, and a function that finds the group's members in it.
// An object without a UID stands for any object of its name.
func scopeOfGroup(group []*Object) (_ Scope, isMember func(*Object) bool) {
	scope := ScopeOf(group[0])
	if len(group) > 1 && scope.Namespace != "" {
		scope.Name = ""
	}
	uids, names := sets.New[types.UID](), sets.New[string]()
	for _, object := range group {
		if object.GetUID() == "" {
			names.Insert(object.GetName())
		} else {
			uids.Insert(object.GetUID())
		}
	}
	return scope, func(object *Object) bool { return uids.Has(object.GetUID()) || names.Has(object.GetName()) }
}

func (c *Client) awaitGroup(ctx context.Context, group []*Object) error {
	scope, isMember := scopeOfGroup(group)
	return c.Await(ctx, scope, func(found []*Object) (string, error) {
		if i := slices.IndexFunc(found, isMember); i >= 0 {
			return fmt.Sprintf("%s is still there, with the finalizers %v", Describe(found[i]), found[i].GetFinalizers()), nil
		}
		return "", nil
	})
}
