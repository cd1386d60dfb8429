package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// pollInterval is how often a hook's condition is tried when nothing changes.
const pollInterval = 10 * time.Second

// waiter lets time pass while the invariants hold, and tells the user what a long wait is for.
type waiter struct {
	// name is the scenario's.
	name       string
	clock      Clock
	cache      *cache
	invariants *invariants
}

// until returns when done is true or fails, an invariant breaks, or the limit is over.
func (w *waiter) until(ctx context.Context, limit time.Duration, describe func() string, done func() (bool, error)) (bool, error) {
	defer progress.Waiting(func() string {
		return fmt.Sprintf("%s: %.300s", w.name, strings.Join(strings.Fields(w.cache.secrets.redact(describe())), " "))
	})()
	var cause error
	isDone, err := w.clock.Wait(ctx, limit, w.cache.changed, func() (isDone bool) {
		cause = w.invariants.check(ctx)
		if cause == nil {
			isDone, cause = done()
		}
		return isDone || cause != nil
	})
	if err := cmp.Or(err, cause); err != nil {
		return false, err
	}
	return isDone, nil
}

// poll is until for a hook, whose judge says what is missing. Each new text is passed to report.
func (w *waiter) poll(ctx context.Context, limit time.Duration, judge func() (missing string, err error), report func(missing string)) error {
	var last atomic.Value
	last.Store("")
	defer w.pollEvery(pollInterval)()
	done, err := w.until(ctx, limit, func() string { return last.Load().(string) }, func() (bool, error) {
		missing, err := judge()
		previous := last.Swap(missing)
		if missing != "" && missing != previous {
			report(missing)
		}
		return missing == "", err
	})
	if done || err != nil {
		return err
	}
	return hook.Failf("%s: %s", w.timeoutMessage(limit), last.Load())
}

// pollEvery wakes the wait at an interval, for what no watch shows, such as a server that begins to answer.
func (w *waiter) pollEvery(interval time.Duration) (stop func()) {
	stopped := make(chan struct{})
	go wait.Until(func() { kube.Notify(w.cache.changed) }, interval, stopped)
	return func() { close(stopped) }
}

func (w *waiter) timeoutMessage(limit time.Duration) string {
	if outlook := w.clock.Outlook(); outlook != "" {
		return fmt.Sprintf("not true within %s (%s)", limit, outlook)
	}
	return fmt.Sprintf("not true within %s", limit)
}

// announce prints the text if done is not called soon.
func (w *waiter) announce(text string) (done func()) {
	return progress.Waitingf("%s: %s", w.name, text)
}
