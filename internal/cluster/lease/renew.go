package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	renewEvery   = 2 * time.Second
	renewTimeout = 5 * time.Second
	// maxGap is the longest time between two renewals that does not count as an interruption.
	maxGap = 10 * time.Second
	// doubtAfter is when a run stops sending. It is well before maxSilence, so that none of its requests overlaps with a run that replaces it.
	doubtAfter = 20 * time.Second
	// maxSilence is how long a run may stay silent while another renews without interruption.
	maxSilence = 30 * time.Second
	// maxOutage is how long a run waits for the API server. An upgrade of a control plane with one member takes minutes.
	maxOutage = 5 * time.Minute
	// leaseDuration is the silence after which a run counts as dead, even for a run that has not watched it.
	leaseDuration = maxOutage + time.Minute
)

var (
	errRevoked   = errors.New("this run's Lease is gone: another run has taken it for dead, or a user has deleted it")
	errWithdrawn = errors.New("this run has ended")
)

func (p *Presence) keepRenewing(ctx context.Context, lost func(error)) {
	defer close(p.stopped)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
		}
		p.renew(ctx, func(reason error) {
			// The scenarios end before any request is let through.
			lost(reason)
			p.contact.giveUp(reason)
		})
	}
}

func (p *Presence) renew(ctx context.Context, giveUp func(error)) {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	sent := wallClock()
	patch := fmt.Appendf(nil, `{"spec": {"renewTime": %q}}`, sent.UTC().Format(metav1.RFC3339Micro))
	// The typed client needs no discovery, which another request may hold up.
	renewed, err := p.client.CoordinationV1().Leases(p.namespace).Patch(ctx, p.lease.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		giveUp(errRevoked)
		return
	}
	if err == nil {
		p.contact.confirm(sent, lastWrite(renewed))
	} else if p.contact.silence() > maxOutage {
		giveUp(errors.Join(fmt.Errorf("this run could not renew its Lease for %v, so others may take it for dead", maxOutage), err))
	}
}

// wallClock has no monotonic reading, so that differences also count a laptop's sleep.
func wallClock() time.Time { return time.Now().Round(0) }

// contact is what a run knows of its own renewals.
type contact struct {
	mu sync.Mutex
	// sent is when the last successful renewal was sent, by this machine's clock.
	sent time.Time
	// unbroken is the time through which renewals have succeeded without interruption, by the API server's clock.
	unbroken period
	// lost is why the run has given up. Requests then pass, so that it can clean up.
	lost error
	// changed is closed and replaced on every change.
	changed chan struct{}
}

type period struct{ from, to time.Time }

func newContact() *contact { return &contact{sent: wallClock(), changed: make(chan struct{})} }

func (c *contact) confirm(sent, written time.Time) {
	c.update(func() {
		if written.Sub(c.unbroken.to) > maxGap {
			c.unbroken.from = written
		}
		c.sent, c.unbroken.to, c.lost = sent, written, nil
	})
}

func (c *contact) giveUp(reason error) { c.update(func() { c.lost = reason }) }

func (c *contact) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *contact) silence() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return wallClock().Sub(c.sent)
}

func (c *contact) observed() period {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unbroken
}

// wait holds a request while the lease is in doubt. It refuses one that was still held when the run gave up.
func (c *contact) wait(ctx context.Context) error {
	for held := false; ; held = true {
		c.mu.Lock()
		lost, changed := c.lost, c.changed
		c.mu.Unlock()
		switch {
		case lost != nil && held:
			return lost
		case lost != nil, c.silence() < doubtAfter:
			return nil //nolint:nilerr // A run that has given up must still clean up.
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("this run cannot renew its Lease, and sends nothing else until it can: %w", context.Cause(ctx))
		}
	}
}
