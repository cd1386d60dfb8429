package isolate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// initName is the name under which this binary starts again, as the first process of the new namespaces.
const initName = "seatrial-pod"

// Go cannot enter namespaces between fork and exec, so a second copy of the binary sets them up before its main would run.
func init() {
	if len(os.Args) != 2 || os.Args[0] != initName {
		return
	}
	code, err := runInit(os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot isolate the program:", err)
		code = 1
	}
	os.Exit(code)
}

// Check reports why this machine cannot isolate a program, or nil.
var Check = sync.OnceValue(func() error {
	command, err := Command(Spec{})
	if err != nil {
		return err
	}
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("this user may not create namespaces: %w %s", err, bytes.TrimSpace(out))
	}
	return nil
})

// Command returns the command that runs a program in isolation. Killing it kills the program too.
func Command(spec Spec) (*exec.Cmd, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{initName, string(text)}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}}, nil
}
