package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// DeleteAll deletes objects. It continues after an error, and returns all errors.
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
	return c.WaitUntilGone(ctx, objects...)
}

// WaitUntilGone waits until objects that are being deleted are gone.
// It does not delete them again, because that would cancel the orphaning of their dependents.
func (c *Client) WaitUntilGone(ctx context.Context, objects ...*Object) error {
	for _, group := range groupByWatch(objects) {
		scope, isMember := scopeOfGroup(group)
		err := c.WaitFor(ctx, scope, func(found []*Object) (string, error) {
			if i := slices.IndexFunc(found, isMember); i >= 0 {
				return fmt.Sprintf("%s is still there, with the finalizers %v", Describe(found[i]), found[i].GetFinalizers()), nil
			}
			return "", nil
		})
		// NotFound means that the objects' CRD is gone too.
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// groupByWatch groups objects by kind and namespace, so that one watch covers each group.
// A cluster-scoped object gets a group of its own, because its kind may have too many objects to watch.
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

// scopeOfGroup returns the scope that covers a group from groupByWatch, and a function that recognizes the group's members.
// An object without a UID matches any object of the same name.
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
