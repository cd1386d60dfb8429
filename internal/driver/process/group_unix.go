//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"
)

// Check returns an error if this machine cannot run a control plane.
func Check() error { return nil }

// Detach gives a command a process group of its own, which Ctrl-C does not reach.
func Detach(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	// Setsid already creates a new process group.
	command.SysProcAttr.Setpgid = !command.SysProcAttr.Setsid
}

// The reaper waits for its standard input to close, which happens when this process exits for any reason.
const reaperScript = `cat >/dev/null; kill -s KILL -- $(cat "$1"/*.pid) 2>/dev/null; sleep 0.2; rm -rf "$1"`

// startReaper starts a process that ends a workspace's processes and removes its folder once this process is gone.
func startReaper(dir string) (stop func(), _ error) {
	reaper := exec.Command("/bin/sh", "-c", reaperScript, "seatrial-reaper", dir)
	reaper.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	Detach(reaper)
	// The command keeps this pipe open until Wait returns.
	if _, err := reaper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := reaper.Start(); err != nil {
		return nil, err
	}
	return func() {
		kill(-reaper.Process.Pid)
		_ = reaper.Wait()
	}, nil
}

// kill ends a process or, given a negative id, a group.
func kill(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) }

// FreeDisk returns the bytes that are free in a folder's file system, or -1 if that is unknown.
func FreeDisk(dir string) int64 {
	var stats syscall.Statfs_t
	if syscall.Statfs(dir, &stats) != nil {
		return -1
	}
	return int64(stats.Bavail * uint64(stats.Bsize))
}
