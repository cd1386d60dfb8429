package isolate

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// roleVariable tells a copy of this binary that it is the first process of an enclosed run, or of a try of one.
const (
	roleVariable = "SEATRIAL_ENCLOSED"
	roleRun      = "run"
	roleTry      = "try"
)

const bridgeName = "pods"

func init() {
	role := os.Getenv(roleVariable)
	if role == "" {
		return
	}
	// This keeps the main thread from ever serving a Network. Its namespaces count as those of the process.
	runtime.LockOSThread()
	if err := errors.Join(os.Unsetenv(roleVariable), setUpRun()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if role == roleTry {
		os.Exit(0)
	}
	enclosed = true
}

func enclosedCommand(role, tmp string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: os.Args, Env: append(os.Environ(), roleVariable+"="+role, "TMPDIR="+tmp), SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		// When the first process of a PID namespace ends, the kernel ends all others in it.
		Pdeathsig: syscall.SIGKILL,
		// In a group of its own, it gets each Ctrl-C once, from this process.
		Setpgid: true,
	}}
}

// CheckEnclosure reports why this machine cannot enclose a run, or nil. The try writes into the folder tmp.
func CheckEnclosure(tmp string) error {
	if out, err := enclosedCommand(roleTry, tmp).CombinedOutput(); err != nil {
		return fmt.Errorf("this user may not create user, mount, network and PID namespaces with a bridge: %w %s", err, bytes.TrimSpace(out))
	}
	return nil
}

// Enclose runs this command again in namespaces whose network has no way out, and returns its exit code.
// The copy keeps its temporary files in the folder tmp.
func Enclose(tmp string) (int, error) {
	// Pdeathsig follows the thread that starts the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)
	command := enclosedCommand(roleRun, tmp)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = command.Process.Signal(received)
		}
	}()
	_ = command.Wait()
	return process.ExitCode(command.ProcessState), nil
}

func setUpRun() error {
	resolver := filepath.Join(os.TempDir(), "resolv.conf")
	if err := os.WriteFile(resolver, Resolver(), 0o644); err != nil {
		return err
	}
	for _, mount := range []struct {
		source, target, kind string
		flags                uintptr
	}{
		{target: "/", flags: unix.MS_REC | unix.MS_PRIVATE},
		{source: "proc", target: "/proc", kind: "proc", flags: unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC},
		{source: "tmpfs", target: "/dev/shm", kind: "tmpfs"},
		{source: resolver, target: "/etc/resolv.conf", flags: unix.MS_BIND},
	} {
		if err := unix.Mount(mount.source, mount.target, mount.kind, mount.flags, ""); err != nil {
			return fmt.Errorf("mounting %s: %w", mount.target, err)
		}
	}
	if err := raiseLoopback(); err != nil {
		return err
	}
	// Without an address of its own, a bridge would change it whenever a pod comes or goes.
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: bridgeName, HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1}}}
	if err := netlink.LinkAdd(bridge); err != nil {
		return fmt.Errorf("adding a bridge: %w", err)
	}
	if err := raise(bridge, Gateway); err != nil {
		return err
	}
	// This makes every address of a Service one of the run's own, on which it can listen.
	const loopbackIndex = 1
	return netlink.RouteAdd(&netlink.Route{
		Dst: ipNet(Services), LinkIndex: loopbackIndex, Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
	})
}

func raise(link netlink.Link, address netip.Prefix) error {
	return errors.Join(netlink.AddrAdd(link, &netlink.Addr{IPNet: ipNet(address)}), netlink.LinkSetUp(link))
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

// Memory returns the bytes of memory that this machine has.
func Memory() (int64, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit), err
}
