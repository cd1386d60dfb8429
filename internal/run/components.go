package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// loadComponents returns the built-in components and the user's components, and the folders that hold the user's components.
// A user's component replaces a built-in one of the same name.
func loadComponents(o Options) (_ component.Set, folders []string, _ error) {
	set, err := catalog.BuiltIn()
	if err != nil {
		return set, nil, err
	}
	roots := o.Suite
	if len(o.Scenarios) > 0 {
		// Keep the suite's components even if Options.Scenarios replaces the suite's scenarios.
		roots = slices.Concat(roots, o.userRoots())
	}
	own := ownComponents{}
	for _, root := range roots {
		loaded, err := component.LoadAll(root, foldersAbove(root.Dir, o.Root)...)
		if err = cmp.Or(err, own.add(root, loaded)); err != nil {
			return set, nil, err
		}
		if len(loaded) > 0 {
			folders = append(folders, root.Dir)
		}
	}
	return own.addTo(set), folders, nil
}

// ownComponents holds the user's components, keyed by absolute file path and line, because overlapping roots can load one component twice.
type ownComponents map[string]*component.Component

func (own ownComponents) add(root scenario.Root, loaded []*component.Component) error {
	for _, c := range loaded {
		inside, _ := filepath.Rel(root.Shown, c.Pos.File)
		file, _ := filepath.Abs(filepath.Join(root.Dir, inside))
		place := fmt.Sprint(file, ":", c.Line)
		for otherPlace, other := range own {
			if other.Name == c.Name && otherPlace != place {
				return c.Errorf("the component %s is also defined at %s", c.Name, other.Pos)
			}
		}
		own[place] = c
	}
	return nil
}

func (own ownComponents) addTo(set component.Set) component.Set {
	return set.With(slices.Collect(maps.Values(own))...)
}

// foldersAbove returns the relative paths from a folder to each of its parents, up to top.
// This lets the user name a single scenario's folder, even if its component is defined in a parent folder.
func foldersAbove(dir, top string) (above []string) {
	dir, _ = filepath.Abs(dir)
	inside, err := filepath.Rel(top, dir)
	if err != nil || inside == "." {
		return nil
	}
	if !filepath.IsLocal(inside) {
		return []string{".."}
	}
	for depth := range strings.Split(inside, string(filepath.Separator)) {
		above = append(above, path.Clean(strings.Repeat("../", depth+1)))
	}
	return above
}

func checkClashes(components []*component.Component) error {
	for _, c := range components {
		if i := slices.IndexFunc(components, c.Clashes); i >= 0 {
			return fmt.Errorf("%s and %s cannot share a cluster", c.Name, components[i].Name)
		}
	}
	return nil
}

// realComponents are the components that run as processes on the local cluster.
type realComponents struct {
	// names lists the components that the user has named. If all is set, every other component that has a program is real too.
	names []string
	all   bool
}

func (r realComponents) has(name string) bool { return r.all || slices.Contains(r.names, name) }

// readReal parses Options.Real, and writes the versions and paths that it gives into the profile.
func readReal(o Options, components component.Set, settings profile.Profile) (realComponents, error) {
	r := realComponents{all: o.RunPods}
	for _, value := range o.Real {
		if value == component.All {
			r.all = true
			continue
		}
		release, location, hasPath := strings.Cut(value, "=")
		name, version, hasVersion := strings.Cut(release, "@")
		if _, err := components.Find(name); err != nil {
			return r, fmt.Errorf("--real: %w", err)
		}
		if hasPath && location == "" || hasVersion && version == "" || slices.Contains(r.names, name) {
			return r, fmt.Errorf("--real=%s: want all, NAME, NAME@VERSION or NAME=PATH, once for each component", value)
		}
		own := settings.Components[name]
		if hasVersion && version != own.Version {
			own.Replace = ""
		}
		if hasVersion {
			own.Version, own.Binary, own.Source = version, "", ""
		}
		if hasPath {
			own.Binary, own.Source = o.Path(location), ""
			if info, err := os.Stat(own.Binary); err == nil && info.IsDir() {
				own.Binary, own.Source = "", own.Binary
			}
		}
		settings.Components[name] = own
		r.names = append(r.names, name)
	}
	return r, nil
}

// check returns an error if --real names a component that has no program to run.
func (r realComponents) check(config cluster.Config) error {
	for _, c := range config.Components.Named(r.names...) {
		switch {
		case len(c.Controllers) == 0 && config.Fakes[c.Name] != nil:
			return fmt.Errorf("--real: %s cannot run as a process", c.Name)
		case len(c.Controllers) > 0 && !c.CanRun(c.Profile.Release):
			return fmt.Errorf("--real: Seatrial cannot build %s; give its program, as in --real=%[1]s=PATH", c.Name)
		}
	}
	return nil
}

// checkAreUsed returns an error if --real or --fault names a component that the run does not use, because a pass would seem to have tested it.
func checkAreUsed(s *Setup, used []string, reason string) (err error) {
	check := func(flag string, values []string) {
		for _, value := range values {
			if name, _, _ := strings.Cut(value, "/"); !slices.Contains(used, name) && len(s.Components.Named(name)) > 0 {
				err = errors.Join(err, fmt.Errorf("%s names %s, which %s", flag, name, reason))
			}
		}
	}
	check("--real", s.real.names)
	check("--fault", s.Options.Faults)
	return err
}
