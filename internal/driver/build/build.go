// Package build makes the programs of controllers with Go's own tools.
package build

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// results has a *result for each component.Program, so that a run builds a source folder once.
var results sync.Map

// result has a lock of its own, so that a slow build does not keep another program from starting.
type result struct {
	sync.Mutex
	path string
}

// Program returns the path of a program, and builds it if it must.
func Program(ctx context.Context, program component.Program) (string, error) {
	if program.Binary != "" {
		return exec.LookPath(program.Binary)
	}
	entry, _ := results.LoadOrStore(program, &result{})
	built := entry.(*result)
	built.Lock()
	defer built.Unlock()
	if built.path != "" {
		return built.path, nil
	}
	build := fromModule
	if program.Source != "" {
		build = fromSource
	}
	path, err := build(ctx, program)
	if err != nil {
		return "", err
	}
	built.path = path
	return path, nil
}

// Release builds the programs of all controllers of a component's release.
func Release(ctx context.Context, c *component.Component, release profile.Release) error {
	for i := range c.Controllers {
		if _, err := Program(ctx, c.Program(i, release)); err != nil {
			return fmt.Errorf("the program of %s: %w", c.Name, err)
		}
	}
	return nil
}

// fromSource leaves it to Go's build cache to notice what has changed.
func fromSource(ctx context.Context, program component.Program) (string, error) {
	defer progress.Waitingf("building %s", program.Source)()
	pkg := cmp.Or(program.Package, ".")
	output, err := cache.Path(fmt.Sprintf("source-%.8x", sha256.Sum256([]byte(program.Source+"\n"+pkg))))
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, "go", "build", "-o", output, "--", pkg)
	if program.Module != "" {
		// A changed copy of a release shares its compiled dependencies with that release.
		command = releaseBuild(ctx, "-o", output, "--", pkg)
	}
	command.Dir = program.Source
	_, err = cache.Output(command)
	return output, err
}

// releaseBuild leaves out the debugging information, which takes a quarter of the time to make.
func releaseBuild(ctx context.Context, args ...string) *exec.Cmd {
	return goCommand(ctx, append([]string{"build", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags=-s -w"}, args...)...)
}

// goCommand ignores the workspace and flags of the user's own module.
func goCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = os.TempDir()
	command.Env = append(os.Environ(), "GOWORK=off", "GOFLAGS=", "CGO_ENABLED=0", "GOGC=400")
	return command
}
