package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
)

// readTimeout bounds one look at what is left. It does not depend on the user's limit, which may be shorter than a large list takes.
const readTimeout = 2 * time.Minute

// AwaitRemoval waits for objects whose deletion has begun, for as long as the removal makes progress.
// If it makes none for the length of the limit, AwaitRemoval returns what ExplainStuck says.
func (c *Client) AwaitRemoval(ctx context.Context, limit time.Duration, objects []*Object) error {
	const looksPerLimit = 4
	fewest, idleLooks := math.MaxInt, 0
	for idleLooks < looksPerLimit {
		waiting, cancel := context.WithTimeout(ctx, limit/looksPerLimit)
		err := c.AwaitGone(waiting, objects...)
		timedOut := waiting.Err() != nil && ctx.Err() == nil
		cancel()
		if err == nil || !timedOut {
			return err
		}
		count, err := c.countObstacles(ctx, objects)
		if err == nil && count == 0 {
			return nil
		}
		// Only a new low counts, so that a controller which keeps replacing objects cannot keep the wait going.
		if idleLooks++; err == nil && count < fewest {
			fewest, idleLooks = count, 0
		}
	}
	return c.ExplainStuck(ctx, objects)
}

// countObstacles returns 0 if the objects are gone. Otherwise it counts what is left of them and in their namespaces, and its finalizers.
// The namespaces matter because one object often waits for many, as a queue does for its workloads.
func (c *Client) countObstacles(ctx context.Context, objects []*Object) (count int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	left, err := c.remaining(ctx, objects)
	if err != nil || len(left) == 0 {
		return 0, err
	}
	for _, namespace := range NamespacesOf(objects) {
		inside, err := c.Inventory(ctx, namespace, "")
		// A list that failed would look like progress. One that is forbidden fails each time.
		if failed := slices.DeleteFunc(FailedLists(err), apierrors.IsForbidden); len(failed) > 0 {
			return 0, failed[0]
		}
		left = append(left, slices.DeleteFunc(inside, IsEvent)...)
	}
	for _, object := range left {
		count += 1 + len(object.GetFinalizers())
	}
	return count, nil
}

// remaining returns the current state of those objects that still exist. An object without a UID stands for any object of its name.
func (c *Client) remaining(ctx context.Context, objects []*Object) (left []*Object, _ error) {
	for _, group := range groupByWatch(objects) {
		scope, isMember := scopeOfGroup(group)
		found, err := c.List(ctx, scope)
		if err != nil && !isGone(err) {
			return nil, fmt.Errorf("%s may still be there: %w", Describe(group[0]), err)
		}
		left = append(left, slices.DeleteFunc(found, func(object *Object) bool { return !isMember(object) })...)
	}
	return left, nil
}

func isGone(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// StuckError names deleted objects that are still there, and what holds them.
type StuckError struct {
	// Finalizers are all that are on those objects, and on the contents of those that are namespaces.
	Finalizers sets.Set[string]
	lines      []string
}

func (e *StuckError) Error() string { return strings.Join(e.lines, "\n") }

// ExplainStuck returns a *StuckError for the deleted objects that are still there, and nil if all are gone.
func (c *Client) ExplainStuck(ctx context.Context, deleted []*Object) error {
	const shown = 5
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	left, err := c.remaining(ctx, deleted)
	if len(left) == 0 {
		return err
	}
	stuck := &StuckError{Finalizers: sets.New[string]()}
	for i, object := range left {
		holders := []*Object{object}
		if object.GroupVersionKind() == Namespace {
			inside, _ := c.Inventory(ctx, object.GetName(), "")
			holders = append(holders, inside...)
		}
		var reasons []string
		for _, holder := range holders {
			stuck.Finalizers.Insert(holder.GetFinalizers()...)
			if finalizers := holder.GetFinalizers(); len(finalizers) > 0 {
				reasons = append(reasons, fmt.Sprintf("  %s has the finalizers %v", Describe(holder), finalizers))
			} else if grace := holder.GetDeletionGracePeriodSeconds(); grace != nil && *grace > 0 {
				reasons = append(reasons, fmt.Sprintf("  %s has not stopped, and has a grace period of %d s", Describe(holder), *grace))
			}
		}
		if i < shown {
			stuck.lines = slices.Concat(stuck.lines, []string{Describe(object) + " is stuck"}, reasons[:min(len(reasons), shown)])
		}
	}
	if len(left) > shown {
		stuck.lines = append(stuck.lines, fmt.Sprintf("and %d more are stuck", len(left)-shown))
	}
	return stuck
}

// NameTeardownLimit adds to a *StuckError which setting limited the wait. It returns any other error as it is.
func NameTeardownLimit(err error, limit time.Duration) error {
	if _, isStuck := errors.AsType[*StuckError](err); !isStuck {
		return err
	}
	return fmt.Errorf("%w\nthe removal made no progress for %s, which is the profile's timeouts.teardown", err, limit)
}
