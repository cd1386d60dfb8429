package frontend

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

var endSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// Interruptible returns a context that the first Ctrl-C or SIGTERM ends. A second one ends the process.
func Interruptible() (context.Context, context.CancelFunc) { return interruptible("") }

// Start prepares the process to run a plan, and returns a context as Interruptible does. Call stop after the run.
func Start(plan *run.Plan) (_ context.Context, stop func()) {
	// The heap is small and short-lived. By default, collecting it takes an eighth of the time.
	before := debug.SetGCPercent(400)
	advice := ""
	if plan.SweepCommand != "" {
		advice = ", and this removes what is left: " + plan.SweepCommand
	}
	ctx, cancel := interruptible(advice)
	return ctx, func() { cancel(); debug.SetGCPercent(before) }
}

func interruptible(advice string) (context.Context, context.CancelFunc) {
	// If go test dies first, a write to its pipe must not end the cleanup.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), endSignals...)
	cancelMessage := context.AfterFunc(ctx, func() {
		progress.Say("%v: cleaning up; a second signal stops at once%s", context.Cause(ctx), advice)
		// A terminal signals both go test and this process, and go test forwards its copy. That copy is no second signal.
		time.AfterFunc(time.Second, stop)
	})
	return ctx, func() { cancelMessage(); stop() }
}
