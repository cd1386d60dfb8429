package run

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// lockFile stays in the artifacts folder. Only the system's lock on it counts, and that ends with the process.
const lockFile = ".seatrial.lock"

// folderError is a failure to use the artifacts folder. No report can record it.
type folderError struct{ error }

// LockArtifacts creates the artifacts folder, and keeps other runs out of it until this process ends.
func (f *Flags) LockArtifacts() error {
	dir := f.Path(f.Artifacts)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return folderError{fmt.Errorf("--artifacts: %w", err)}
	}
	// Under --run-pods, the process that started this one holds the lock.
	if isolate.Enclosed() || f.holdsLock() {
		return nil
	}
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o644))
	switch locked, err := lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported):
		progress.Say("the file system of %s has no locks, so give each run a folder of its own", dir)
	case err != nil:
		return folderError{fmt.Errorf("--artifacts: %w", err)}
	case !locked:
		return folderError{fmt.Errorf("another run is using the folder %s; wait for it to end, or name another folder with --artifacts", dir)}
	}
	f.lock = lock
	return nil
}

// holdsLock is false again if the folder has been deleted, since another run could then lock a new one.
func (f *Flags) holdsLock() bool {
	if f.lock == nil {
		return false
	}
	held, _ := f.lock.Stat()
	current, _ := os.Stat(f.lock.Path())
	return os.SameFile(held, current)
}

// WriteReport writes a report into the artifacts folder, without the secrets of the run.
func (f *Flags) WriteReport(r report.Report) error {
	if err := f.LockArtifacts(); err != nil {
		return err
	}
	if err := r.Redact(f.Secrets.Redact).Write(f.Path(f.Artifacts)); err != nil {
		return folderError{err}
	}
	return nil
}

// ReportFailure writes a report without scenarios, so that an earlier run's cannot pass for this one's.
func (f *Flags) ReportFailure(cause error) error {
	if errors.As(cause, new(folderError)) {
		return nil
	}
	return f.WriteReport(report.Report{Started: time.Now(), Errors: []string{cause.Error()}})
}

// ReportFlagError is ReportFailure for a command line that may have been parsed only in part.
func (f *Flags) ReportFlagError(cause error, args []string) error {
	arguments := splitArguments(args)
	hasFlag := func(names ...string) bool {
		return slices.ContainsFunc(arguments, func(a argument) bool { return slices.Contains(names, a.flag) })
	}
	if hasFlag("h", "help", "list", "lint", "sweep") {
		return nil
	}
	if err := f.findRoot(hasFlag(goTestFlag)); err != nil {
		return err
	}
	f.Artifacts = defaultArtifacts
	for _, each := range arguments {
		if each.flag == "artifacts" {
			f.Artifacts = each.value
		}
	}
	if isName := f.CheckName("--artifacts", f.Artifacts) == nil; !isName {
		// No folder was named, so none is created. A report in the usual one must still not pass for this run's.
		if f.Artifacts = defaultArtifacts; !report.IsIn(f.Path(f.Artifacts)) {
			return nil
		}
	}
	if f.mayBeInputOfMerge(arguments) {
		return nil
	}
	return f.ReportFailure(cause)
}

// mayBeInputOfMerge reports whether a wrong command line is a merge that names the artifacts folder, or may have been meant to read the shard there.
func (f *Flags) mayBeInputOfMerge(arguments []argument) bool {
	arguments = slices.DeleteFunc(slices.Clone(arguments), func(a argument) bool { return a.flag == "artifacts" })
	if !slices.ContainsFunc(arguments, func(a argument) bool { return a.value == "merge" }) {
		return false
	}
	present, _ := report.Read(f.Path(f.Artifacts))
	return present.Shard != nil || slices.ContainsFunc(arguments, func(a argument) bool { return f.IsArtifacts(a.value) })
}

// ReportParseErrors has a flag that cannot be parsed leave a failed report. The flag package exits before any other code can act.
func (f *Flags) ReportParseErrors() {
	usage := flag.Usage
	flag.Usage = func() {
		usage()
		if err := f.ReportFlagError(errors.New("the command line has an unknown flag, or a bad value"), os.Args[1:]); err != nil {
			fmt.Fprintln(flag.CommandLine.Output(), err)
		}
	}
}

// IsArtifacts reports whether a path leads to the artifacts folder, or to a file directly in it.
func (f *Flags) IsArtifacts(path string) bool {
	if path == "" {
		return false
	}
	dir, path := f.Path(f.Artifacts), f.Path(path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	given, _ := os.Stat(path)
	artifacts, _ := os.Stat(dir)
	return filepath.Clean(path) == filepath.Clean(dir) || os.SameFile(given, artifacts)
}

// redactEvidence goes over this run's evidence once more, because a scenario may have met a secret after another had saved it.
func (p *Plan) redactEvidence() error {
	evidence := filepath.Join(p.flags.Path(p.flags.Artifacts), report.EvidenceFolder)
	folders, err := fs.Glob(os.DirFS(evidence), p.Run+"-*")
	for _, folder := range folders {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(evidence, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			if redacted := p.flags.Secrets.Redact(string(data)); err == nil && redacted != string(data) {
				return os.WriteFile(path, []byte(redacted), 0o644)
			}
			return err
		}))
	}
	return err
}
