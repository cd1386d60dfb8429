// Package cache keeps the programs that a run installs in the user's cache folder.
package cache

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// Path returns the path of an entry, and creates the folder that holds it.
func Path(name string) (string, error) {
	home, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(home, "seatrial")
	return filepath.Join(root, strings.ReplaceAll(name, "/", "_")), os.MkdirAll(root, 0o755)
}

// Ensure returns an entry's folder. If the entry is not complete, Ensure calls fill to create it, and other runs wait in the meantime.
func Ensure(ctx context.Context, name, doing string, fill func(dir string) error) (string, error) {
	dir, err := Path(name)
	if err != nil {
		return "", err
	}
	if Has(name) {
		return dir, nil
	}
	progress.Say("%s (once, into %s)", doing, dir)
	defer progress.Waitingf("still %s", doing)()
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another run that is %s: %w", doing, err)
	}
	defer lock.Close()
	if Has(name) {
		return dir, nil
	}
	// Remove the folder first, because a killed run may have left it incomplete.
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, completeMarker), nil, 0o644)
}

// Conda returns the bin folder of some packages from conda-forge. It needs micromamba on PATH.
func Conda(ctx context.Context, packages ...string) (string, error) {
	list := strings.Join(packages, " ")
	if runtime.GOOS == "windows" {
		return "", fmt.Errorf("on Windows nothing is installed from conda-forge; install %s yourself, and put it on PATH", list)
	}
	dir, err := Ensure(ctx, CondaEntry(packages...), "installing "+list+" from conda-forge", func(dir string) error {
		return CreatePrefix(ctx, dir, packages...)
	})
	return filepath.Join(dir, "bin"), err
}

// CreatePrefix installs packages from conda-forge into a new folder. It needs micromamba on PATH.
func CreatePrefix(ctx context.Context, dir string, packages ...string) error {
	args := append([]string{"create", "--quiet", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}, packages...)
	_, err := Output(exec.CommandContext(ctx, "micromamba", args...))
	return err
}

// Tool returns a program from PATH, or else from its package on conda-forge.
func Tool(ctx context.Context, program, pkg string) (string, error) {
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	bin, err := Conda(ctx, pkg)
	if err != nil {
		return "", fmt.Errorf("this needs %s or micromamba on PATH: %w", program, err)
	}
	return filepath.Join(bin, program), nil
}

// Output runs a command with process.Run, so that it cannot outlive the run. Its error has the end of the command's output.
func Output(command *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	err := process.Run(command)
	out := stdout.Bytes()
	if err != nil {
		output := strings.TrimSpace(stderr.String() + string(out))
		return out, fmt.Errorf("%s: %w: %s", strings.Join(command.Args, " "), err, lastLines(output))
	}
	return out, nil
}

// lastLines returns about 2000 bytes from the end of a command's output. It never cuts a line.
func lastLines(output string) string {
	const shown = 2000
	if cut := strings.LastIndex(output[:max(len(output)-shown, 0)], "\n"); cut >= 0 {
		return "..." + output[cut:]
	}
	return output
}

// completeMarker is the file that Ensure writes into an entry last.
const completeMarker = ".complete"

// Has reports whether an entry is complete, so that Ensure returns it without installing anything.
func Has(name string) bool {
	dir, err := Path(name)
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(dir, completeMarker))
	return err == nil
}

// CondaEntry returns the name of the entry in which Conda keeps some packages.
func CondaEntry(packages ...string) string {
	return strings.ReplaceAll(strings.Join(packages, "+"), "=", "-")
}
