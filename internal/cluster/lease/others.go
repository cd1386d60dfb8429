package lease

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// runLeases are the leases of the runs, in all namespaces.
var runLeases = kube.Scope{Kind: leaseKind, Labels: roleLabel + "=" + roleRun}

// lastWrite is stamped by the API server, so the clocks of the runs' machines do not matter.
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

// isDead judges a run's lease by a period in which renewing was possible. An outage, which silences all runs, is no part of one.
func isDead(lease *kube.Object, observed period) bool {
	silence := observed.to.Sub(lastWrite(lease))
	return silence > durationOf(lease) || min(silence, observed.to.Sub(observed.from)) > maxSilence
}

func durationOf(lease *kube.Object) time.Duration {
	return time.Duration(kube.Field[int64](lease, "spec", "leaseDurationSeconds")) * time.Second
}

// revokeIfDead deletes the lease of a dead run. The API server refuses that if the run has renewed it after all.
func (p *Presence) revokeIfDead(ctx context.Context, lease *kube.Object) error {
	if lease.GetLabels()[kube.RunLabel] == p.run || !isDead(lease, p.contact.observed()) {
		return nil
	}
	unchanged := &metav1.Preconditions{UID: new(lease.GetUID()), ResourceVersion: new(lease.GetResourceVersion())}
	err := p.client.CoordinationV1().Leases(lease.GetNamespace()).Delete(ctx, lease.GetName(), metav1.DeleteOptions{Preconditions: unchanged})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("cannot delete the %s of a dead run: %w", kube.Describe(lease), err)
	}
	return nil
}

// LiveRuns watches the runs' leases, in all namespaces, until each has either been renewed or been revoked.
func (p *Presence) LiveRuns(ctx context.Context) (map[string]bool, error) {
	live, first := map[string]bool{p.run: true}, map[string]string{}
	err := p.client.Await(ctx, runLeases, func(leases []*kube.Object) (undecided string, _ error) {
		for run, lease := range runsIn(leases) {
			if first[run] == "" {
				first[run] = lease.GetResourceVersion()
			}
			live[run] = live[run] || first[run] != lease.GetResourceVersion()
			if live[run] {
				continue
			}
			undecided = "run " + run + " may still be alive"
			if err := p.revokeIfDead(ctx, lease); err != nil {
				return "", err
			}
		}
		return undecided, nil
	})
	return live, err
}
