package frontend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// NeedsEnclosing reports whether the run must happen in a copy of this process, which Enclose starts.
func (in *Invocation) NeedsEnclosing() bool { return in.Options.RunPods && !isolate.Enclosed() }

// Enclose downloads and builds all that the plan needs. Then it runs the same command line in namespaces
// without access to the network, and returns its exit code.
func (in *Invocation) Enclose(plan *run.Plan) (code int, err error) {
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
