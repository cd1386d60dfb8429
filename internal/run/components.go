package run

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// loadComponents returns the built-in components and the user's, and the folders that have the latter.
// A user's component replaces a built-in one of the same name.
func loadComponents(o Options) (_ component.Set, folders []string, _ error) {
	set, err := catalog.BuiltIn()
	if err != nil {
		return set, nil, err
	}
	roots := o.Suite
	if len(o.Scenarios) > 0 {
		// A suite's components stay known when other scenarios replace its own.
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

// ownComponents are the user's components, by their absolute file and line. Roots may overlap, and so give the same one twice.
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
// So the user can name one scenario's folder, and the component that lies above it is still found.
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
