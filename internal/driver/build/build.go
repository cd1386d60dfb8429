// Package build builds the programs of controllers with the go command.
package build

import (
	"cmp"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/environment"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// results has a *result for each component.Program, so that a run builds a source folder once.
var results sync.Map

// result is the built path of one program. Each result has its own lock, so that a slow build does not block the start of another program.
type result struct {
	sync.Mutex
	path string
}

// Program returns the path of a program, and builds it if necessary.
func Program(ctx context.Context, program component.Program) (string, error) {
	if program.Binary != "" {
		return exec.LookPath(program.Binary)
	}
	program.Race, program.Cover = program.Race || inGoFlags("race"), program.Cover || program.Source != "" && inGoFlags("cover")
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
	if errors.Is(err, exec.ErrNotFound) && program.Source != "" {
		return "", fmt.Errorf("a source folder is built in each run, which needs Go on PATH: %w", err)
	}
	if err != nil {
		return "", err
	}
	built.path = path
	return path, nil
}

// Release builds the programs of all controllers and jobs of a component's release, and installs their environments.
func Release(ctx context.Context, c *component.Component, release profile.Release) error {
	for i, executable := range c.Executables() {
		if _, err := Program(ctx, c.Program(i, release)); err != nil {
			return fmt.Errorf("the program of %s: %w", c.Name, err)
		}
		if _, err := environment.InstallOne(ctx, ptr.Deref(executable.Environment, profile.Environment{})); err != nil {
			return fmt.Errorf("the environment of %s: %w", c.Name, err)
		}
	}
	return nil
}

// fromSource builds a program from a source folder. It always runs go build, and relies on Go's build cache to skip unchanged packages.
// Runs with different flags write different files, so that neither replaces the program of the other.
func fromSource(ctx context.Context, program component.Program) (string, error) {
	defer progress.Waitingf("building %s", program.Source)()
	pkg := cmp.Or(program.Package, ".")
	output, err := cache.Path(fmt.Sprintf("source-%.8x", sha256.Sum256([]byte(program.Source+"\n"+pkg+"\n"+os.Getenv("GOFLAGS")+strings.Join(flagsOf(program), "")))))
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, "go", slices.Concat([]string{"build"}, flagsOf(program), []string{"-o", output, "--", pkg})...)
	if program.Module != "" {
		// Use the same flags as for a release, so that a modified checkout reuses the release's compiled dependencies.
		command = releaseBuild(ctx, program, "-o", output, "--", pkg)
	}
	command.Dir = program.Source
	_, err = cache.Output(command)
	return output, err
}

// releaseBuild returns a go build command that omits debugging information, because generating it takes a quarter of the build time.
func releaseBuild(ctx context.Context, program component.Program, args ...string) *exec.Cmd {
	command := goCommand(ctx, append([]string{"build", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags=-s -w"}, args...)...)
	command.Env = append(command.Env, "GOFLAGS="+strings.Join(flagsOf(program), " "))
	if program.Race {
		// On Linux the race detector needs cgo.
		command.Env = append(command.Env, "CGO_ENABLED=1")
	}
	return command
}

// flagsOf returns the flags of go build that instrument a program.
func flagsOf(program component.Program) (flags []string) {
	if program.Race {
		flags = append(flags, "-race")
	}
	if program.Cover {
		flags = append(flags, "-cover")
	}
	return flags
}

// inGoFlags reports whether the user's GOFLAGS turns on a boolean flag. Only -race applies to a released module.
func inGoFlags(option string) (wanted bool) {
	for flag := range strings.FieldsSeq(os.Getenv("GOFLAGS")) {
		if name, value, hasValue := strings.Cut(strings.Trim(flag, `"'`), "="); name == "-"+option || name == "--"+option {
			isTrue, _ := strconv.ParseBool(value)
			wanted = isTrue || !hasValue
		}
	}
	return wanted
}

// MayDetectRaces returns false for a Go program that was built without the race detector.
// It returns true for any other file, because a script may start a program that has the detector.
func MayDetectRaces(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err != nil || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// MeasuresCoverage reports whether a file is a Go program that was built with -cover.
func MeasuresCoverage(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-cover", Value: "true"})
}

// CoverageProfile merges the data that programs have written into their GOCOVERDIR, and returns it in the format of go test -coverprofile.
func CoverageProfile(ctx context.Context, dirs []string) ([]byte, error) {
	defer progress.Waitingf("writing the coverage profile")()
	file := filepath.Join(dirs[0], "profile.out")
	if _, err := cache.Output(goCommand(ctx, "tool", "covdata", "textfmt", "-i="+strings.Join(dirs, ","), "-o="+file)); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// goCommand returns a go command that ignores the user's go.work file and GOFLAGS.
func goCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", args...)
	// Run in the root directory, because go would otherwise use a go.mod in the working directory or in one of its parents.
	command.Dir = string(filepath.Separator)
	command.Env = append(os.Environ(), "GOWORK=off", "GOFLAGS=", "CGO_ENABLED=0", "GOGC=400")
	return command
}
