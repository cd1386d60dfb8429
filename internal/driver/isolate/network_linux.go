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
		// The thread stays locked, so it ends with this goroutine and serves no other.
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
