//go:build !linux || !amd64

package clock

import (
	"errors"
	"os"
	"os/exec"
	"time"
)

var errUnsupported = errors.New("it needs Linux on amd64")

// Check returns an error, because this system cannot have a virtual clock.
func Check() error { return errUnsupported }

// CheckProgram returns an error, because this system cannot have a virtual clock.
func CheckProgram(string) error { return errUnsupported }

// The rest only lets the package compile. New fails before any of it is used.

const pageName, watcherJob = "", ""

type page struct{ file *os.File }

func newPage(time.Time) (*page, error)        { return nil, errUnsupported }
func (*page) clone() (*page, error)           { return nil, errUnsupported }
func (*page) now() time.Time                  { return time.Now() }
func (*page) advance(_, _ time.Duration)      {}
func (*page) close() error                    { return nil }
func realTime() time.Duration                 { return 0 }
func startWithPage(*exec.Cmd, *os.File) error { return errUnsupported }
func copyOfSelf(string) *exec.Cmd             { return &exec.Cmd{Err: errUnsupported} }
