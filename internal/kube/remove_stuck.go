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

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
)

// readTimeout limits one read of the remaining objects. It is separate from the user's timeout, which may be too short for a large list.
const readTimeout = 2 * time.Minute

// WaitForRemoval waits until objects that are being deleted are gone, for as long as the removal makes progress.
// If there is no progress for the duration limit, it returns the error from ExplainStuck.
func (c *Client) WaitForRemoval(ctx context.Context, limit time.Duration, objects []*Object) error {
	const checksPerLimit = 4
	fewest, idleChecks := math.MaxInt, 0
	for idleChecks < checksPerLimit {
		waiting, cancel := clock.WithTimeout(ctx, limit/checksPerLimit)
		err := c.WaitUntilGone(waiting, objects...)
		timedOut := errors.Is(context.Cause(waiting), context.DeadlineExceeded) && ctx.Err() == nil
		cancel()
		if err == nil || !timedOut {
			return err
		}
		count, err := c.countObstacles(ctx, objects)
		if err == nil && count == 0 {
			return nil
		}
		// Only a new minimum counts as progress. Otherwise a controller that keeps replacing objects could extend the wait forever.
		if idleChecks++; err == nil && count < fewest {
			fewest, idleChecks = count, 0
		}
	}
	return c.ExplainStuck(ctx, objects)
}

// countObstacles measures the progress of a removal. It returns 0 if the objects are gone. Otherwise it counts the remaining objects, everything in their
// namespaces, and all their finalizers. The namespaces matter because one object often waits for many, as a queue does for its workloads.
func (c *Client) countObstacles(ctx context.Context, objects []*Object) (count int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	left, err := c.remaining(ctx, objects)
	if err != nil || len(left) == 0 {
		return 0, err
	}
	for _, namespace := range NamespacesOf(objects) {
		inside, err := c.Inventory(ctx, namespace, "")
		// A failed list would lower the count, and look like progress. A forbidden list is harmless, because it fails every time.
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

// remaining returns the current state of the objects that still exist. An object without a UID matches any object of the same name.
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

// StuckError names the deleted objects that still exist, and what blocks their removal.
type StuckError struct {
	// Finalizers has the finalizers of those objects. For a namespace, it also has those of its contents.
	Finalizers sets.Set[string]
	lines      []string
}

func (e *StuckError) Error() string { return strings.Join(e.lines, "\n") }

// ExplainStuck returns a *StuckError for the deleted objects that are still there, and nil if all are gone.
func (c *Client) ExplainStuck(ctx context.Context, deleted []*Object) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	left, err := c.remaining(ctx, deleted)
	if len(left) == 0 {
		return err
	}
	stuck := &StuckError{Finalizers: sets.New[string]()}
	for i, object := range left {
		blockers := []*Object{object}
		if object.GroupVersionKind() == Namespace {
			inside, _ := c.Inventory(ctx, object.GetName(), "")
			blockers = append(blockers, inside...)
		}
		var reasons []string
		for _, blocker := range blockers {
			stuck.Finalizers.Insert(blocker.GetFinalizers()...)
			if finalizers := blocker.GetFinalizers(); len(finalizers) > 0 {
				reasons = append(reasons, fmt.Sprintf("  %s has the finalizers %v", Describe(blocker), finalizers))
			} else if grace := blocker.GetDeletionGracePeriodSeconds(); grace != nil && *grace > 0 {
				reasons = append(reasons, fmt.Sprintf("  %s has not stopped, and has a grace period of %d s", Describe(blocker), *grace))
			}
		}
		if i < MaxListed {
			stuck.lines = slices.Concat(stuck.lines, []string{Describe(object) + " is stuck"}, reasons[:min(len(reasons), MaxListed)])
		}
	}
	if len(left) > MaxListed {
		stuck.lines = append(stuck.lines, fmt.Sprintf("and %d more are stuck", len(left)-MaxListed))
	}
	return stuck
}
