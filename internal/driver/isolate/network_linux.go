package isolate

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// NewNetwork makes a network with one address, and joins it to the run's bridge.
func NewNetwork(hostname string, address netip.Addr) (*Network, error) {
	n := &Network{work: make(chan func())}
	go func() {
		// Never unlock the thread, so that it runs no other goroutine and exits with this one.
		runtime.LockOSThread()
		for work := range n.work {
			work()
		}
	}()
	if err := n.connect(hostname, address); err != nil {
		n.Close()
		return nil, fmt.Errorf("cannot make the pod's network: %w", err)
	}
	return n, nil
}

func (n *Network) connect(hostname string, address netip.Addr) error {
	const inside = "eth0"
	var thread int
	err := n.Do(func() error {
		thread = unix.Gettid()
		if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS); err != nil {
			return err
		}
		return errors.Join(unix.Sethostname([]byte(hostname)), raiseLoopback())
	})
	if err != nil {
		return err
	}
	bridge, err := netlink.LinkByName(bridgeName)
	if err != nil {
		return err
	}
	outside := netlink.NewLinkAttrs()
	outside.Name, outside.MasterIndex, outside.Flags = fmt.Sprintf("pod%x", address.AsSlice()), bridge.Attrs().Index, net.FlagUp
	pair := netlink.NewVeth(outside)
	pair.PeerName, pair.PeerNamespace = inside, netlink.NsPid(thread)
	if err := netlink.LinkAdd(pair); err != nil {
		return err
	}
	return n.Do(func() error {
		link, err := netlink.LinkByName(inside)
		if err != nil {
			return err
		}
		if err := raise(link, netip.PrefixFrom(address, Gateway.Bits())); err != nil {
			return err
		}
		return netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: Gateway.Addr().AsSlice()})
	})
}

const (
	bridgeName    = "pods"
	loopbackIndex = 1
)

func addBridge() error {
	// Set a fixed MAC address, because otherwise the bridge changes its address whenever a pod is added or removed.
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
