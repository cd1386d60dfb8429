package isolate

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// request is sent to the re-executed binary on its standard input. On the command line, the program's variables would be visible to all users.
type request struct {
	Spec
	PrivateNetwork bool
	// Enclose makes the re-executed binary add the bridge for pods, and then run its own main function.
	Enclose bool
	// DryRun makes the re-executed binary exit after the setup.
	DryRun bool
}

// Command returns the command that runs a program in isolation. Killing it kills the program and all its children.
func Command(spec Spec) (*exec.Cmd, error) {
	return request{Spec: spec, PrivateNetwork: spec.Socket != ""}.command()
}

// Check returns an error if this machine cannot isolate a program.
var Check = sync.OnceValue(func() error { return request{PrivateNetwork: true}.try("namespaces") })

func (r request) try(what string) error {
	r.DryRun = true
	command, err := r.command()
	if err != nil {
		return err
	}
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("this user may not create %s: %w %s", what, err, bytes.TrimSpace(out))
	}
	return nil
}

// runWithSignals runs a command with this process's output, sends it the signals, and returns its exit code.
func runWithSignals(command *exec.Cmd, signals <-chan os.Signal) (int, error) {
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case received := <-signals:
			_ = command.Process.Signal(received)
		case <-ended:
			return process.ExitCode(command.ProcessState), nil
		}
	}
}
