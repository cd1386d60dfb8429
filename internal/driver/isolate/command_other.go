//go:build !linux

package isolate

import (
	"errors"
	"net/netip"
	"os"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

// Check reports why this machine cannot isolate a program, or nil.
func Check() error { return errNoNamespaces }

// Command returns the command that runs a program in isolation.
func Command(Spec) (*exec.Cmd, error) { return nil, errNoNamespaces }

// CheckEnclosure reports why this machine cannot enclose a run, or nil.
func CheckEnclosure(string) error { return errNoNamespaces }

// Enclose runs this binary again, in namespaces whose network has no way out, and returns its exit code.
func Enclose(string, []string, []string, <-chan os.Signal) (int, error) { return 0, errNoNamespaces }

// NewNetwork makes a network with one address, and joins it to the run's bridge.
func NewNetwork(string, netip.Addr) (*Network, error) { return nil, errNoNamespaces }

// Memory returns the bytes of memory that this machine has.
func Memory() (int64, error) { return 0, errNoNamespaces }
