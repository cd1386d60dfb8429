package manifests

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const chartFile = "Chart.yaml"

// chart is a Helm chart in a folder.
type chart struct {
	Path
	name      string
	isLibrary bool
	// subcharts are the charts in its charts/ folder, and its file:// dependencies. Each is keyed by its name, and also by its alias.
	subcharts map[string]*chart
	// linked names the file:// dependencies that are not in its charts/.
	linked []string
	// missing are the dependencies that are not on disk, and would have to be downloaded from a chart repository.
	missing []*yamlfile.Node
	// listFile is the file that lists its dependencies.
	listFile string
}

func (s *Set) loadChart(folder Path, depth int) (*chart, error) {
	const maxDepth = 10
	if depth > maxDepth {
		return nil, fmt.Errorf("%s: the chart depends on itself, or its dependencies are nested deeper than %d", folder.Shown, maxDepth)
	}
	metadata, err := s.parseMerged(folder.join(chartFile))
	if err != nil {
		return nil, err
	}
	c := &chart{Path: folder, name: metadata.Get("name").Text(), isLibrary: metadata.Get("type").Text() == "library", subcharts: map[string]*chart{}, listFile: chartFile}
	// A Helm 2 chart lists its dependencies in a separate file.
	if old := "requirements.yaml"; holds(folder, old) {
		c.listFile = old
		if metadata, err = s.parseMerged(folder.join(old)); err != nil {
			return nil, err
		}
	}
	vendored, _ := os.ReadDir(folder.join("charts").OnDisk)
	for _, entry := range vendored {
		if at := folder.join("charts/" + entry.Name()); holds(at, chartFile) {
			sub, err := s.loadChart(at, depth+1)
			if err != nil {
				return nil, err
			}
			c.subcharts[sub.name] = sub
		}
	}
	for _, dependency := range metadata.Get("dependencies").List() {
		name := dependency.Get("name").Text()
		isArchive := func(entry os.DirEntry) bool { return isArchiveOf(entry.Name(), name) }
		switch location, isLocal := strings.CutPrefix(dependency.Get("repository").Text(), "file://"); {
		case c.subcharts[name] != nil:
		case isLocal && holds(folder.join(location), chartFile) && filepath.IsLocal(name):
			// Prefer the dependency's own folder, because its archive in charts/ may be out of date.
			if c.subcharts[name], err = s.loadChart(folder.join(location), depth+1); err != nil {
				return nil, err
			}
			c.linked = append(c.linked, name)
		case !slices.ContainsFunc(vendored, isArchive):
			c.missing = append(c.missing, dependency)
		}
		if sub := c.subcharts[name]; sub != nil {
			c.subcharts[cmp.Or(dependency.Get("alias").Text(), name)] = sub
		}
	}
	return c, nil
}

// archiveVersion matches what follows a chart's name in the name of its archive.
var archiveVersion = regexp.MustCompile(`^v?\d+\..*tgz$`)

func isArchiveOf(file, chart string) bool {
	version, hasName := strings.CutPrefix(file, chart+"-")
	return hasName && archiveVersion.MatchString(version)
}

// all returns the chart and, recursively, its subcharts.
func (c *chart) all() []*chart {
	charts := []*chart{c}
	for _, name := range slices.Sorted(maps.Keys(c.subcharts)) {
		if sub := c.subcharts[name]; sub.name == name {
			charts = append(charts, sub.all()...)
		}
	}
	return charts
}

// stage fills a folder with links to the chart's files and its local dependencies, in the layout that helm dependency build creates.
// It needs no network, and does not write to the chart's own folder.
func (c *chart) stage(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "charts"), 0o700); err != nil {
		return err
	}
	for _, pattern := range []string{"*", "charts/*.tgz"} {
		names, _ := fs.Glob(os.DirFS(c.OnDisk), pattern)
		for _, name := range names {
			isReplaced := func(linked string) bool { return isArchiveOf(name, "charts/"+linked) }
			if name == "charts" || name == ".git" || name == c.listFile || slices.ContainsFunc(c.linked, isReplaced) {
				continue
			}
			if err := os.Symlink(c.join(name).OnDisk, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	for name, sub := range c.subcharts {
		if sub.name != name {
			continue
		}
		if err := sub.stage(filepath.Join(dir, "charts", path.Base(name))); err != nil {
			return err
		}
	}
	list, err := os.ReadFile(c.join(c.listFile).OnDisk)
	if err == nil && len(c.missing) > 0 {
		list, err = editYAML(list, func(metadata map[string]any) {
			dependencies, _ := metadata["dependencies"].([]any)
			metadata["dependencies"] = slices.DeleteFunc(dependencies, func(item any) bool {
				dependency, _ := item.(map[string]any)
				return slices.ContainsFunc(c.missing, func(missing *yamlfile.Node) bool { return missing.Get("name").Text() == dependency["name"] })
			})
		})
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, c.listFile), list, 0o600)
}

func editYAML(data []byte, edit func(map[string]any)) ([]byte, error) {
	var fields map[string]any
	if err := yaml.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	edit(fields)
	return yaml.Marshal(fields)
}

// locate returns the file for a source path in Helm's output, such as umbrella/charts/queues/templates/a.yaml. A file inside an archive is not on disk.
func (c *chart) locate(source string) Path {
	_, inside, _ := strings.Cut(source, "/")
	if below, isBelow := strings.CutPrefix(inside, "charts/"); isBelow {
		if name, _, _ := strings.Cut(below, "/"); c.subcharts[name] != nil {
			return c.subcharts[name].locate(below)
		}
	}
	return c.join(inside)
}

// mentionsQueues reports whether any file of a chart names Kueue's API group, or Volcano's with the kind Queue. Other charts cannot have queues.
// Volcano's group alone says little, because many operators create its PodGroups.
func mentionsQueues(folder Path) (found bool) {
	_ = filepath.WalkDir(realPath(folder), func(name string, entry fs.DirEntry, err error) error {
		found = found || err == nil && entry.Type().IsRegular() && (mentions(name, "kueue.x-k8s.io") || mentions(name, volcanoGroup) && mentions(name, "kind: queue"))
		return nil
	})
	return found
}
