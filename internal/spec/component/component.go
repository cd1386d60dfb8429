// Package component loads component.yaml, which says how to install, build, run, configure, probe and summarise a controller.
package component

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Component is a loaded component definition, such as Kueue's. A scenario lists the components that it needs.
type Component struct {
	File
	yamlfile.Pos
	// Profile has the file's defaults. Set.Resolve replaces them with the run's values.
	Profile profile.Component
	// FakeKinds are the kinds on which its fake acts. It is empty for a component without a fake.
	FakeKinds []schema.GroupVersionKind

	// extraObjects has the objects of each entry of ExtraManifests.
	extraObjects [][]map[string]any
	// references are the fields that the file's expressions read. They are checked later, once the profile and the other components are known.
	references []expr.Use
	document   *yamlfile.Node
	// dir is the absolute path of the folder that holds the file.
	dir string
}

// Clashes reports whether two components cannot share a cluster.
func (c *Component) Clashes(other *Component) bool {
	return slices.Contains(c.Conflicts, other.Name) || slices.Contains(other.Conflicts, c.Name)
}

// Program says where a controller's program comes from. The first of Binary, Source and Module that is set is used.
type Program struct {
	Binary, Source           string
	Module, Version, Package string
	Replace                  profile.Replacements
}

// Available reports whether the program exists or can be built.
func (p Program) Available() bool {
	return p.Binary != "" || p.Source != "" || p.Module != "" && p.Version != "" && p.Package != ""
}

// Program returns where the program of the controller with this index comes from in the given release.
func (c *Component) Program(index int, release profile.Release) Program {
	controller := c.Controllers[index]
	program := Program{
		Binary: controller.Binary, Source: controller.Source,
		Module: cmp.Or(controller.Module, c.Install.Module), Version: release.Version, Package: controller.Package,
	}
	if program.Module == cmp.Or(c.Controllers[0].Module, c.Install.Module) {
		program.Replace = c.replacementsOf(release)
	}
	switch {
	case index == 0:
		program.Binary, program.Source = release.Binary, release.Source
	case release.Source != "" && program.Module == c.Program(0, release).Module && controller.Source == c.Controllers[0].Source:
		// A controller that shares the first controller's source tree is also built from the release's source folder.
		program.Source = release.Source
	}
	return program
}

// replacementsOf returns a release's own replacements, or else those that the file gives to the same version.
// So --real=NAME@VERSION can build any version that the file lists.
func (c *Component) replacementsOf(release profile.Release) profile.Replacements {
	known := []profile.Release{release, {Version: c.Version, Replace: c.Replace}}
	for _, name := range slices.Sorted(maps.Keys(c.Releases)) {
		known = append(known, c.Releases[name])
	}
	return lists.Find(known, func(r profile.Release) bool { return r.Version == release.Version && r.Replace != "" }).Replace
}

// ImageOf returns the image of the controller with this index in a release, or "" if it keeps the one in the manifests.
func (c *Component) ImageOf(index int, release profile.Release) string {
	if index > 0 {
		release = profile.Release{Image: c.Controllers[index].Image, Version: cmp.Or(release.Version, c.Profile.Version)}
	}
	return release.TaggedImage()
}

// ControllerNames returns the names by which steps can refer to the controllers. They are those of the file, even if a profile renames a Deployment.
func (c *Component) ControllerNames() []string {
	names := lists.Map(c.Controllers, func(controller Controller) string { return controller.Deployment })
	if declared := c.document.Get("controllers").List(); len(declared) > 0 {
		names[0] = declared[0].Get("deployment").Text()
	}
	return names
}

// ControllersNamed returns the index of the controller with this name, or those of all controllers if the name is empty.
func (c *Component) ControllersNamed(name string) (indexes []int) {
	for index, known := range c.ControllerNames() {
		if name == "" || name == known {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// CanRun reports whether each controller has a program in the release.
func (c *Component) CanRun(release profile.Release) bool {
	for i := range c.Controllers {
		if !c.Program(i, release).Available() {
			return false
		}
	}
	return len(c.Controllers) > 0
}

// ExtraObjects renders the extra manifests. local is the value of cluster.local in their expressions.
func (c *Component) ExtraObjects(p profile.Profile, local bool) ([]*unstructured.Unstructured, error) {
	vars := c.Vars(p).With("cluster", map[string]any{"local": local})
	var objects []*unstructured.Unstructured
	for i, extra := range c.ExtraManifests {
		at := c.document.Get("extraManifests").List()[i]
		wanted, err := evalCondition(extra.When, vars)
		if err != nil {
			return nil, at.Errorf("%w", err)
		}
		if !wanted {
			continue
		}
		for _, template := range c.extraObjects[i] {
			if template["kind"] == extra.Patch["kind"] {
				template = profile.Merge(template, extra.Patch)
			}
			object, err := expr.Render(template, vars)
			if err != nil {
				return nil, at.Errorf("%w", err)
			}
			objects = append(objects, &unstructured.Unstructured{Object: object.(map[string]any)})
		}
	}
	return objects, nil
}

// Vars returns the variables that every expression in the component's file can read.
func (c *Component) Vars(p profile.Profile) expr.Vars {
	return expr.Vars{"params": p.Params, "images": p.ImageVars()}.WithNamespace(c.Profile.Namespace)
}

// evalCondition evaluates a CEL condition. An empty one is true.
func evalCondition(condition string, vars expr.Vars) (bool, error) {
	if condition == "" {
		return true, nil
	}
	compiled, err := expr.Compile(condition)
	if err != nil {
		return false, err
	}
	return compiled.Bool(vars)
}

// Entry returns the state and the fields of an object, or nil if the summary leaves it out.
func (s Summary) Entry(object map[string]any, vars expr.Vars) (map[string]any, error) {
	vars = vars.With("self", object)
	if wanted, err := evalCondition(s.When, vars); !wanted {
		return nil, err
	}
	fields, err := expr.Render(s.Fields, vars)
	if err != nil {
		return nil, err
	}
	entry := profile.Merge(nil, fields.(map[string]any))
	for _, state := range s.States {
		applies, err := evalCondition(state.When, vars)
		if applies {
			entry["state"] = state.Name
		}
		if applies || err != nil {
			return entry, err
		}
	}
	return entry, nil
}

// Passes evaluates the probe's check on an object.
func (p Probe) Passes(object map[string]any, vars expr.Vars) (bool, error) {
	return evalCondition(p.Check, vars.With("self", object))
}
