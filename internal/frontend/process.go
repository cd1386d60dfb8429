package frontend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

var endSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// Start prepares the process for a run, and returns a context as Interruptible does. Call stop after the run.
func Start(sweepCommand string) (_ context.Context, stop func()) {
	// Collect garbage less often. The heap is small and short-lived, so at the default setting collection takes an eighth of the run time.
	before := debug.SetGCPercent(400)
	ctx, cancel := Interruptible(sweepCommand)
	return ctx, func() { cancel(); debug.SetGCPercent(before) }
}

// Interruptible returns a context that is canceled by the first Ctrl-C or SIGTERM. A second signal terminates the process.
// If terminating could leave objects on a cluster, sweepCommand is the command that removes them.
func Interruptible(sweepCommand string) (context.Context, context.CancelFunc) {
	advice := ""
	if sweepCommand != "" {
		advice = ", and this removes what is left: " + sweepCommand
	}
	// Ignore SIGPIPE, so that writing to the pipe of a go test process that has already exited does not end the cleanup.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), endSignals...)
	cancelMessage := context.AfterFunc(ctx, func() {
		progress.Say("%v: cleaning up; a second signal stops at once%s", context.Cause(ctx), advice)
		// Keep handling signals for one more second, because a terminal signals both go test and this process, and go test forwards its copy.
		time.AfterFunc(time.Second, stop)
	})
	return ctx, func() { cancelMessage(); stop() }
}

// NeedsEnclosing reports whether the run must happen in a child process with its own Linux namespaces. RunOnConsole starts that process.
func (in *Invocation) NeedsEnclosing() bool { return in.Options.RunPods && !isolate.Enclosed() }

// enclose downloads and builds all that the plan needs. Then it runs the same command line in namespaces
// without access to the network, and returns its exit code.
func (in *Invocation) enclose(plan *run.Plan) (code int, err error) {
	if err := run.Claim(in.Artifacts, in.Options); err != nil {
		return 0, err
	}
	workspace, err := process.NewWorkspace()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	if err := isolate.CheckEnclosure(workspace.Dir); err != nil {
		return 0, fmt.Errorf("--run-pods needs Linux and user namespaces, and %w", err)
	}
	carried := cache.CarryIn(workspace.Dir)
	if err := plan.Download(context.Background()); err != nil {
		return 0, err
	}
	if in.Options.Pause {
		if err := cluster.OpenRelay(workspace.Dir); err != nil {
			return 0, err
		}
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, append(endSignals, syscall.SIGQUIT)...)
	defer signal.Stop(signals)
	return isolate.Enclose(workspace.Dir, os.Args, append(os.Environ(), carried), signals)
}
