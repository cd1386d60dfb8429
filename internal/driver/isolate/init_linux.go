package isolate

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// runInit sets up the namespaces, runs the program and returns its exit code. A spec without a program only tries the set-up.
func runInit(text string) (int, error) {
	var spec Spec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return 0, err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, err
	}
	if err := raiseLoopback(); err != nil || spec.Program == "" {
		return 0, err
	}
	if spec.Root != "" {
		if err := mountRoot(spec); err != nil {
			return 0, err
		}
	}
	if err := forwardPorts(spec); err != nil {
		return 0, err
	}
	return runProgram(spec)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func forwardPorts(spec Spec) error {
	for address, socket := range spec.Forwards {
		outbound, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		go process.Forward(outbound, "unix", socket)
	}
	inbound, err := process.ListenUnix(spec.Socket)
	if err != nil {
		return err
	}
	go process.Serve(inbound, answerDial)
	return nil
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

func runProgram(spec Spec) (int, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	command := exec.Command(spec.Program, spec.Args...)
	command.Dir, command.Stdout, command.Stderr = cmp.Or(spec.Dir, "/"), os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Chroot: spec.Root}
	if err := command.Start(); err != nil {
		return 0, err
	}
	go func() { _ = command.Process.Signal(<-signals) }()
	_ = command.Wait()
	return process.ExitCode(command.ProcessState), nil
}
