//go:build !linux

package isolate

import (
	"errors"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

// Check reports why this machine cannot isolate a program, or nil.
func Check() error { return errNoNamespaces }

// Command returns the command that runs a program in isolation.
func Command(Spec) (*exec.Cmd, error) { return nil, errNoNamespaces }
