// Package component loads component.yaml, which says how to install, build, run, configure, probe and summarise a controller.
package component

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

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
	// IsOnDisk is set for a user's component. The built-in ones are embedded.
	IsOnDisk bool

	// Build says how the run builds its programs.
	Build Build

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
