package process

import (
	"errors"
	"os/exec"
	"syscall"
)

// Check reports why this machine cannot run a workspace, or nil.
func Check() error {
	return errors.New("the simulation and the local cluster need Linux or macOS; on Windows, run them in WSL, or use --kubeconfig or --kind")
}

// Detach gives a command a process group of its own, which Ctrl-C does not reach.
func Detach(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.CreationFlags |= syscall.CREATE_NEW_PROCESS_GROUP
}

// kill is never reached, because Check refuses every workspace.
func kill(int) {}

// FreeDisk returns -1, which means that it cannot be told.
func FreeDisk(string) int64 { return -1 }
