package lease

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// A scenario that waits for its turn creates a Lease, called a ticket. A ticket is never updated, so its resource version gives its position in the queue.
const (
	roleShared    = "shared-turn"
	roleExclusive = "exclusive-turn"
)

const (
	claimsAnnotation = "seatrial.test/claims"
	podsAnnotation   = "seatrial.test/room"
)

// Room describes the node capacity that a scenario needs.
type Room struct {
	Pods []capacity.Amounts
	// Holds reports whether the cluster can run the given pods at the same time. It may be nil.
	Holds func(pods []capacity.Amounts) bool
}

// Turn waits until no earlier scenario of any live run blocks this one. An earlier scenario blocks it if either of them is
// exclusive, if their claims conflict, or if the cluster cannot hold the pods of both.
func (p *Presence) Turn(ctx context.Context, id string, exclusive bool, claims []kube.Claim, room Room) (release func(context.Context) error, err error) {
	role := roleShared
	if exclusive {
		role = roleExclusive
	}
	encoded, err := json.Marshal(claims)
	if err != nil {
		return nil, err
	}
	pods, err := json.Marshal(room.Pods)
	if err != nil {
		return nil, err
	}
	ticket, err := p.create(ctx, id, role, map[string]string{claimsAnnotation: string(encoded), podsAnnotation: string(pods)})
	if err != nil {
		return nil, err
	}
	release = func(ctx context.Context) error { return p.client.Delete(ctx, ticket) }
	err = p.client.WaitFor(ctx, kube.Scope{Kind: leaseKind, Namespace: p.namespace, Labels: roleLabel}, func(leases []*kube.Object) (string, error) {
		other, err := obstacle(leases, ticket.GetName(), room)
		if other == nil {
			return "", err
		}
		return "it is the turn of " + other.GetName(), p.revokeIfDead(ctx, runsIn(leases)[other.GetLabels()[kube.RunLabel]])
	})
	if err != nil {
		releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return nil, errors.Join(err, release(releasing))
	}
	return release, nil
}

// obstacle returns an earlier ticket that blocks the named one, or nil. A ticket is valid only while its run's lease exists.
func obstacle(leases []*kube.Object, name string, room Room) (*kube.Object, error) {
	i := slices.IndexFunc(leases, func(lease *kube.Object) bool { return lease.GetName() == name })
	if i < 0 {
		return nil, errors.New("someone deleted the Lease " + name)
	}
	own, live := leases[i], runsIn(leases)
	if live[own.GetLabels()[kube.RunLabel]] == nil {
		return nil, errRevoked
	}
	pods := slices.Clone(room.Pods)
	for _, other := range leases {
		isEarlier := kube.Version(other.GetResourceVersion()) < kube.Version(own.GetResourceVersion())
		if !isEarlier || live[other.GetLabels()[kube.RunLabel]] == nil {
			continue
		}
		theirs := podsOf(other)
		pods = append(pods, theirs...)
		if conflicts(own, other) || room.Holds != nil && len(theirs) > 0 && !room.Holds(pods) {
			return other, nil
		}
	}
	return nil, nil
}

func conflicts(ticket, other *kube.Object) bool {
	switch other.GetLabels()[roleLabel] {
	case roleExclusive:
		return true
	case roleShared:
		return ticket.GetLabels()[roleLabel] == roleExclusive || kube.ClaimsConflict(claimsOf(ticket), claimsOf(other))
	}
	return false
}

func claimsOf(ticket *kube.Object) (claims []kube.Claim) {
	_ = json.Unmarshal([]byte(ticket.GetAnnotations()[claimsAnnotation]), &claims)
	return claims
}

func podsOf(ticket *kube.Object) (pods []capacity.Amounts) {
	_ = json.Unmarshal([]byte(ticket.GetAnnotations()[podsAnnotation]), &pods)
	return pods
}
