// Package isolate starts programs in Linux namespaces: a controller, a container of a pod, or a whole run.
// Go cannot set up namespaces between fork and exec, so a copy of this binary does that before its main would run.
// The isolation keeps programs from interfering with each other and with the machine. It is not a security boundary.
package isolate

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// Spec describes one isolated program. It gets user, mount and PID namespaces of its own.
type Spec struct {
	// Args is the command line, including the program.
	Args []string
	Env  map[string]string
	// Dir is the working directory. The default is "/".
	Dir string
	// User and Group are the IDs that the program sees. Outside, they are those of this process.
	User, Group int

	// Root is the folder that becomes "/". Without one, the program sees the machine's files.
	Root         string
	ReadOnlyRoot bool
	// Mounts are mounted in order.
	Mounts []Mount

	// Socket is the Unix socket through which Dial reaches the program's ports. If it is set, the program has a private loopback, and a copy of this
	// binary keeps running to relay connections. Otherwise the program is PID 1, has no capabilities, and uses its caller's network.
	Socket string
	// Hostname, if it is set, is the name of the program's host. It needs a Socket.
	Hostname string
	// Forwards maps addresses on the private loopback to the Unix sockets that get their connections.
	Forwards map[string]string
	// OnClock is set if the command is started as a clock.Launcher. The program then joins that clock. It needs a Socket.
	OnClock bool
}

// Environ returns the variables as NAME=VALUE. The list is never nil, because a command would then inherit those of this process.
func (s Spec) Environ() []string {
	list := []string{}
	for name, value := range s.Env {
		list = append(list, name+"="+value)
	}
	return list
}

// Mount is a bind mount of Source or, with a Type, a new file system.
type Mount struct {
	Source, Target string
	Type, Options  string
	ReadOnly       bool
	// Optional skips a source that is missing, or that this user cannot reach.
	Optional bool
}

// Mirror returns the bind mounts that make the machine's paths visible at the same places under root, except for the hidden paths.
// Files that exist in root take precedence. If a folder also exists in root, or contains a hidden path, each of its entries is mounted separately.
func Mirror(root string, paths, hidden []string, readOnly bool) (mounts []Mount, _ error) {
	for _, name := range hidden {
		if err := os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o755); err != nil {
			return nil, err
		}
	}
	var show func(name string, isLink bool) error
	show = func(name string, isLink bool) error {
		inRoot := filepath.Join(root, name)
		own, err := os.Lstat(inRoot)
		switch {
		case slices.Contains(hidden, name):
		case err != nil && isLink:
			destination, err := os.Readlink(name)
			if err == nil {
				return os.Symlink(destination, inRoot)
			}
		case err != nil:
			mounts = append(mounts, Mount{Source: name, Target: name, ReadOnly: readOnly, Optional: true})
		case own.IsDir():
			// A folder that the machine lacks, or that this user cannot read, adds nothing.
			entries, _ := os.ReadDir(name)
			for _, entry := range entries {
				if err := show(filepath.Join(name, entry.Name()), entry.Type() == fs.ModeSymlink); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for _, name := range paths {
		// Follow a symbolic link among the given paths, because its target may not be mounted.
		if err := show(name, false); err != nil {
			return nil, err
		}
	}
	return mounts, nil
}

// Dial connects to a port of an isolated program. It sends the port, and the other side answers with one byte once it is connected.
func Dial(socket string, port int32) (net.Conn, error) {
	connection, err := process.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	err = binary.Write(connection, binary.BigEndian, port)
	if err == nil {
		_, err = connection.Read(make([]byte, 1))
	}
	if err != nil {
		_ = connection.Close()
		return nil, fmt.Errorf("nothing listens on port %d", port)
	}
	return connection, nil
}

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
func runWithSignals(command *exec.Cmd, start func(*exec.Cmd) error, signals <-chan os.Signal) (int, error) {
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := start(command); err != nil {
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
