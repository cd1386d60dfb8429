package component

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Set is all the components that a run knows.
type Set struct {
	// Components are in the order of their installation.
	Components []*Component
	// Kubernetes is the component for the built-in kinds. It defines how their objects appear in golden files and timelines.
	Kubernetes *Component
}

// With returns a copy of the set with more components. A new component replaces an existing one of the same name.
func (s Set) With(more ...*Component) Set {
	byName := map[string]*Component{}
	for _, c := range slices.Concat(s.Components, more) {
		byName[c.Name] = c
	}
	s.Components = slices.SortedFunc(maps.Values(byName), func(a, b *Component) int {
		return cmp.Or(cmp.Compare(a.InstallOrder, b.InstallOrder), cmp.Compare(a.Name, b.Name))
	})
	return s
}

// WithBuild returns a copy of the set whose components are built with the options that a function gives them.
func (s Set) WithBuild(of func(name string) Build) Set {
	s.Components = lists.Map(s.Components, func(c *Component) *Component {
		changed := *c
		changed.Build = of(c.Name)
		return &changed
	})
	return s
}

// DefaultProfile returns the profile that is used without a profile file.
func (s Set) DefaultProfile() profile.Profile {
	p := profile.Default()
	for _, c := range s.Components {
		p.Components[c.Name] = c.Profile
		maps.Copy(p.Images, c.Images)
		p.Params = profile.Merge(p.Params, c.Params)
	}
	return p
}

// Resolve returns the set with each component adapted to the profile.
// It returns an error if a component's file names an unknown component, setting, hook, parameter or image.
func (s Set) Resolve(p profile.Profile, hooks []string) (Set, error) {
	s.Components = slices.Clone(s.Components)
	for i, c := range s.Components {
		if err := s.checkNames(c, hooks); err != nil {
			return s, err
		}
		if err := c.checkReferences(p); err != nil {
			return s, err
		}
		resolved, err := c.resolve(p)
		if err != nil {
			return s, c.Errorf("%w", err)
		}
		s.Components[i] = resolved
	}
	return s, nil
}

func (s Set) checkNames(c *Component, hooks []string) error {
	for _, name := range slices.Concat(c.document.Get("needs").List(), c.document.Get("conflicts").List()) {
		if _, err := s.Find(name.Text()); err != nil {
			return name.Errorf("%w", err)
		}
	}
	for _, field := range c.document.Get("configures").Entries() {
		if err := s.CheckSettings(field.Key, field.Value, yamlfile.Rules{}); err != nil {
			return err
		}
	}
	for _, name := range c.document.Get("hooks").List() {
		if !slices.Contains(hooks, name.Text()) {
			return name.Errorf("unknown hook %q; %s", name.Text(), yamlfile.Suggest(name.Text(), hooks))
		}
	}
	return nil
}

func (c *Component) resolve(p profile.Profile) (_ *Component, err error) {
	resolved := *c
	resolved.Profile = p.Components[c.Name]
	resolved.Controllers = slices.Clone(c.Controllers)
	for i := range resolved.Controllers {
		controller := &resolved.Controllers[i]
		controller.Namespace = cmp.Or(controller.Namespace, resolved.Profile.Namespace)
		if i == 0 {
			controller.Deployment = resolved.Profile.Deployment
		}
	}
	resolved.APIs, resolved.Summary = slices.Clone(c.APIs), slices.Clone(c.Summary)
	var apis []*API
	for i := range resolved.APIs {
		apis = append(apis, &resolved.APIs[i])
	}
	for i := range resolved.Summary {
		apis = append(apis, &resolved.Summary[i].API)
	}
	for _, api := range apis {
		api.APIVersion, err = expr.RenderText(api.APIVersion, resolved.Vars(p))
		if err != nil {
			return nil, err
		}
	}
	return &resolved, nil
}

// CheckSettings checks the names and types of the settings that a file gives to a component, or to one controller as NAME/DEPLOYMENT.
func (s Set) CheckSettings(name string, given *yamlfile.Node, rules yamlfile.Rules) error {
	name, deployment, _ := strings.Cut(name, "/")
	c, err := s.Find(name)
	if err != nil {
		return given.Errorf("%w", err)
	}
	for _, field := range given.Entries() {
		setting, ok := c.Settings[field.Key]
		if !ok {
			return field.Errorf("%s has no setting %q; %s", c.Name, field.Key, yamlfile.Suggest(field.Key, slices.Sorted(maps.Keys(c.Settings))))
		}
		if index := c.controllerOf(setting); deployment != "" && c.ControllerNames()[index] != deployment {
			return field.Errorf("the setting %s is for %s/%s, which this step does not start", field.Key, c.Name, c.ControllerNames()[index])
		}
		if _, err := field.Value.Value(reflect.TypeOf(setting.Default), rules); err != nil {
			return err
		}
	}
	return nil
}

// Named returns the components that have these names, in the set's order.
func (s Set) Named(names ...string) []*Component {
	return slices.DeleteFunc(slices.Clone(s.Components), func(c *Component) bool { return !slices.Contains(names, c.Name) })
}

// Find returns a component, or an error that lists the known ones.
func (s Set) Find(name string) (*Component, error) {
	var names []string
	for _, c := range s.Components {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return nil, fmt.Errorf("unknown component %q; %s", name, yamlfile.Suggest(name, names))
}
