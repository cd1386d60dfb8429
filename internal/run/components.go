package run

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// loadComponents returns the built-in components and the user's. One of the user's replaces a built-in one of its name.
func (p *Plan) loadComponents(inputs Inputs) (component.Set, error) {
	set, err := catalog.BuiltIn()
	if err != nil {
		return set, err
	}
	roots := inputs.Own
	if len(p.flags.Scenarios) > 0 {
		// A suite's own components stay known, also where --scenarios replaces its scenarios.
		roots = slices.Concat(roots, p.userRoots(inputs))
	}
	byName, files := map[string]*component.Component{}, map[string]string{}
	for _, root := range roots {
		loaded, err := component.LoadAll(root, p.foldersAbove(root.Dir)...)
		if err != nil {
			return set, err
		}
		for _, c := range loaded {
			// Roots may overlap, and so give the same file twice.
			place := fmt.Sprint(absoluteFile(root, c), ":", c.Line)
			if first := byName[c.Name]; first != nil && files[c.Name] != place {
				return set, c.Errorf("the component %s is also defined at %s", c.Name, first.Pos)
			}
			byName[c.Name], files[c.Name] = c, place
			p.componentRoots = append(p.componentRoots, root.Dir)
		}
	}
	return set.With(slices.Collect(maps.Values(byName))...), nil
}

func absoluteFile(root scenario.Root, c *component.Component) string {
	inside, _ := filepath.Rel(root.Shown, c.Pos.File)
	file, _ := filepath.Abs(filepath.Join(root.Dir, inside))
	return file
}

// foldersAbove returns the paths from a folder to each of its parents, up to the root of the command.
// So --scenarios can name one scenario's folder, and still finds the component that lies beside it.
func (p *Plan) foldersAbove(dir string) (above []string) {
	dir, _ = filepath.Abs(dir)
	inside, err := filepath.Rel(p.flags.Root, dir)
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

// readReal notes the components that --real names, and writes their versions and paths into the profile.
func (p *Plan) readReal(components component.Set, settings profile.Profile) error {
	for _, value := range p.flags.Real {
		if value == component.All {
			p.allReal = true
			continue
		}
		release, location, hasPath := strings.Cut(value, "=")
		name, version, hasVersion := strings.Cut(release, "@")
		if _, err := components.Find(name); err != nil {
			return fmt.Errorf("--real: %w", err)
		}
		if hasPath && location == "" || hasVersion && version == "" || slices.Contains(p.real, name) {
			return fmt.Errorf("--real=%s: want all, NAME, NAME@VERSION or NAME=PATH, once for each component", value)
		}
		own := settings.Components[name]
		if hasVersion {
			own.Version, own.Binary, own.Source = version, "", ""
		}
		if hasPath {
			own.Binary, own.Source = p.flags.Path(location), ""
			if info, err := os.Stat(own.Binary); err == nil && info.IsDir() {
				own.Binary, own.Source = "", own.Binary
			}
		}
		settings.Components[name] = own
		p.real = append(p.real, name)
	}
	return nil
}

// checkReal refuses a component that --real names and that has no program.
func (p *Plan) checkReal() error {
	for _, c := range p.Components.Named(p.real...) {
		switch {
		case len(c.Controllers) == 0 && p.Fakes[c.Name] != nil:
			return fmt.Errorf("--real: %s cannot run as a process", c.Name)
		case len(c.Controllers) > 0 && !c.CanRun(c.Profile.Release):
			return fmt.Errorf("--real: Seatrial cannot build %s; give its program, as in --real=%[1]s=PATH", c.Name)
		}
	}
	return nil
}
