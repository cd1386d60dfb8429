//go:build !linux

package isolate

import (
	"errors"
	"net/netip"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

func (request) command() (*exec.Cmd, error) { return nil, errNoNamespaces }

// NewNetwork makes a network with one address, and joins it to the run's bridge.
func NewNetwork(string, netip.Addr) (*Network, error) { return nil, errNoNamespaces }

// Memory returns the bytes of memory that this machine has.
func Memory() (int64, error) { return 0, errNoNamespaces }
