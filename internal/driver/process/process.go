package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Process is a running child.
type Process struct {
	command *exec.Cmd
	log     string
	// Done is closed when the process has exited.
	Done chan struct{}
}

// Start runs a command whose output is appended to a file. It calls start, which is (*exec.Cmd).Start unless the process needs preparing.
func (w *Workspace) Start(command *exec.Cmd, log string, start func(*exec.Cmd) error) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	command.Stdout, command.Stderr = out, out
	wait, err := w.startGroup(command, start)
	if err != nil {
		return nil, err
	}
	p := &Process{command: command, log: log, Done: make(chan struct{})}
	go func() {
		defer close(p.Done)
		_ = wait()
	}()
	return p, nil
}

// Run runs a command to its end, with a temporary folder of its own. Neither that folder nor any process that
// the command starts is left when the command ends, when its context ends, or when this process is killed.
func Run(command *exec.Cmd) (err error) {
	w, err := NewWorkspace()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	// The command gets a subfolder, because the reaper would act on any .pid file that it wrote into the workspace.
	tmp := filepath.Join(w.Dir, "tmp")
	if err := os.Mkdir(tmp, 0o700); err != nil {
		return err
	}
	command.Env = append(command.Environ(), "TMPDIR="+tmp, "GOTMPDIR="+tmp)
	if cancel := command.Cancel; cancel != nil {
		command.Cancel = func() error {
			kill(-command.Process.Pid)
			return cancel()
		}
	}
	wait, err := w.startGroup(command, (*exec.Cmd).Start)
	if err != nil {
		return err
	}
	return wait()
}

// startGroup starts a command in a process group of its own, and records the group for the reaper. Ctrl-C does not
// reach that group, so the process still runs during teardown. wait waits for the command, and kills the rest of the group.
func (w *Workspace) startGroup(command *exec.Cmd, start func(*exec.Cmd) error) (wait func() error, _ error) {
	Detach(command)
	if err := start(command); err != nil {
		return nil, err
	}
	group := -command.Process.Pid
	pidFile := filepath.Join(w.Dir, strconv.Itoa(command.Process.Pid)+".pid")
	wait = func() error {
		defer os.Remove(pidFile)
		defer kill(group)
		return command.Wait()
	}
	if err := os.WriteFile(pidFile, fmt.Appendln(nil, group), 0o600); err != nil {
		kill(group)
		return nil, errors.Join(err, wait())
	}
	return wait, nil
}

// Terminate sends SIGTERM, unless the process has ended.
func (p *Process) Terminate() { _ = p.command.Process.Signal(syscall.SIGTERM) }

// Kill sends SIGKILL, and waits until the process has ended.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	<-p.Done
}

// Exit returns an error that describes how the process exited, and includes the last lines of its log.
func (p *Process) Exit() error { return fmt.Errorf("%s; %s", p.command.ProcessState, LogEnd(p.log)) }

// ExitCode returns the exit code of a process that has exited, as a shell would report it.
func (p *Process) ExitCode() int { return ExitCode(p.command.ProcessState) }

// ExitCode returns a process's exit code. If a signal killed the process, it returns 128 plus the signal's number.
func ExitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// LogEnd returns the last lines of a log file, for a message.
func LogEnd(log string) string {
	const shown = 15
	lines := strings.Split(strings.TrimSpace(string(Tail(log, 64<<10))), "\n")
	return "its log ends:\n    " + strings.Join(lines[max(len(lines)-shown, 0):], "\n    ")
}

// Tail returns at most limit bytes from the end of a file. It returns nil if the file cannot be read.
func Tail(path string, limit int64) []byte { return readAfterSeek(path, -limit, io.SeekEnd) }

// ReadFrom returns a file's contents from an offset to the end. It returns nil if the file cannot be read.
func ReadFrom(path string, offset int64) []byte { return readAfterSeek(path, offset, io.SeekStart) }

func readAfterSeek(path string, offset int64, whence int) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	// Ignore the error. Seeking to before the start of the file fails, and then the whole file is read.
	_, _ = file.Seek(offset, whence)
	data, _ := io.ReadAll(file)
	return data
}
