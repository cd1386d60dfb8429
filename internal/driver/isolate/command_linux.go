package isolate

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// copyVariable tells a copy of this binary that it is the first process of new namespaces.
const copyVariable = "SEATRIAL_ISOLATED"

// request is what the copy reads from its standard input. On its command line, every user of the machine could read the program's variables.
type request struct {
	Spec
	PrivateNetwork bool
	// Enclose makes the copy add the bridge for pods, and then run its own main.
	Enclose bool
	// DryRun makes the copy exit after the set-up.
	DryRun bool
}

// Command returns the command that runs a program in isolation. Killing it kills the program and all its children.
func Command(spec Spec) (*exec.Cmd, error) {
	return request{Spec: spec, PrivateNetwork: spec.Socket != ""}.command()
}

// Check reports why this machine cannot isolate a program, or nil.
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

func (r request) command() (*exec.Cmd, error) {
	// Unlike JSON, gob keeps bytes that are not UTF-8, which a Secret can put into a variable.
	var input bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(r); err != nil {
		return nil, err
	}
	attributes := &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: r.User, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: r.Group, HostID: os.Getgid(), Size: 1}},
	}
	if r.PrivateNetwork {
		attributes.Cloneflags |= syscall.CLONE_NEWNET
	} else {
		// A copy that is not root in its namespace would otherwise lose these when it starts.
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}
		// In a new session, the program cannot open the user's terminal.
		attributes.Setsid = true
	}
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{"seatrial-pod"}, Env: []string{copyVariable + "=1"}, Stdin: &input, SysProcAttr: attributes}, nil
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
