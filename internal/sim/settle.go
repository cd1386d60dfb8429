package sim

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
)

// maxRounds limits the rounds at one instant. Fakes that need more are undoing each other's work.
const maxRounds = 10_000

// Settle runs the fakes until none has anything to do. No time passes.
func (l *Loop) Settle(ctx context.Context) error {
	for range maxRounds {
		busy, err := l.round(ctx)
		if !busy && err == nil {
			busy, err = l.startCrashed(ctx)
		}
		if !busy || err != nil {
			return err
		}
	}
	l.World.Fail(fmt.Errorf("%w in %d rounds", hook.ErrNotConverged, maxRounds))
	return l.Err()
}

// round runs one pass of each fake that is due, and reports whether any fake ran.
func (l *Loop) round(ctx context.Context) (busy bool, _ error) {
	order := slices.Clone(l.World.instances)
	if l.World.config.Seed != 0 {
		l.random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
	}
	for _, i := range order {
		if err := l.interruption(ctx); err != nil {
			return false, err
		}
		busy = l.pass(ctx, i) || busy
	}
	return busy, l.interruption(ctx)
}

// Yield is called between two writes of one step, where real controllers may do all, some or none of their work. The seed chooses among these.
// With seed 0 the fakes do nothing.
func (l *Loop) Yield(ctx context.Context) error {
	if l.World.config.Seed == 0 {
		return nil
	}
	switch l.random.IntN(4) {
	case 0:
		return nil
	case 1:
		if _, err := l.round(ctx); err != nil {
			return err
		}
		_, err := l.startCrashed(ctx)
		return err
	}
	return l.Settle(ctx)
}

// interruption returns the reason to stop running the fakes, or nil.
func (l *Loop) interruption(ctx context.Context) error { return cmp.Or(context.Cause(ctx), l.Err()) }

func (l *Loop) pass(ctx context.Context, i *instance) (ran bool) {
	l.asFake(ctx, i, func() {
		now := l.World.Now()
		l.World.mu.Lock()
		fake, timer := i.fake, earlier(i.timer, i.heartbeat)
		ran = fake != nil && !i.crashed && (i.due || !timer.IsZero() && !now.Before(timer))
		if ran {
			i.due, i.timer, i.heartbeat = false, time.Time{}, time.Time{}
			i.denied, i.beganStale = false, time.Now().Before(l.World.cachesFresh)
		}
		l.World.mu.Unlock()
		if ran {
			fake(l.World)
		}
	})
	return ran
}

// asFake runs work on behalf of one fake. No other fake runs meanwhile.
func (l *Loop) asFake(ctx context.Context, i *instance, work func()) {
	l.passLock.Lock()
	defer l.passLock.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			l.World.Fail(fmt.Errorf("the fake %s panicked: %v\n%s", i.Name, cause, debug.Stack()))
		}
	}()
	l.takeWatched()
	passing, afterPass := l.passContext(ctx, i)
	defer afterPass()
	l.World.ctx, l.World.current = passing, i
	work()
	if ctx.Err() != nil {
		// The pass was interrupted. Teardown needs it to finish, so schedule another.
		l.World.mu.Lock()
		i.due = true
		l.World.mu.Unlock()
	}
}

func (l *Loop) nextTimers() (next, heartbeat time.Time) {
	l.World.mu.Lock()
	defer l.World.mu.Unlock()
	for _, i := range l.World.instances {
		next, heartbeat = earlier(next, i.timer), earlier(heartbeat, i.heartbeat)
	}
	return next, heartbeat
}

// Wait runs the world until the fakes are idle and done returns true, or until limit has passed. The clock jumps from timer to timer.
func (l *Loop) Wait(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	deadline := l.World.Now().Add(limit)
	for {
		if err := l.Settle(ctx); err != nil {
			return false, err
		}
		if done() {
			return true, nil
		}
		l.World.waitForCaches(ctx)
		next, _ := l.nextTimers()
		timedOut := next.IsZero() || next.After(deadline)
		if timedOut {
			next = deadline
		}
		l.World.mu.Lock()
		l.World.now = next
		l.World.mu.Unlock()
		if timedOut {
			return false, nil
		}
	}
}

// NextChange returns the time until the next timer of a fake, and false if there is none.
func (l *Loop) NextChange() (time.Duration, bool) {
	next, _ := l.nextTimers()
	return next.Sub(l.World.Now()), !next.IsZero()
}
