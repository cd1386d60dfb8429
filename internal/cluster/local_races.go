package cluster

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// racyFiles returns a function for deploymentController.unreadLogs. It reads only what was added to the component's
// log files since its last call, until one of them has a race report. From then on it returns that whole file.
func (c *LocalCluster) racyFiles(of *component.Component) func(context.Context) map[string][]byte {
	var mu sync.Mutex
	clean := make([]int64, len(of.Controllers))
	return func(context.Context) map[string][]byte {
		mu.Lock()
		defer mu.Unlock()
		logs := map[string][]byte{}
		for index := range of.Controllers {
			file := c.host.LogFile(of, index)
			// Overlap with the previous read, in case it ended in the middle of a report's heading.
			const overlap = 64
			from := max(clean[index]-overlap, 0)
			if added := process.ReadFrom(file, from); raceHeading.Match(added) {
				logs[filepath.Base(file)] = process.ReadFrom(file, 0)
			} else {
				clean[index] = from + int64(len(added))
			}
		}
		return logs
	}
}

// shutDownRaceBuilds runs when the cluster closes. It sends SIGTERM to each program that may have been built with the race detector,
// so that its shutdown code runs too. The other programs are simply killed with the cluster, which is faster.
func (c *LocalCluster) shutDownRaceBuilds(ctx context.Context) error {
	// This is a little more than a pod's default grace period.
	ctx, cancel := context.WithTimeout(ctx, 35*time.Second)
	defer cancel()
	var stopping sync.WaitGroup
	for _, m := range c.stack {
		if controller := c.controllers[m.component.Name]; mayDetectRaces(ctx, m.component) {
			stopping.Go(func() {
				// Ignore a slow shutdown, because the cluster is being deleted. The program's log is read in any case.
				if controller.Stop(ctx, false) == nil {
					_ = controller.WaitForStop(ctx)
				}
			})
		}
	}
	stopping.Wait()
	return nil
}

func mayDetectRaces(ctx context.Context, c *component.Component) bool {
	for index := range c.Controllers {
		// The program was built before the cluster started, so this only returns its path.
		if path, err := build.Program(ctx, c.Program(index, c.Profile.Release)); err == nil && build.MayDetectRaces(path) {
			return true
		}
	}
	return false
}
