package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// leftovers are the objects that have a label of a dead run.
type leftovers struct {
	// created holds the objects that the run created itself. labelled holds the objects to which someone else added the run's label.
	created, labelled []*kube.Object
	changed           []*kube.Object
	// records are the Secrets that hold the old values of other objects.
	records []*kube.Object
	// unsearched names the kinds that could not be searched.
	unsearched error
}

func runOf(object *kube.Object) string { return object.GetLabels()[kube.RunLabel] }

// search finds the leftovers. It lists the objects before it looks for live runs, so that a run that starts in between is not mistaken for dead.
func (s *sweeper) search(ctx context.Context) (left leftovers, _ error) {
	found, err := s.client.Inventory(ctx, "", kube.RunLabel)
	if err != nil {
		left.unsearched = fmt.Errorf("more may be left, because some kinds could not be searched: %w", err)
	}
	for _, kind := range undo.Kinds {
		changed, err := s.client.List(ctx, kube.Scope{Kind: kind, Labels: undo.ChangedByLabel})
		if err != nil {
			return left, err
		}
		left.changed = append(left.changed, changed...)
	}
	// A user who may not list Secrets learns that from left.unsearched.
	if left.records, err = s.client.List(ctx, kube.Scope{Kind: kube.Secret, Labels: undo.RecordLabel}); err != nil && !apierrors.IsForbidden(err) {
		return left, err
	}
	defer progress.Waitingf("waiting to see which runs still renew their lease")()
	live, err := s.liveRuns(ctx)
	left.changed = slices.DeleteFunc(left.changed, func(o *kube.Object) bool { return live[o.GetLabels()[undo.ChangedByLabel]] })
	left.records = slices.DeleteFunc(left.records, func(o *kube.Object) bool { return live[o.GetLabels()[undo.RecordLabel]] })
	slices.SortStableFunc(found, byDescription)
	for _, object := range found {
		switch {
		case live[runOf(object)]:
		case origin.HasRunsLabel(object):
			left.created = append(left.created, object)
		default:
			left.labelled = append(left.labelled, object)
		}
	}
	return left, err
}

func byDescription(a, b *kube.Object) int { return strings.Compare(kube.Describe(a), kube.Describe(b)) }
