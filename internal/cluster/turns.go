package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// turns orders the scenarios of a control plane that only this process uses. Package lease does the same across runs.
type turns struct {
	mu      sync.Mutex
	tickets []*ticket
}

type ticket struct {
	engine.Requirements
	// done is closed when the scenario has finished, or has stopped waiting.
	done chan struct{}
}

// take waits for each earlier scenario that conflicts with this one.
func (t *turns) take(ctx context.Context, requirements engine.Requirements) (release func(), err error) {
	own := &ticket{requirements, make(chan struct{})}
	t.mu.Lock()
	earlier := slices.Clone(t.tickets)
	t.tickets = append(t.tickets, own)
	t.mu.Unlock()
	release = func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.tickets = slices.DeleteFunc(t.tickets, func(other *ticket) bool { return other == own })
		close(own.done)
	}
	for _, other := range earlier {
		if !own.Exclusive && !other.Exclusive && !kube.ClaimsConflict(own.Claims, other.Claims) {
			continue
		}
		select {
		case <-other.done:
		case <-ctx.Done():
			release()
			return nil, context.Cause(ctx)
		}
	}
	return release, nil
}
