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
			// The parts overlap, in case a read has ended inside a report's heading.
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

// shutDownRaceBuilds is one of the cluster's closers. It stops each program that could report a race with SIGTERM,
// so that its shutdown code runs too. The other programs are simply killed with the cluster, which is faster.
func (c *LocalCluster) shutDownRaceBuilds(ctx context.Context) error {
	// This is a little more than a pod's default grace period.
	ctx, cancel := context.WithTimeout(ctx, 35*time.Second)
	defer cancel()
	var stopping sync.WaitGroup
	for _, m := range c.stack {
		if controller := c.controllers[m.component.Name]; mayDetectRaces(ctx, m.component) {
			stopping.Go(func() {
				// A slow shutdown is no failure on a cluster that is thrown away. Its log is read in any case.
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
