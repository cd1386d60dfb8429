package isolate

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

const (
	bridgeName    = "pods"
	loopbackIndex = 1
)

// enclosure returns the request for an enclosed run, and writes its resolv.conf into the folder tmp.
func enclosure(tmp string) (request, error) {
	resolver := filepath.Join(tmp, "resolv.conf")
	mounts := []Mount{{Target: "/proc", Type: "proc"}, {Target: "/dev/shm", Type: "tmpfs"}, {Source: resolver, Target: "/etc/resolv.conf"}}
	return request{Spec: Spec{Mounts: mounts}, PrivateNetwork: true, Enclose: true}, os.WriteFile(resolver, Resolver(), 0o644)
}

// CheckEnclosure reports why this machine cannot enclose a run, or nil. It writes into the folder tmp.
func CheckEnclosure(tmp string) error {
	r, err := enclosure(tmp)
	if err != nil {
		return err
	}
	return r.try("user, mount, network and PID namespaces with a bridge")
}

// Enclose runs this binary again, in namespaces whose network has no way out, and returns its exit code.
// The copy gets args as its os.Args, the variables env and the signals. It keeps its temporary files in the folder tmp.
func Enclose(tmp string, args, env []string, signals <-chan os.Signal) (int, error) {
	r, err := enclosure(tmp)
	if err != nil {
		return 0, err
	}
	command, err := r.command()
	if err != nil {
		return 0, err
	}
	command.Args, command.Env = args, slices.Concat(env, command.Env, []string{"TMPDIR=" + tmp})
	// Ctrl-C must reach the copy only once, through signals.
	process.Detach(command)
	// When the first process of a PID namespace ends, the kernel ends all others in it.
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	// The kernel sends that signal when the thread that started the copy ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return runWithSignals(command, signals)
}

func addBridge() error {
	// A bridge without a fixed MAC address changes it whenever a pod is added or removed.
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: bridgeName, HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1}}}
	if err := netlink.LinkAdd(bridge); err != nil {
		return fmt.Errorf("adding a bridge: %w", err)
	}
	if err := raise(bridge, Gateway); err != nil {
		return err
	}
	// This route lets the run listen on the address of any Service.
	return netlink.RouteAdd(&netlink.Route{
		Dst: ipNet(Services), LinkIndex: loopbackIndex, Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
	})
}

func raiseLoopback() error {
	return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopbackIndex}})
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
