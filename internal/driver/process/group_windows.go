package process

import (
	"errors"
	"os/exec"
	"syscall"
)

// Check returns an error if this machine cannot run a control plane.
func Check() error {
	return errors.New("the simulation and the local cluster need Linux or macOS; on Windows, run them in WSL, or run scenarios with --kubeconfig or --kind")
}

// Detach gives a command a process group of its own, which Ctrl-C does not reach.
func Detach(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.CreationFlags |= syscall.CREATE_NEW_PROCESS_GROUP
}

// startReaper starts nothing, because the reaper needs a shell and process groups.
func startReaper(string) (stop func(), _ error) { return func() {}, nil }

// kill does nothing. On Windows only tools such as go and helm run, and canceling their contexts stops them.
func kill(int) {}

// FreeDisk returns -1, which means unknown.
func FreeDisk(string) int64 { return -1 }
