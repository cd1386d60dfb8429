package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// lockFile is never deleted. Only the operating system's lock on it matters, and that lock is released when the process exits.
const lockFile = ".seatrial.lock"

// Artifacts is the folder for reports and evidence. The first write locks it, so a process must use only one Artifacts value for writing.
type Artifacts struct {
	dir     string
	secrets *redact.Secrets
	// fileLock is nil until the first write.
	fileLock *flock.Flock
	// earlier is the report of the earlier rounds, if go test's -count repeats the run.
	earlier *report.Report
}

// folderError means that the artifacts folder cannot be used, so this error cannot be written to a report.
type folderError struct{ error }

// NewArtifacts returns the folder that the options name. It writes nothing yet.
func NewArtifacts(o Options) *Artifacts {
	return &Artifacts{dir: o.Path(o.Artifacts), secrets: o.Secrets}
}

// lock creates the folder, and keeps other runs out of it until this process ends.
func (a *Artifacts) lock() error {
	if err := os.MkdirAll(a.dir, 0o755); err != nil {
		return folderError{fmt.Errorf("--artifacts: %w", err)}
	}
	// Under --run-pods, the parent process holds the lock.
	if isolate.Enclosed() || a.holdsLock() {
		return nil
	}
	lock := flock.New(filepath.Join(a.dir, lockFile), flock.SetPermissions(0o644))
	switch locked, err := lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported):
		progress.Say("the file system of %s has no locks, so give each run a folder of its own", a.dir)
	case err != nil:
		return folderError{fmt.Errorf("--artifacts: %w", err)}
	case !locked:
		return folderError{fmt.Errorf("another run is using the folder %s; wait for it to end, or name another folder with --artifacts", a.dir)}
	}
	a.fileLock = lock
	return nil
}

// holdsLock reports whether this process holds the lock. It returns false if the folder was deleted, because another run could then lock a new file.
func (a *Artifacts) holdsLock() bool {
	if a.fileLock == nil {
		return false
	}
	held, _ := a.fileLock.Stat()
	current, _ := os.Stat(a.fileLock.Path())
	return os.SameFile(held, current)
}

// Write saves a report, without the secrets of the run.
func (a *Artifacts) Write(r report.Report) error {
	if err := a.lock(); err != nil {
		return err
	}
	if err := r.Redact(a.secrets.Redact).Write(a.dir); err != nil {
		return folderError{err}
	}
	return nil
}

// WriteFailure saves a failed report without scenarios, so that nobody mistakes an earlier run's report for this one's.
func (a *Artifacts) WriteFailure(cause error) error {
	if errors.As(cause, new(folderError)) {
		return nil
	}
	return a.Write(report.Report{Started: time.Now(), Errors: []string{cause.Error()}})
}

// BeginReplay replaces an earlier run's report, and removes the tables of jobs that it has left. It fails if that would remove one of the traces.
func (a *Artifacts) BeginReplay(traces []string) error {
	if err := a.WriteFailure(errors.New("the replay has not finished")); err != nil {
		return err
	}
	for _, name := range report.JobFiles {
		output, _ := os.Stat(filepath.Join(a.dir, name))
		for _, trace := range traces {
			if input, _ := os.Stat(trace); os.SameFile(input, output) {
				return fmt.Errorf("the replay would write its own %s over the trace %s; name another folder with --artifacts", name, trace)
			}
		}
	}
	return report.RemoveJobFiles(a.dir)
}

// Contains reports whether an absolute path leads to the folder, or to a file directly in it.
func (a *Artifacts) Contains(path string) bool {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	given, _ := os.Stat(path)
	own, _ := os.Stat(a.dir)
	return filepath.Clean(path) == filepath.Clean(a.dir) || os.SameFile(given, own)
}

// keepLog saves a controller's log among the evidence, without the secrets of the run.
func (a *Artifacts) keepLog(name string, log []byte) (path string, _ error) {
	path = filepath.Join(a.dir, report.EvidenceFolder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(a.secrets.Redact(string(log))), 0o644)
}

// redactEvidence redacts the evidence again at the end of a run, because one scenario may discover a secret that another has already saved.
func (a *Artifacts) redactEvidence(runID string) error {
	evidence := filepath.Join(a.dir, report.EvidenceFolder)
	folders, err := fs.Glob(os.DirFS(evidence), runID+"-*")
	for _, folder := range folders {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(evidence, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			if redacted := a.secrets.Redact(string(data)); err == nil && redacted != string(data) {
				return os.WriteFile(path, []byte(redacted), 0o644)
			}
			return err
		}))
	}
	return err
}
