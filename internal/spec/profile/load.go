package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// MaxNodes bounds the simulated cluster.
const MaxNodes = 5000

// Overlay returns the profile with a file's settings on top. Maps merge, lists replace, and known failures add up.
func (p Profile) Overlay(name, dir string, from io.Reader) (Profile, error) {
	document, err := yamlfile.ReadOne(name, from)
	if err != nil {
		return p, err
	}
	var own Profile
	if err := document.Decode(&own); err != nil {
		return p, err
	}
	if err := errors.Join(p.checkComponents(document), checkParams(document.Get("params"), p.Params, false), own.check(document)); err != nil {
		return p, err
	}
	value, err := document.Value(reflect.TypeFor[Profile](), yamlfile.Rules{})
	if err != nil {
		return p, err
	}
	p.Components = maps.Clone(p.Components)
	for name, component := range own.Components {
		if replaced := p.Components[name]; !component.Install.IsEmpty() {
			replaced.Install = Source{Values: replaced.Install.Values}
			p.Components[name] = replaced
		}
	}
	resolvePaths(value.(map[string]any), dir)
	merged, err := p.merged(value.(map[string]any))
	if err != nil {
		return p, document.Errorf("%w", err)
	}
	merged.KnownFailures = slices.Concat(p.KnownFailures, own.KnownFailures)
	return merged, nil
}

func (p Profile) merged(changes map[string]any) (Profile, error) {
	var base map[string]any
	var result Profile
	if err := convert(p, &base); err != nil {
		return result, err
	}
	err := convert(Merge(base, changes), &result)
	return result, err
}

func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, to)
}

// Merge returns base with the changes merged in at every depth. A null changes nothing.
func Merge(base, changes map[string]any) map[string]any {
	result := map[string]any{}
	maps.Copy(result, base)
	for key, change := range changes {
		if inner, ok := change.(map[string]any); ok {
			old, _ := base[key].(map[string]any)
			change = Merge(old, inner)
		}
		if change != nil {
			result[key] = change
		}
	}
	return result
}

func (p Profile) checkComponents(document *yamlfile.Node) error {
	known := slices.Sorted(maps.Keys(p.Components))
	var problems []error
	check := func(name string, at yamlfile.Pos) {
		if !slices.Contains(known, name) {
			problems = append(problems, at.Errorf("unknown component %q; %s", name, yamlfile.Suggest(name, known)))
		}
	}
	for _, name := range document.Get("require").List() {
		check(name.Text(), name.Pos)
	}
	if components := document.Get("components"); components != nil {
		for _, field := range components.Fields {
			check(field.Key, field.Pos)
		}
	}
	return errors.Join(problems...)
}

// checkParams holds a parameter that has a default to the default's keys and type.
func checkParams(node *yamlfile.Node, defaults map[string]any, closed bool) error {
	if node == nil {
		return nil
	}
	for _, field := range node.Fields {
		var err error
		switch old := defaults[field.Key].(type) {
		case nil:
			if err = field.Value.CheckNumbers(); closed {
				err = field.Errorf("unknown parameter %q; %s", field.Key, yamlfile.Suggest(field.Key, slices.Sorted(maps.Keys(defaults))))
			}
		case map[string]any:
			if _, err = field.Value.Value(reflect.TypeOf(old), yamlfile.Rules{}); err == nil {
				err = checkParams(field.Value, old, len(old) > 0)
			}
		default:
			_, err = field.Value.Value(reflect.TypeOf(old), yamlfile.Rules{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Profile) check(document *yamlfile.Node) error {
	for i, node := range document.Get("knownFailures").List() {
		known := &p.KnownFailures[i]
		if known.Pos = node.Pos; known.Scenario == "" || known.Step == "" || known.Reason == "" {
			return node.Errorf("a known failure needs scenario, step and reason")
		}
	}
	total := 0
	for i, node := range document.Get("simulation", "nodes").List() {
		count := p.Simulation.Nodes[i].Count
		if total += max(count, 1); count > MaxNodes || total > MaxNodes || count < 1 && node.Get("count") != nil {
			return node.Errorf("a count is at least 1, and all nodes together are at most the limit of %d", MaxNodes)
		}
	}
	return nil
}

func resolvePaths(document map[string]any, dir string) {
	resolve := func(value any) any {
		if path, ok := value.(string); ok && path != "" && !strings.Contains(path, "://") && !filepath.IsAbs(path) {
			return filepath.Join(dir, path)
		}
		return value
	}
	in := func(parent any, keys ...string) map[string]any {
		fields, _ := parent.(map[string]any)
		for _, key := range keys {
			if list, ok := fields[key].([]any); ok {
				for i := range list {
					list[i] = resolve(list[i])
				}
			} else if fields[key] != nil {
				fields[key] = resolve(fields[key])
			}
		}
		return fields
	}
	in(document["kind"], "config")
	for _, entry := range in(document["components"]) {
		component := in(entry, "binary")
		if in(component["install"])["module"] == nil {
			in(component["install"], "kustomize", "manifests", "chart")
		}
		for _, release := range in(component["releases"]) {
			in(release, "binary")
		}
	}
}

// ReleaseNamed returns one of the component's versions. "current" and "" mean its own.
func (c Component) ReleaseNamed(name string) (Release, error) {
	if name == "" || name == CurrentRelease {
		return c.Release, nil
	}
	release, ok := c.Releases[name]
	if !ok {
		return release, fmt.Errorf("the profile names no release %q", name)
	}
	if release.Image == "" && release.Version != "" && !hasTag(c.Image) {
		release.Image = c.Image
	}
	return release, nil
}

// CurrentRelease names the version under test.
const CurrentRelease = "current"

// TaggedImage is the release's image with its tag, or empty.
func (r Release) TaggedImage() string {
	if r.Image == "" || r.Version == "" || hasTag(r.Image) {
		return r.Image
	}
	return r.Image + ":" + r.Version
}

func hasTag(image string) bool {
	return strings.ContainsAny(image[strings.LastIndex(image, "/")+1:], ":@")
}
