//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// Check reports why this machine cannot run a workspace, or nil.
func Check() error { return nil }

// Detach gives a command a process group of its own, which Ctrl-C does not reach.
func Detach(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setpgid = true
}

// kill ends a process or, given a negative id, a group.
func kill(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) }
