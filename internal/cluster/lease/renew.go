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
	// pauseAfter is how long a run may go without renewing its Lease before it pauses its other API requests.
	// It is well below deadAfter, so the run has paused before another run can take over.
	pauseAfter = 20 * time.Second
	// deadAfter is how long a run may go without renewing its Lease before another run considers it dead.
	// The other run counts only the time in which its own renewals succeeded, so an outage of the API server does not count.
	deadAfter = 30 * time.Second
	// maxOutage is how long a run waits for the API server. An upgrade of a control plane with one member takes minutes.
	maxOutage = 5 * time.Minute
	// leaseDuration is how long a Lease is valid after its last renewal. After that, any other run may delete it without waiting for deadAfter.
	leaseDuration = maxOutage + time.Minute
)

var (
	errRevoked   = errors.New("this run's Lease is gone: another run considered this run dead and deleted the Lease, or a user deleted it")
	errWithdrawn = errors.New("this run has ended")
)

func (p *Presence) keepRenewing(ctx context.Context, onLost func(error)) {
	defer close(p.stopped)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
		}
		p.renew(ctx, func(reason error) {
			// Abort the scenarios first, because giveUp unblocks API requests.
			onLost(reason)
			p.renewals.giveUp(reason)
		})
	}
}

func (p *Presence) renew(ctx context.Context, giveUp func(error)) {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	sent := wallClock()
	patch := fmt.Appendf(nil, `{"spec": {"renewTime": %q}}`, sent.UTC().Format(metav1.RFC3339Micro))
	// Use the typed client, because it needs no discovery. Another request can block discovery, which would delay the renewal.
	renewed, err := p.client.CoordinationV1().Leases(p.namespace).Patch(ctx, p.lease.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		giveUp(errRevoked)
		return
	}
	if err == nil {
		p.renewals.recordRenewal(sent, lastWrite(renewed))
	} else if p.renewals.sinceLastRenewal() > maxOutage {
		giveUp(errors.Join(fmt.Errorf("this run could not renew its Lease for %v, so other runs may consider it dead", maxOutage), err))
	}
}

// wallClock returns the time without its monotonic reading. The monotonic clock can stop while a laptop sleeps, and that time must count.
func wallClock() time.Time { return time.Now().Round(0) }

// renewalState records the results of this run's Lease renewals.
type renewalState struct {
	mu sync.Mutex
	// sent is when the last successful renewal was sent, by this machine's clock.
	sent time.Time
	// uninterrupted is the latest period in which renewals succeeded with no gap longer than maxGap. Its times are from the API server's clock.
	uninterrupted period
	// lost is the reason why the run gave up its Lease, or nil. Once it is set, requests are no longer blocked, so that the run can clean up.
	lost error
	// changed is closed and replaced on every change.
	changed chan struct{}
}

type period struct{ from, to time.Time }

func newRenewalState() *renewalState {
	return &renewalState{sent: wallClock(), changed: make(chan struct{})}
}

func (c *renewalState) recordRenewal(sent, written time.Time) {
	c.update(func() {
		if written.Sub(c.uninterrupted.to) > maxGap {
			c.uninterrupted.from = written
		}
		c.sent, c.uninterrupted.to, c.lost = sent, written, nil
	})
}

func (c *renewalState) giveUp(reason error) { c.update(func() { c.lost = reason }) }

func (c *renewalState) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *renewalState) sinceLastRenewal() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return wallClock().Sub(c.sent)
}

func (c *renewalState) uninterruptedPeriod() period {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.uninterrupted
}

// wait blocks an API request while the last successful renewal is older than pauseAfter. If the run gives up meanwhile, wait returns the reason.
func (c *renewalState) wait(ctx context.Context) error {
	for held := false; ; held = true {
		c.mu.Lock()
		lost, changed := c.lost, c.changed
		c.mu.Unlock()
		switch {
		case lost != nil && held:
			return lost
		case lost != nil, c.sinceLastRenewal() < pauseAfter:
			return nil //nolint:nilerr // A run that has given up must still clean up.
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("this run cannot renew its Lease, and sends nothing else until it can: %w", context.Cause(ctx))
		}
	}
}
