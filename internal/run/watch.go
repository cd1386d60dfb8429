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

// saveTime is how long an editor may take over the several writes of one save.
const saveTime = 50 * time.Millisecond

// Watch runs the scenarios, and then each again whenever one of its files is saved, until Ctrl-C. It returns the last report.
func (p *Plan) Watch(inputs Inputs, out io.Writer) (last report.Report, err error) {
	ctx, stop := Interruptible(context.Background())
	defer stop()
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return last, err
	}
	defer watcher.Close()
	p.kept = p.newFleet(func() bool { return last.Verdict() == report.Failed })
	defer func() { err = errors.Join(err, p.kept.close(ctx)) }()
	for {
		if err := p.follow(watcher, inputs); err != nil {
			return last, err
		}
		console := &Console{Out: out, Total: len(p.runs), FailFast: p.framework.FailFast()}
		last = p.Execute(ctx, console)
		console.PrintFailures()
		if len(p.kept.clusters) == 0 {
			return last, nil
		}
		progress.Say("watching for saved files; Ctrl-C ends the run")
		if err := p.awaitSave(ctx, watcher, inputs); err != nil || ctx.Err() != nil {
			return last, err
		}
	}
}

// follow watches folders and not files, because editors save by renaming.
func (p *Plan) follow(watcher *fsnotify.Watcher, inputs Inputs) error {
	folders := sets.New[string]()
	for _, s := range p.all {
		for _, source := range s.Sources {
			folders.Insert(filepath.Dir(source))
		}
	}
	for _, root := range p.userRoots(inputs) {
		dir, _ := filepath.Abs(root.Dir)
		_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return nil //nolint:nilerr // The loader reports what cannot be read.
			}
			if name != dir && strings.HasPrefix(entry.Name(), ".") || name == p.flags.Path(p.flags.Artifacts) {
				return fs.SkipDir
			}
			folders.Insert(name)
			return nil
		})
	}
	if len(folders) == 0 {
		return errors.New("--watch needs scenarios on disk, and the built-in ones are inside this program; name a folder")
	}
	for folder := range folders {
		if err := watcher.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("--watch: %s: %w", folder, err)
		}
	}
	return nil
}

// awaitSave returns when the plan holds the runs that a save concerns, or the context ends.
func (p *Plan) awaitSave(ctx context.Context, watcher *fsnotify.Watcher, inputs Inputs) error {
	saved := sets.New[string]()
	var over <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-watcher.Errors:
			return fmt.Errorf("--watch: %w", err)
		case event := <-watcher.Events:
			if event.Op != fsnotify.Chmod {
				saved.Insert(event.Name)
				over = time.After(saveTime)
			}
		case <-over:
			if err := p.follow(watcher, inputs); err != nil {
				return err
			}
			if err := p.selectSaved(inputs, saved); err != nil {
				// What was saved stays noted, and runs once the mistake is mended.
				progress.Say("%v", errors.Join(err, p.flags.ReportFailure(err)))
			} else if len(p.runs) > 0 {
				return nil
			}
		}
	}
}

// selectSaved loads the scenarios anew, and keeps those that read a saved file now or did so before.
func (p *Plan) selectSaved(inputs Inputs, saved sets.Set[string]) error {
	readsSaved := func(s *scenario.Scenario) bool {
		return slices.ContainsFunc(s.Sources, func(source string) bool { return saved.Has(source) || saved.Has(filepath.Dir(source)) })
	}
	before := p.all
	if err := p.Select(inputs, p.framework); err != nil {
		p.all = before
		return err
	}
	p.runs = slices.DeleteFunc(p.runs, func(run scenario.Run) bool {
		i := slices.IndexFunc(before, func(s *scenario.Scenario) bool { return s.Name == run.Name })
		return i >= 0 && !readsSaved(before[i]) && !readsSaved(run.Scenario)
	})
	return nil
}
