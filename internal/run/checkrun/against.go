package checkrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// baseline is the old side of a comparison, as --against gives it.
type baseline struct {
	// paths are the old files, and release is the old release of the scheduler releaseOf. One of them may be empty.
	paths              []string
	release, releaseOf string
	// chosen is set once the old side has been read.
	chosen
	input check.Input
	// unread says why the old files cannot be read. This does not fail the check, because the new files may be the fix.
	unread string
	// gaps and assumptions are added to the fields of the same names in report.Change.
	gaps, assumptions []string
}

// parseAgainst parses the values of --against. It returns nil if there are none.
func (c *checker) parseAgainst() (*baseline, error) {
	if len(c.Against) == 0 {
		return nil, nil
	}
	old, all := &baseline{}, c.schedulers()
	for _, value := range c.Against {
		name, release, hasVersion := strings.Cut(value, "@")
		i := slices.IndexFunc(all, func(s chosen) bool { return s.component.Name == name })
		if !hasVersion || i < 0 {
			old.paths = append(old.paths, value)
			continue
		}
		if old.release != "" {
			return nil, errors.New("--against names two releases; give the new one with --real")
		}
		if err := all[i].CheckRelease(release); err != nil {
			return nil, fmt.Errorf("--against=%s: %w", value, err)
		}
		old.release, old.releaseOf = release, name
	}
	return old, nil
}

// readBaseline reads the old files. Everything else, such as the nodes, is the same as in the new input.
func (c *checker) readBaseline(ctx context.Context, old *baseline, input check.Input) error {
	if err := c.readOldFiles(ctx, old, input); err != nil {
		return err
	}
	if old.release != "" && old.releaseOf != old.component.Name {
		return fmt.Errorf("--against=%s@%s: the old configuration is for %s", old.releaseOf, old.release, old.component.Title())
	}
	return nil
}

func (c *checker) readOldFiles(ctx context.Context, old *baseline, input check.Input) error {
	paths := c.Paths
	old.input, old.chosen = input, c.chosen
	if !input.HasNodes() && len(old.paths) > 0 {
		old.assumptions = append(old.assumptions, "No nodes were given, so each side was measured on nodes invented to suit it. "+
			"The rows compare what the quotas allow, and cannot show that more quota or another node label does not fit your nodes. Give those with --nodes.")
	}
	if len(old.paths) == 0 {
		return nil
	}
	// present are the old paths that exist, and counterparts are their new paths. Each pair shows where the two checkouts are.
	var present, counterparts []string
	for i, path := range old.paths {
		if isMissing(path) {
			old.assumptions = append(old.assumptions, fmt.Sprintf("The old path %s does not exist, so it was taken as empty.", path))
			continue
		}
		present = append(present, path)
		if i < len(paths) {
			counterparts = append(counterparts, paths[i])
		}
	}
	for _, file := range append([]string{c.NodesFile}, c.setup.Options.Profiles...) {
		if was := oldPathOf(file, paths, old.paths); was != "" && haveChanged(was, file) {
			old.gaps = append(old.gaps, fmt.Sprintf("%s differs from %s, and that change is not compared: both sides were measured with the new file.", file, was))
		}
	}
	old.input.Documents, old.input.Warnings, old.input.Live = nil, nil, nil
	if len(present) > 0 {
		if set, err := c.readFiles(ctx, present, old.valuesFor(c.Values, counterparts, present)); err != nil {
			old.unread = err.Error()
		} else {
			old.input.Documents, old.input.Warnings = set.Documents, set.Warnings
			c.hideSecrets(set.Documents)
		}
	}
	hasOldQueues := func(s chosen) bool { return s.HasQueues(old.input.Documents) }
	if all := append([]chosen{c.chosen}, c.schedulers()...); slices.ContainsFunc(all, hasOldQueues) {
		old.chosen = lists.Find(all, hasOldQueues)
	}
	if input.Cluster == nil || old.unread != "" {
		return ctx.Err()
	}
	// If the new files add to the cluster's queues, add the old files to those queues too, unless the old files have their own quotas.
	return c.completeFromCluster(ctx, old.chosen, &old.input, c.liveQueues && len(paths) > 0 && !old.HasQuotas(old.input.Documents))
}

// valuesFor returns the files of --values for the old side. A file in the new checkout is replaced by its version in the old one.
func (old *baseline) valuesFor(files, newPaths, oldPaths []string) (values []string) {
	for _, file := range files {
		switch was := oldPathOf(file, newPaths, oldPaths); {
		case was == "":
			values = append(values, file)
			old.gaps = append(old.gaps, fmt.Sprintf("Both sides were read with the values in %s, which lies outside the checkouts, so a change of it is not compared.", file))
		case isMissing(was):
			progress.Say("there is no %s, so the old side is read without the values of %s", was, file)
		default:
			values = append(values, was)
		}
	}
	return values
}

// compare measures the old side. If it is interrupted, it returns a change that says so, and the context's error.
func (c *checker) compare(ctx context.Context, old *baseline, now check.Side, settings profile.Profile) (*report.Change, error) {
	if old.unread != "" {
		return &report.Change{Gaps: []string{"The old configuration cannot be read, so nothing is compared: " + old.unread}}, nil
	}
	if old.component != c.component {
		gap := fmt.Sprintf("The old configuration is for %s, so nothing is compared. To compare two schedulers, use seatrial replay.", old.component.Title())
		return &report.Change{Gaps: []string{gap}}, nil
	}
	if old.release != "" {
		settings = withRelease(settings, old.releaseOf, old.release)
	}
	before := check.Side{Documents: old.input.Documents, Result: c.Unmeasured(old.input.Documents, settings)}
	var err error
	switch {
	case ctx.Err() != nil:
	case c.HasQueues(before.Documents):
		progress.Say("measuring the old side")
		before.Result, err = c.Measure(ctx, old.input, settings, c.setup.Starter(c.component.Name))
	default:
		old.assumptions = append(old.assumptions, "The old configuration has no queues, so every row is new.")
	}
	if ctx.Err() != nil {
		return &report.Change{Gaps: []string{"The check was interrupted, so nothing is compared."}}, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	change := check.Compare(before, now)
	change.Gaps, change.Assumptions = append(change.Gaps, old.gaps...), append(change.Assumptions, old.assumptions...)
	if change.IsEmpty() {
		for _, file := range changedWithoutObjects(c.Paths, old.paths, slices.Concat(before.Documents, now.Documents)) {
			change.Gaps = append(change.Gaps, fmt.Sprintf("%s has changed, and was not compared: it is encrypted, or holds no object that the check reads.", file))
		}
	}
	return change, nil
}

// changedWithoutObjects returns the YAML and JSON files that differ between the two sides, but hold no object that was compared.
func changedWithoutObjects(newPaths, oldPaths []string, documents []*yamlfile.Node) (changed []string) {
	compared := sets.New[string]()
	for _, document := range documents {
		if manifests.IsCompared(document) {
			compared.Insert(filepath.Clean(document.File))
		}
	}
	for i := range min(len(newPaths), len(oldPaths)) {
		for _, roots := range [][2]string{{newPaths[i], oldPaths[i]}, {oldPaths[i], newPaths[i]}} {
			_ = filepath.WalkDir(roots[0], func(file string, entry fs.DirEntry, err error) error {
				inside, _ := filepath.Rel(roots[0], file)
				if err != nil || entry.IsDir() && inside != "." && (strings.HasPrefix(entry.Name(), ".") || report.IsEvidence(file)) {
					return fs.SkipDir
				}
				other, isData := filepath.Join(roots[1], inside), slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file)))
				isAccountedFor := compared.HasAny(file, other) || manifests.IsKustomization(file) || slices.Contains(changed, other) || report.IsOwnFile(file)
				if isData && !isAccountedFor && (isMissing(other) || haveChanged(other, file)) {
					changed = append(changed, file)
				}
				return nil
			})
		}
	}
	return changed
}

// withRelease returns a copy of a profile that has another release of a component. If the profile describes that release, it is used whole.
func withRelease(settings profile.Profile, name, version string) profile.Profile {
	own := settings.Components[name]
	own.Version, own.Binary, own.Source = version, "", ""
	for _, known := range own.Releases {
		if known.Version == version && known.Binary+known.Source == "" {
			known.Image = cmp.Or(known.Image, own.Image)
			own.Release = known
		}
	}
	settings.Components = maps.Clone(settings.Components)
	settings.Components[name] = own
	return settings
}

// oldPathOf returns where the old checkout has a file of the new one, or "" if the file lies outside.
// It finds the checkouts by removing the common end of a new path and an old one: new/queues and old/queues give new and old.
func oldPathOf(file string, newPaths, oldPaths []string) string {
	if file == "" {
		return ""
	}
	file, _ = filepath.Abs(file)
	for i := range min(len(newPaths), len(oldPaths)) {
		newRoot, _ := filepath.Abs(newPaths[i])
		oldRoot := filepath.Clean(oldPaths[i])
		for filepath.Base(newRoot) == filepath.Base(oldRoot) && newRoot != filepath.Dir(newRoot) {
			newRoot, oldRoot = filepath.Dir(newRoot), filepath.Dir(oldRoot)
		}
		if inside, err := filepath.Rel(newRoot, file); err == nil && filepath.IsLocal(inside) {
			was := filepath.Join(oldRoot, inside)
			if absolute, _ := filepath.Abs(was); absolute != file {
				return was
			}
		}
	}
	return ""
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// haveChanged reports whether two files can be read, and differ.
func haveChanged(oldFile, newFile string) bool {
	before, oldErr := os.ReadFile(oldFile)
	after, newErr := os.ReadFile(newFile)
	return oldErr == nil && newErr == nil && !bytes.Equal(before, after)
}
