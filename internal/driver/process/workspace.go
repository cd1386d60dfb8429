// Package process starts child processes that cannot outlive the run.
package process

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Workspace is a temporary folder, and the processes that work in it.
// For each process the folder has a .pid file, with the negated id of the process's group.
type Workspace struct {
	Dir        string
	stopReaper func()
}

// NewWorkspace makes the folder, and starts the reaper that cleans up if Close is never called.
func NewWorkspace() (*Workspace, error) {
	// The path must be absolute, because some of the processes run in the folder.
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "seatrial-")
	if err != nil {
		return nil, err
	}
	stopReaper, err := startReaper(dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &Workspace{Dir: dir, stopReaper: stopReaper}, nil
}

// Kill kills the workspace's processes immediately, because none of them has state that needs a graceful shutdown.
func (w *Workspace) Kill() {
	files, _ := filepath.Glob(filepath.Join(w.Dir, "*.pid"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && pid < -1 {
			kill(pid)
		}
		_ = os.Remove(file)
	}
}

// Close kills what still runs, and removes the folder.
func (w *Workspace) Close() error {
	w.Kill()
	err := os.RemoveAll(w.Dir)
	w.stopReaper()
	return err
}
