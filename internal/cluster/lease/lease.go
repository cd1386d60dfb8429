// Package lease lets the runs on one cluster see each other, and run conflicting scenarios one at a time.
//
// A run is alive for as long as its Lease exists. If it stops renewing the Lease, another run deletes the Lease before taking
// its place. A run whose renewals fail pauses its other API requests until a renewal succeeds, which proves that the Lease still exists.
package lease

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

const (
	roleLabel = "seatrial.test/lease"
	roleRun   = "run"
)

var leaseKind = kube.KindOf("coordination.k8s.io/v1", "Lease")

// Presence holds and renews the Lease that shows that a run is alive.
type Presence struct {
	client         *kube.Client
	namespace, run string
	lease          *kube.Object
	renewals       *renewalState
	stop           context.CancelFunc
	stopped        chan struct{}
}

// Announce creates the run's Lease and keeps renewing it. While renewals are overdue, the client's other requests wait.
// lost is called repeatedly while the run must consider itself dead.
func Announce(ctx context.Context, client *kube.Client, namespace, run string, lost func(error)) (*Presence, error) {
	p := &Presence{client: client, namespace: namespace, run: run, renewals: newRenewalState(), stopped: make(chan struct{})}
	var err error
	if p.lease, err = p.create(ctx, run, roleRun, nil); err != nil {
		return nil, fmt.Errorf("cannot announce this run in the namespace %s (the profile's leaseNamespace names another): %w", namespace, err)
	}
	ctx, p.stop = context.WithCancel(kube.Ungated(context.WithoutCancel(ctx)))
	client.SetGate(p.renewals.wait)
	go p.keepRenewing(ctx, lost)
	return p, nil
}

func (p *Presence) create(ctx context.Context, name, role string, annotations map[string]string) (*kube.Object, error) {
	lease, err := kube.Untyped(leaseKind, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name: "seatrial-" + name, Namespace: p.namespace, Labels: map[string]string{kube.RunLabel: p.run, roleLabel: role}, Annotations: annotations,
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &p.run, LeaseDurationSeconds: new(int32(leaseDuration.Seconds()))},
	})
	if err != nil {
		return nil, err
	}
	// The name is unique to this run, so an existing Lease was created by an earlier attempt of this request.
	if _, err := p.client.Create(ctx, lease); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	return lease, nil
}

// Withdraw removes the run's lease.
func (p *Presence) Withdraw(ctx context.Context) error {
	p.stop()
	<-p.stopped
	p.renewals.giveUp(errWithdrawn)
	return p.client.Delete(ctx, p.lease)
}
