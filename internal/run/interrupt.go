package run

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// Interruptible returns a context that the first Ctrl-C or SIGTERM ends. A second one ends the process.
func Interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	// If go test dies first, writing to it must not end the cleanup.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	quiet := context.AfterFunc(ctx, func() {
		progress.Say("%v: cleaning up; a second signal leaves that to --sweep", context.Cause(ctx))
		// go test hands on a signal that the terminal has already sent to both.
		time.AfterFunc(time.Second, stop)
	})
	return ctx, func() { quiet(); stop() }
}

// beforeDeadline ends the steps while there is still time to clean up, since go test's own timeout is a panic.
func beforeDeadline(ctx context.Context, t *testing.T) (context.Context, context.CancelFunc) {
	deadline, ok := t.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	margin := min(time.Until(deadline)/3, 2*time.Minute)
	return context.WithDeadlineCause(ctx, deadline.Add(-margin), errors.New("stopped ahead of go test's deadline; raise -timeout"))
}
