package cluster

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// shutDownInstrumented runs when the cluster closes. It sends SIGTERM to each program that may have been built with -race or -cover,
// so that its shutdown code runs too, and it writes its counters. The other programs are simply killed with the cluster, which is faster.
func (c *LocalCluster) shutDownInstrumented(ctx context.Context) error {
	// This is a little more than a pod's default grace period.
	ctx, cancel := clock.WithTimeout(ctx, 35*time.Second)
	defer cancel()
	var stopping sync.WaitGroup
	for _, m := range c.stack {
		if controller := c.controllers[m.component.Name]; mayBeInstrumented(ctx, m.component) {
			stopping.Go(func() {
				// Ignore a slow shutdown, because the cluster is being deleted. The program's log is read in any case.
				if controller.Stop(ctx, "", false) == nil {
					_ = controller.WaitForStop(ctx, "")
				}
			})
		}
	}
	stopping.Wait()
	return nil
}

func mayBeInstrumented(ctx context.Context, c *component.Component) bool {
	for index := range c.Controllers {
		// The program was built before the cluster started, so this only returns its path.
		if path, err := build.Program(ctx, c.Program(index, c.Profile.Release)); err == nil && (build.MayDetectRaces(path) || build.MeasuresCoverage(path)) {
			return true
		}
	}
	return false
}

// keepCoverage saves the coverage of the programs that have exited.
func (c *LocalCluster) keepCoverage(ctx context.Context) error {
	if c.host == nil || c.config.KeepCoverage == nil {
		return nil
	}
	var dirs []string
	var problems error
	started, measured := sets.New[string](), sets.New[string]()
	for _, entry := range c.host.Coverage() {
		started.Insert(entry.Controller)
		if counters, _ := fs.Glob(os.DirFS(entry.Dir), "covcounters.*"); len(counters) > 0 {
			dirs = append(dirs, entry.Dir)
			measured.Insert(entry.Controller)
			problems = errors.Join(problems, copyCoverage(entry))
		}
	}
	for _, name := range sets.List(started.Difference(measured)) {
		progress.Say("warning: the coverage of %s is missing; a Go program writes it only if it exits by itself, so it must handle SIGTERM within its grace period", name)
	}
	if len(dirs) == 0 {
		return problems
	}
	profile, err := build.CoverageProfile(ctx, dirs)
	if err == nil {
		err = c.config.KeepCoverage(profile)
	}
	return errors.Join(problems, err)
}

// copyCoverage copies a program's raw data to the folder that its own GOCOVERDIR names, if this machine has that folder.
func copyCoverage(entry driver.Coverage) error {
	if info, _ := os.Stat(entry.CopyTo); info == nil || !info.IsDir() || !filepath.IsAbs(entry.CopyTo) {
		return nil
	}
	files, err := os.ReadDir(entry.Dir)
	for _, file := range files {
		// A file's name has a hash or a time in it, so an existing one has the same content.
		target := filepath.Join(entry.CopyTo, file.Name())
		if _, missing := os.Lstat(target); missing != nil {
			data, readErr := os.ReadFile(filepath.Join(entry.Dir, file.Name()))
			err = errors.Join(err, readErr, os.WriteFile(target, data, 0o644))
		}
	}
	return err
}
