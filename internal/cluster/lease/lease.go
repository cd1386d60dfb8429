// Package lease lets the runs on one cluster know of each other, and take turns.
package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Lifetime is how long a run may stay silent before it counts as dead. A run that cannot
// renew its lease gives up well before that, so that no sweep meets it alive.
var Lifetime = 30 * time.Second

const (
	roleLabel = "seatrial.test/lease"
	roleRun   = "run"
)

var leaseKind = kube.KindOf("coordination.k8s.io/v1", "Lease")

// Presence is a live run's lease.
type Presence struct {
	client         *kube.Client
	namespace, run string
	lease          *kube.Object
	stop           context.CancelFunc
	stopped        chan struct{}
}

// Announce creates the run's lease and keeps it fresh. Lost is called if that stops working.
func Announce(ctx context.Context, client *kube.Client, namespace, run string, lost func(error)) (*Presence, error) {
	p := &Presence{client: client, namespace: namespace, run: run, stopped: make(chan struct{})}
	var err error
	if p.lease, err = p.create(ctx, run, roleRun, nil); err != nil {
		return nil, fmt.Errorf("cannot announce this run in the namespace %s (the profile's leaseNamespace names another): %w", namespace, err)
	}
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	go p.renew(ctx, lost)
	return p, nil
}

func (p *Presence) create(ctx context.Context, name, role string, annotations map[string]string) (*kube.Object, error) {
	lease, err := kube.Untyped(leaseKind, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name: "seatrial-" + name, Namespace: p.namespace, Labels: map[string]string{kube.RunLabel: p.run, roleLabel: role}, Annotations: annotations,
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &p.run, LeaseDurationSeconds: new(int32(Lifetime.Seconds()))},
	})
	if err != nil {
		return nil, err
	}
	// The name is ours alone, so one that exists is an earlier try of this request.
	if _, err := p.client.Create(ctx, lease); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	return lease, nil
}

func (p *Presence) renew(ctx context.Context, lost func(error)) {
	defer close(p.stopped)
	// Without its monotonic reading, the time also counts a laptop's sleep.
	for renewed := time.Now().Round(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(Lifetime / 15):
		}
		attempt, cancel := context.WithTimeout(ctx, Lifetime/6)
		_, err := p.client.Merge(attempt, p.lease, map[string]any{"spec": map[string]any{"renewTime": metav1.NowMicro()}})
		cancel()
		if ctx.Err() == nil && (time.Since(renewed) > Lifetime*2/3 || apierrors.IsNotFound(err)) {
			lost(errors.Join(errors.New("this run could not renew its lease, so others may take it for dead"), err))
		}
		if err == nil {
			renewed = time.Now().Round(0)
		}
	}
}

// Withdraw removes the run's lease.
func (p *Presence) Withdraw(ctx context.Context) error {
	p.stop()
	<-p.stopped
	return p.client.Delete(ctx, p.lease)
}

// lastWrite is stamped by the API server, so the clocks of the runs' machines do not matter.
func lastWrite(lease *kube.Object) time.Time {
	last := lease.GetCreationTimestamp().Time
	for _, entry := range lease.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// unexpired returns the lease of each run that has been heard of within its lifetime.
func unexpired(leases []*kube.Object) map[string]*kube.Object {
	var now time.Time
	for _, lease := range leases {
		if written := lastWrite(lease); written.After(now) {
			now = written
		}
	}
	runs := map[string]*kube.Object{}
	for _, lease := range leases {
		lifetime := time.Duration(kube.Field[int64](lease, "spec", "leaseDurationSeconds")) * time.Second
		if lease.GetLabels()[roleLabel] == roleRun && now.Sub(lastWrite(lease)) <= lifetime {
			runs[lease.GetLabels()[kube.RunLabel]] = lease
		}
	}
	return runs
}

// LiveRuns watches the runs' leases, in all namespaces, until each has either been renewed or expired.
func (p *Presence) LiveRuns(ctx context.Context) (map[string]bool, error) {
	live, first := map[string]bool{p.run: true}, map[string]string{}
	err := p.client.Await(ctx, kube.Scope{Kind: leaseKind, Labels: roleLabel + "=" + roleRun}, func(leases []*kube.Object) (undecided string, _ error) {
		for run, lease := range unexpired(leases) {
			if first[run] == "" {
				first[run] = lease.GetResourceVersion()
			}
			live[run] = live[run] || first[run] != lease.GetResourceVersion()
			if !live[run] {
				undecided = "run " + run + " may still be alive"
			}
		}
		return undecided, nil
	})
	return live, err
}
