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

// FreeDisk returns the bytes that are free in a folder's file system, or -1 if that cannot be told.
func FreeDisk(dir string) int64 {
	var stats syscall.Statfs_t
	if syscall.Statfs(dir, &stats) != nil {
		return -1
	}
	return int64(stats.Bavail * uint64(stats.Bsize))
}
