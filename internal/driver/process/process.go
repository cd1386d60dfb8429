package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is a running child.
type Process struct {
	command *exec.Cmd
	log     string
	// Done is closed once it has ended.
	Done chan struct{}
}

// Start runs a command whose output is appended to a file.
func (w *Workspace) Start(command *exec.Cmd, log string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	command.Stdout, command.Stderr = out, out
	// In a group of its own, Ctrl-C does not end it before teardown has used it.
	Detach(command)
	if err := command.Start(); err != nil {
		return nil, err
	}
	pid := strconv.Itoa(command.Process.Pid)
	pidFile := filepath.Join(w.Dir, pid+".pid")
	err = os.WriteFile(pidFile, []byte(pid+"\n"), 0o600)
	p := &Process{command: command, log: log, Done: make(chan struct{})}
	go func() {
		defer close(p.Done)
		_ = command.Wait()
		_ = os.Remove(pidFile)
	}()
	if err != nil {
		p.Stop(0)
	}
	return p, err
}

// Stop asks the process to end, kills it after the grace period, and waits for it.
func (p *Process) Stop(grace time.Duration) {
	if grace > 0 && p.command.Process.Signal(syscall.SIGTERM) == nil {
		select {
		case <-p.Done:
		case <-time.After(grace):
		}
	}
	_ = p.command.Process.Kill()
	<-p.Done
}

// Exit describes how an ended process ended, with the end of its log.
func (p *Process) Exit() error { return fmt.Errorf("%s; %s", p.command.ProcessState, LogEnd(p.log)) }

// ExitCode is that of an ended process, as a shell gives it.
func (p *Process) ExitCode() int { return ExitCode(p.command.ProcessState) }

// ExitCode is 128 and the signal's number for a process that a signal has ended.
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

// Tail returns at most so many bytes from the end of a file, and nothing for one that cannot be read.
func Tail(path string, limit int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	// A shorter file refuses the seek, and is read whole.
	_, _ = file.Seek(-limit, io.SeekEnd)
	data, _ := io.ReadAll(file)
	return data
}
