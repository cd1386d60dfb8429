package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// runLeases selects the Leases of all runs, in all namespaces.
var runLeases = kube.Scope{Kind: leaseKind, Labels: roleLabel + "=" + roleRun}

// lastWrite returns when the Lease was last written. The API server sets that time, so the clocks of the runs' machines do not matter.
func lastWrite(lease metav1.Object) time.Time {
	last := lease.GetCreationTimestamp().Time
	for _, entry := range lease.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// runsIn returns the lease of each run.
func runsIn(leases []*kube.Object) map[string]*kube.Object {
	runs := map[string]*kube.Object{}
	for _, lease := range leases {
		if lease.GetLabels()[roleLabel] == roleRun {
			runs[lease.GetLabels()[kube.RunLabel]] = lease
		}
	}
	return runs
}

// isDead reports whether a Lease has expired, or went unrenewed for too long while this run could renew its own. An outage alone stops all renewals.
func isDead(lease *kube.Object, observed period) bool {
	silence := observed.to.Sub(lastWrite(lease))
	return silence > durationOf(lease) || min(silence, observed.to.Sub(observed.from)) > deadAfter
}

func durationOf(lease *kube.Object) time.Duration {
	return time.Duration(kube.Field[int64](lease, "spec", "leaseDurationSeconds")) * time.Second
}

// revokeIfDead deletes the Lease of a dead run. A precondition makes the deletion fail if that run has renewed the Lease in the meantime.
func (p *Presence) revokeIfDead(ctx context.Context, lease *kube.Object) error {
	if lease.GetLabels()[kube.RunLabel] == p.run || !isDead(lease, p.renewals.uninterruptedPeriod()) {
		return nil
	}
	unchanged := &metav1.Preconditions{UID: new(lease.GetUID()), ResourceVersion: new(lease.GetResourceVersion())}
	err := p.client.CoordinationV1().Leases(lease.GetNamespace()).Delete(ctx, lease.GetName(), metav1.DeleteOptions{Preconditions: unchanged})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("cannot delete the %s of a dead run: %w", kube.Describe(lease), err)
	}
	return nil
}

// liveness finds the live runs, by comparing the resource version of each run's Lease with the first version that was seen.
type liveness struct {
	live  map[string]bool
	first map[string]string
}

// silent records the leases, and returns those that have not been renewed so far.
func (l liveness) silent(leases []*kube.Object) (silent []*kube.Object) {
	for run, lease := range runsIn(leases) {
		l.first[run] = cmp.Or(l.first[run], lease.GetResourceVersion())
		if l.live[run] = l.live[run] || l.first[run] != lease.GetResourceVersion(); !l.live[run] {
			silent = append(silent, lease)
		}
	}
	return silent
}

// LiveRuns watches the runs' leases, in all namespaces, until each has either been renewed or been revoked.
func (p *Presence) LiveRuns(ctx context.Context) (map[string]bool, error) {
	runs := liveness{map[string]bool{p.run: true}, map[string]string{}}
	return runs.live, p.client.WaitFor(ctx, runLeases, func(leases []*kube.Object) (undecided string, err error) {
		for _, lease := range runs.silent(leases) {
			undecided, err = "run "+lease.GetLabels()[kube.RunLabel]+" may still be alive", errors.Join(err, p.revokeIfDead(ctx, lease))
		}
		return undecided, err
	})
}

// ObserveLiveRuns is like LiveRuns, but does not write. The caller has no Lease of its own from which to read the API server's clock,
// so a run counts as dead only after the caller has watched its Lease go unrenewed for long enough.
func ObserveLiveRuns(ctx context.Context, client *kube.Client) (map[string]bool, error) {
	runs, began := liveness{map[string]bool{}, map[string]string{}}, time.Now()
	return runs.live, wait.PollUntilContextCancel(ctx, renewEvery/2, true, func(ctx context.Context) (decided bool, _ error) {
		watched := time.Since(began)
		leases, err := client.List(ctx, runLeases)
		return !slices.ContainsFunc(runs.silent(leases), func(lease *kube.Object) bool { return watched <= min(durationOf(lease), deadAfter) }), err
	})
}
