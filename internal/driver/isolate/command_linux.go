package isolate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// copyVariable tells a copy of this binary that it is the first process of new namespaces.
const copyVariable = "SEATRIAL_ISOLATED"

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
		// Make these capabilities ambient, because a process that is not root in its namespace would otherwise lose them at exec.
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}
		// In a new session, the program cannot open the user's terminal.
		attributes.Setsid = true
	}
	if r.Hostname != "" {
		attributes.Cloneflags |= syscall.CLONE_NEWUTS
	}
	if r.Enclose {
		// When the first process of a PID namespace ends, the kernel ends all others in it.
		attributes.Pdeathsig = syscall.SIGKILL
	}
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{"seatrial-pod"}, Env: []string{copyVariable + "=1"}, Stdin: &input, SysProcAttr: attributes}, nil
}

func init() {
	if os.Getenv(copyVariable) == "" {
		return
	}
	// Keep the main thread for the main goroutine. The main thread's namespaces count as those of the process, so a Network must never use it.
	runtime.LockOSThread()
	var r request
	err := errors.Join(os.Unsetenv(copyVariable), gob.NewDecoder(os.Stdin).Decode(&r))
	if err == nil {
		err = r.setUp()
	}
	code := 0
	switch {
	case err != nil, r.DryRun:
	case r.Enclose:
		enclosed = true
		return
	case r.PrivateNetwork:
		code, err = r.runAsChild()
	default:
		err = r.exec()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot start the program:", err)
		code = 1
	}
	os.Exit(code)
}

func (r request) setUp() error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	if err := errors.Join(unix.Dup2(int(null.Fd()), 0), r.mountAll()); err != nil || !r.PrivateNetwork {
		return err
	}
	if r.Hostname != "" {
		if err := unix.Sethostname([]byte(r.Hostname)); err != nil {
			return err
		}
	}
	if err := raiseLoopback(); err != nil || !r.Enclose {
		return err
	}
	return addBridge()
}

// exec replaces this process with the program.
func (s Spec) exec() error {
	if err := unix.Chroot(cmp.Or(s.Root, "/")); err != nil {
		return err
	}
	// Without NO_NEW_PRIVS, root would get all capabilities back at the exec.
	var none [2]unix.CapUserData
	err := errors.Join(
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		os.Chdir(cmp.Or(s.Dir, "/")),
		os.Setenv("PATH", s.Env["PATH"]),
	)
	if err != nil {
		return err
	}
	program, err := exec.LookPath(s.Args[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("%s: %w", program, syscall.Exec(program, s.Args, s.Environ()))
}

// runAsChild runs the program, relays its connections and SIGTERM, and returns its exit code.
func (s Spec) runAsChild() (int, error) {
	if err := s.forwardPorts(); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	start := (*exec.Cmd).Start
	if s.OnClock {
		start = clock.Launch
	}
	return runWithSignals(&exec.Cmd{
		Path: s.Args[0], Args: s.Args, Env: s.Environ(), Dir: cmp.Or(s.Dir, "/"), SysProcAttr: &syscall.SysProcAttr{Chroot: s.Root},
	}, start, signals)
}

func (s Spec) forwardPorts() error {
	for address, socket := range s.Forwards {
		outbound, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		go process.Serve(outbound, process.ForwardTo("unix", socket))
	}
	return process.ServeUnix(context.Background(), s.Socket, answerDial)
}

func answerDial(client net.Conn) {
	var port int32
	if binary.Read(client, binary.BigEndian, &port) != nil {
		return
	}
	server, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return
	}
	_, _ = client.Write([]byte{0})
	process.Relay(client, server)
}
