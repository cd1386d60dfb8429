package profile

import (
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// MaxNodes bounds the simulated cluster.
const MaxNodes = 5000

// SettingsCheck checks the settings that a file gives to a component. The node may be nil.
type SettingsCheck func(component string, settings *yamlfile.Node, rules yamlfile.Rules) error

// Overlay returns the profile with a file's settings on top. Maps are merged, lists are replaced, and known failures are appended.
func (p Profile) Overlay(name, dir string, from io.Reader, checkSettings SettingsCheck) (Profile, error) {
	document, err := yamlfile.ReadOne(name, from)
	if err != nil {
		return p, err
	}
	var own Profile
	if err := document.Decode(&own); err != nil {
		return p, err
	}
	if err := p.checkComponents(document, checkSettings); err != nil {
		return p, err
	}
	if err := checkParams(document.Get("params"), p.Params, false); err != nil {
		return p, err
	}
	if err := own.check(document); err != nil {
		return p, err
	}
	value, err := document.Value(reflect.TypeFor[Profile](), yamlfile.Rules{})
	if err != nil {
		return p, err
	}
	p.Components = maps.Clone(p.Components)
	for name, component := range own.Components {
		p.Components[name] = p.Components[name].without(component)
	}
	// An environment is replaced as a whole.
	p.Environments = maps.Clone(p.Environments)
	maps.DeleteFunc(p.Environments, func(image string, _ Environment) bool { return document.Get("environments", image) != nil })
	resolveProfilePaths(value.(map[string]any), dir)
	var base map[string]any
	if err := yamlfile.Convert(p, &base); err != nil {
		return p, document.Errorf("%w", err)
	}
	var merged Profile
	if err := yamlfile.Convert(Merge(base, value.(map[string]any)), &merged); err != nil {
		return p, document.Errorf("%w", err)
	}
	merged.KnownFailures = slices.Concat(p.KnownFailures, own.KnownFailures)
	merged.AcceptedAt = map[string]yamlfile.Pos{}
	maps.Copy(merged.AcceptedAt, p.AcceptedAt)
	for id := range own.AcceptedFindings {
		merged.AcceptedAt[id] = document.Get("acceptedFindings", id).Pos
	}
	for name, component := range merged.Components {
		component.SettingNodes = p.Components[name].SettingNodes
		if given := document.Get("components", name, "settings"); given != nil {
			component.SettingNodes = append(slices.Clip(component.SettingNodes), given)
		}
		merged.Components[name] = component
	}
	return merged, nil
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

func (p Profile) checkComponents(document *yamlfile.Node, checkSettings SettingsCheck) error {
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
	for _, field := range document.Get("components").Entries() {
		check(field.Key, field.Pos)
		if slices.Contains(known, field.Key) {
			problems = append(problems, checkSettings(field.Key, field.Value.Get("settings"), yamlfile.Rules{}))
		}
	}
	return errors.Join(problems...)
}

// checkParams checks that each parameter with a default has the default's type. If closed is set, it also rejects keys without a default.
func checkParams(node *yamlfile.Node, defaults map[string]any, closed bool) error {
	for _, field := range node.Entries() {
		var err error
		switch old := defaults[field.Key].(type) {
		case nil:
			err = field.Value.CheckNumbers()
			if closed {
				err = field.Errorf("unknown parameter %q; %s", field.Key, yamlfile.Suggest(field.Key, slices.Sorted(maps.Keys(defaults))))
			}
		case map[string]any:
			_, err = field.Value.Value(reflect.TypeOf(old), yamlfile.Rules{})
			if err == nil {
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
		known.Pos = node.Pos
		if known.Scenario == "" || known.Step == "" || known.Reason == "" {
			return node.Errorf("a known failure needs scenario, step and reason")
		}
	}
	for _, field := range document.Get("acceptedFindings").Entries() {
		if strings.TrimSpace(p.AcceptedFindings[field.Key]) == "" {
			return field.Errorf("the accepted finding %q needs a reason", field.Key)
		}
	}
	total := 0
	for i, node := range document.Get("simulation", "nodes").List() {
		count := p.Simulation.Nodes[i].Count
		total += max(count, 1)
		if count > MaxNodes || total > MaxNodes || count < 1 && node.Get("count") != nil {
			return node.Errorf("a count is at least 1, and all nodes together are at most the limit of %d", MaxNodes)
		}
	}
	return errors.Join(checkNamespaces(document.Get("namespaces")), p.checkUser(document), p.checkEnvironments(document))
}

// without returns the component without the defaults that an overlay replaces as a whole: where the manifests and the program come from.
func (c Component) without(overlay Component) Component {
	if !overlay.Install.IsEmpty() {
		c.Install = Source{Values: c.Install.Values}
	}
	c.Release = c.withoutProgram(overlay.Release)
	c.Releases = maps.Clone(c.Releases)
	for name, release := range c.Releases {
		c.Releases[name] = release.withoutProgram(overlay.Releases[name])
	}
	return c
}

// withoutProgram drops both binary and source if the overlay gives either, because an old binary would take precedence over a new source.
// It drops the replacements if the overlay gives its own or another version, because they belong to one version.
func (r Release) withoutProgram(overlay Release) Release {
	if overlay.Replace != "" || overlay.Version != "" && overlay.Version != r.Version {
		r.Replace = ""
	}
	if overlay.Binary != "" || overlay.Source != "" {
		r.Binary, r.Source = "", ""
	}
	return r
}
