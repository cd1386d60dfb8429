package lease

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// A ticket is a Lease that is never updated, so its resource version is its place in the line.
const (
	roleShared    = "shared-turn"
	roleExclusive = "exclusive-turn"
)

// Turn waits until no earlier scenario of any live run stands in the way: for an exclusive turn
// that is any scenario, and otherwise only an exclusive one.
func (p *Presence) Turn(ctx context.Context, id string, exclusive bool) (release func(context.Context) error, err error) {
	role := roleShared
	if exclusive {
		role = roleExclusive
	}
	ticket, err := p.create(ctx, id, role)
	if err != nil {
		return nil, err
	}
	release = func(ctx context.Context) error { return p.client.Delete(ctx, ticket) }
	err = p.client.Await(ctx, kube.Scope{Kind: leaseKind, Namespace: p.namespace, Labels: roleLabel}, func(leases []*kube.Object) (string, error) {
		return obstacle(leases, ticket.GetName())
	})
	if err != nil {
		releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return nil, errors.Join(err, release(releasing))
	}
	return release, nil
}

func obstacle(leases []*kube.Object, name string) (string, error) {
	i := slices.IndexFunc(leases, func(lease *kube.Object) bool { return lease.GetName() == name })
	if i < 0 {
		return "", errors.New("someone deleted the Lease " + name)
	}
	own, live := leases[i], unexpired(leases)
	for _, other := range leases {
		role := other.GetLabels()[roleLabel]
		conflicts := role == roleExclusive || role == roleShared && own.GetLabels()[roleLabel] == roleExclusive
		if conflicts && live[other.GetLabels()[kube.RunLabel]] != nil && kube.Version(other.GetResourceVersion()) < kube.Version(own.GetResourceVersion()) {
			return "it is the turn of " + other.GetName(), nil
		}
	}
	return "", nil
}
