package sim

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

// Fakes that need more rounds than this at one instant are undoing each other's work.
const maxRounds = 10_000

// Now is the world's time.
func (w *World) Now() time.Time {
	if w.onWallClock() {
		return time.Now()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now
}

// Reached reports whether a moment has come. If not, the current fake gets a pass when it does.
// Timers last until the fake's next pass, which sets again those that it still needs.
func (w *World) Reached(moment time.Time) bool {
	if !w.Now().Before(moment) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current.timer.IsZero() || moment.Before(w.current.timer) {
		w.current.timer = moment
	}
	return false
}

// Settle runs the fakes until none has anything to do. No time passes.
func (w *World) Settle(ctx context.Context) error {
	order := slices.Clone(w.instances)
	for range maxRounds {
		if w.config.Seed != 0 {
			w.random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		}
		busy := false
		for _, i := range order {
			if err := w.interruption(ctx); err != nil {
				return err
			}
			busy = w.pass(ctx, i) || busy
		}
		if !busy {
			return w.interruption(ctx)
		}
	}
	w.Fail(fmt.Errorf("the fakes did not come to rest in %d rounds", maxRounds))
	return w.Err()
}

func (w *World) interruption(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return w.Err()
}

func (w *World) pass(ctx context.Context, i *instance) (ran bool) {
	w.takeTurn(ctx, i, func() {
		now := w.Now()
		w.mu.Lock()
		fake := i.fake
		if ran = fake != nil && (i.due || !i.timer.IsZero() && !now.Before(i.timer)); ran {
			i.due, i.timer = false, time.Time{}
		}
		w.mu.Unlock()
		if ran {
			fake.Pass(w)
		}
	})
	return ran
}

func (w *World) takeTurn(ctx context.Context, i *instance, work func()) {
	w.turn.Lock()
	defer w.turn.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			w.Fail(fmt.Errorf("the fake %s panicked: %v\n%s", i.Name, cause, debug.Stack()))
		}
	}()
	w.takeWatched()
	w.ctx, w.current = ctx, i
	work()
	if ctx.Err() != nil {
		// The pass was cut short, and teardown will need the rest of it.
		w.mu.Lock()
		i.due = true
		w.mu.Unlock()
	}
}

func (w *World) nextTimer() (next time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, i := range w.instances {
		if !i.timer.IsZero() && (next.IsZero() || i.timer.Before(next)) {
			next = i.timer
		}
	}
	return next
}

// Wait runs the world until done is true at rest, jumping from timer to timer, for at most the limit.
func (w *World) Wait(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	deadline := w.Now().Add(limit)
	for {
		if err := w.Settle(ctx); err != nil {
			return false, err
		}
		if done() {
			return true, nil
		}
		next := w.nextTimer()
		timedOut := next.IsZero() || next.After(deadline)
		if timedOut {
			next = deadline
		}
		w.mu.Lock()
		w.now = next
		w.mu.Unlock()
		if timedOut {
			return false, nil
		}
	}
}

// NextChange says how long it is until a fake acts by itself, if one ever will.
func (w *World) NextChange() (time.Duration, bool) {
	next := w.nextTimer()
	return next.Sub(w.Now()), !next.IsZero()
}
