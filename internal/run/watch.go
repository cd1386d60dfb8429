package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// saveTime is how long to wait for more writes, because an editor may save a file in several writes.
const saveTime = 50 * time.Millisecond

// watcher makes a new plan when the files of a scenario are saved.
type watcher struct {
	files     *fsnotify.Watcher
	artifacts *Artifacts
	// plan is the latest plan that loaded without an error.
	plan *Plan
}

// Watch runs a plan on a console, and then runs each scenario again when one of its files is saved.
// It keeps the clusters until the context ends, and returns the last report.
func Watch(ctx context.Context, plan *Plan, artifacts *Artifacts, out io.Writer) (last report.Report, err error) {
	w := &watcher{artifacts: artifacts, plan: plan}
	if w.files, err = fsnotify.NewWatcher(); err != nil {
		return last, err
	}
	defer w.files.Close()
	clusters := newPool(plan, func() bool { return last.Verdict() == report.Failed })
	defer func() { err = errors.Join(err, clusters.close(ctx)) }()
	for {
		if err := w.addFolders(); err != nil {
			return last, err
		}
		console := NewConsole(out, w.plan)
		last = execute(ctx, w.plan, artifacts, console, clusters)
		console.PrintFailures()
		if len(clusters.open) == 0 {
			return last, nil
		}
		progress.Say("watching for saved files; Ctrl-C ends the run")
		if err := w.waitForSave(ctx); err != nil || ctx.Err() != nil {
			return last, err
		}
	}
}

// addFolders watches the folders of all scenarios. It does not watch files, because editors save by renaming.
func (w *watcher) addFolders() error {
	folders := sets.New[string]()
	for _, s := range w.plan.loaded.all {
		for _, source := range s.Sources {
			folders.Insert(filepath.Dir(source))
		}
	}
	for _, root := range w.plan.Options.userRoots() {
		dir, _ := filepath.Abs(root.Dir)
		_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return nil //nolint:nilerr // The loader reports what cannot be read.
			}
			if name != dir && strings.HasPrefix(entry.Name(), ".") || name == w.artifacts.dir {
				return fs.SkipDir
			}
			folders.Insert(name)
			return nil
		})
	}
	if len(folders) == 0 {
		return errors.New("--watch needs scenarios on disk, and the built-in ones are inside this program; name a folder of scenarios")
	}
	for folder := range folders {
		if err := w.files.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("--watch: %s: %w", folder, err)
		}
	}
	return nil
}

// waitForSave waits until a saved file affects some runs, and sets w.plan to those runs. It also returns when the context ends.
func (w *watcher) waitForSave(ctx context.Context) error {
	saved := sets.New[string]()
	var over <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-w.files.Errors:
			return fmt.Errorf("--watch: %w", err)
		case event := <-w.files.Events:
			if event.Op != fsnotify.Chmod {
				saved.Insert(event.Name)
				over = time.After(saveTime)
			}
		case <-over:
			if err := w.addFolders(); err != nil {
				return err
			}
			if next, err := replan(w.plan, saved); err != nil {
				// The files stay in saved, so their scenarios run once the mistake is fixed.
				progress.Say("%v", errors.Join(err, w.artifacts.WriteFailure(err)))
			} else if w.plan = next; len(next.runs) > 0 {
				return nil
			}
		}
	}
}

// replan loads the scenarios again. It keeps the new scenarios, and those that read a saved file in either the old or the new plan.
func replan(old *Plan, saved sets.Set[string]) (*Plan, error) {
	readsSaved := func(s *scenario.Scenario) bool {
		return slices.ContainsFunc(s.Sources, func(source string) bool { return saved.Has(source) || saved.Has(filepath.Dir(source)) })
	}
	next, err := planScenarios(old.Setup)
	if err != nil {
		return nil, err
	}
	next.runs = slices.DeleteFunc(next.runs, func(run scenario.Run) bool {
		i := slices.IndexFunc(old.loaded.all, func(s *scenario.Scenario) bool { return s.Name == run.Name })
		return i >= 0 && !readsSaved(old.loaded.all[i]) && !readsSaved(run.Scenario)
	})
	return next, nil
}
