package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// NeedsEnclosing reports whether the command must go on in a copy of this process, which Enclose starts.
func (f *Flags) NeedsEnclosing() bool { return f.RunPods && !isolate.Enclosed() }

// Enclose downloads and builds all that the plan needs. Then it runs the same command in namespaces with no way out, and returns its exit code.
func (p *Plan) Enclose() (code int, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, p.flags.ReportFailure(err))
		}
	}()
	workspace, err := process.NewWorkspace()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	if err := isolate.CheckEnclosure(workspace.Dir); err != nil {
		return 0, fmt.Errorf("--run-pods needs Linux and user namespaces, and %w", err)
	}
	carried := cache.CarryIn(workspace.Dir)
	if err := p.Local().Download(context.Background(), p.runs); err != nil {
		return 0, err
	}
	if p.flags.Pause {
		if err := cluster.OpenRelay(workspace.Dir); err != nil {
			return 0, err
		}
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	return isolate.Enclose(workspace.Dir, os.Args, append(os.Environ(), carried), signals)
}

// wantsEnvironment is false only for an environment of one of the profile's images, if no selected scenario names that image.
func (p *Plan) wantsEnvironment(key string) bool {
	ofProfile := false
	for name, image := range p.Profile.Images {
		if found, _ := profile.EnvironmentOf(p.Profile.Environments, image); found != key {
			continue
		}
		ofProfile = true
		if slices.ContainsFunc(p.selected(), func(s *scenario.Scenario) bool { return s.Reads("images", name) || s.Mentions(key) }) {
			return true
		}
	}
	return !ofProfile || len(p.runs) == 0
}
