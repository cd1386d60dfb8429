package component

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Defaults returns the default of each setting.
func (c *Component) Defaults() map[string]any {
	defaults := map[string]any{}
	for name, setting := range c.Settings {
		defaults[name] = setting.Default
	}
	return defaults
}

// CheckValues checks the types of settings after their expressions are evaluated. Literal values are checked when the file is loaded.
func (c *Component) CheckValues(settings map[string]any) error {
	for key, value := range settings {
		setting, ok := c.Settings[key]
		_, isWhole := value.(int64)
		_, wantsNumber := setting.Default.(float64)
		if ok && reflect.TypeOf(setting.Default) != reflect.TypeOf(value) && (!isWhole || !wantsNumber) {
			return fmt.Errorf("with.%s is %#v; want a value like %#v", key, value, setting.Default)
		}
	}
	return nil
}

// InstallSettings returns the settings that a component is installed with. It merges the other components' configures fields, and then the profile's settings.
func (c *Component) InstallSettings(neighbours []*Component) map[string]any {
	settings := map[string]any{}
	for _, neighbour := range neighbours {
		settings = addSettings(settings, neighbour.Configures[c.Name])
	}
	return addSettings(settings, c.Profile.Settings)
}

func addSettings(settings, more map[string]any) map[string]any {
	sum := profile.Merge(settings, more)
	for key, value := range more {
		if list, ok := value.([]any); ok {
			sum[key] = union(settings[key], list)
		}
	}
	return sum
}

// union returns a copy of list, followed by the items of more that are not already in it.
func union(list any, more []any) []any {
	all, _ := list.([]any)
	all = slices.Clone(all)
	for _, item := range more {
		if !slices.ContainsFunc(all, func(old any) bool { return reflect.DeepEqual(old, item) }) {
			all = append(all, item)
		}
	}
	return all
}

func missingItems(list any, wanted []any) []any {
	has, _ := list.([]any)
	return union(has, wanted)[len(has):]
}

// CheckListSetting returns an error unless a setting is a list in a configuration file.
func (c *Component) CheckListSetting(name string) error {
	lists := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Settings)), func(name string) bool {
		_, isList := c.Settings[name].Default.([]any)
		return !isList || c.Settings[name].Config == ""
	})
	if !slices.Contains(lists, name) {
		return fmt.Errorf("%s has no setting %q that is a list in its configuration file; %s", c.Name, name, yamlfile.Suggest(name, lists))
	}
	return nil
}

// MissingItems returns the wanted items that a list setting lacks in a controller's configuration.
// If the list is absent or empty there, the setting's default is used. It returns nil for a setting of another controller.
func (c *Component) MissingItems(index int, config map[string]any, name string, wanted []any) []any {
	setting := c.Settings[name]
	if c.controllerOf(setting) != index {
		return nil
	}
	found, _, _ := unstructured.NestedFieldNoCopy(config, configKeys(setting.Config)...)
	if list, _ := found.([]any); len(list) == 0 {
		found = setting.Default
	}
	return missingItems(found, wanted)
}

// OnTopOf returns a step's settings, with each map merged into the map that the component was installed with.
// An environment variable or a flag holds the whole map, so writing only the step's keys would drop the installed ones.
func (c *Component) OnTopOf(installed, settings map[string]any) map[string]any {
	settings = maps.Clone(settings)
	for name, value := range settings {
		old, _ := installed[name].(map[string]any)
		if changes, isMap := value.(map[string]any); isMap && c.Settings[name].Env+c.Settings[name].Flag != "" {
			settings[name] = profile.Merge(old, changes)
		}
	}
	return settings
}

// Configure writes settings into the container of the controller with this index. It returns the controller's updated configuration file.
func (c *Component) Configure(index int, container *corev1.Container, config, settings map[string]any) map[string]any {
	for _, name := range c.SettingsOf(index, settings) {
		setting, value := c.Settings[name], settings[name]
		if setting.Env != "" {
			setEnv(container, setting.Env, asText(value))
		}
		// A flag overrides an environment variable, and a later flag overrides an earlier one.
		if setting.Flag != "" && (setting.Env == "" || hasFlag(container, setting.Flag)) {
			container.Args = append(container.Args, setting.Flag+"="+asText(value))
		}
		if whole, isMap := value.(map[string]any); isMap && c.replacesFile(name, settings) {
			config = whole
		} else if setting.Config != "" {
			config = writeConfig(config, setting.Config, value)
		}
	}
	return config
}

// replacesFile reports whether the named setting replaces the whole configuration file, because another setting that is true says so.
func (c *Component) replacesFile(name string, settings map[string]any) bool {
	for other, value := range settings {
		if value == true && c.Settings[other].Replaces == name {
			return true
		}
	}
	return false
}

// SettingsOf returns the names of the given settings that apply to a controller.
// A setting for the whole file comes first, so that the settings for single fields override it.
func (c *Component) SettingsOf(index int, settings map[string]any) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(settings)), func(name string) bool {
		setting, known := c.Settings[name]
		return !known || c.controllerOf(setting) != index
	})
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Compare(len(configKeys(c.Settings[a].Config)), len(configKeys(c.Settings[b].Config)))
	})
	return names
}

// controllerOf returns the index of the controller that gets a setting, or -1.
func (c *Component) controllerOf(setting Setting) int {
	if setting.Deployment == "" && len(c.Controllers) > 0 {
		return 0
	}
	return slices.Index(c.ControllerNames(), setting.Deployment)
}

// configKeys splits a dotted path. The path "." has no keys.
func configKeys(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' })
}

func writeConfig(config map[string]any, path string, value any) map[string]any {
	keys := configKeys(path)
	if list, ok := value.([]any); ok {
		old, _, _ := unstructured.NestedFieldNoCopy(config, keys...)
		value = union(old, list)
	}
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	changes, _ := value.(map[string]any)
	return profile.Merge(config, changes)
}

// asText formats a value as a flag takes it: a list as a,b and a map as a=1,b=2.
func asText(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, asText(item))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, key+"="+asText(v[key]))
		}
	default:
		return fmt.Sprint(value)
	}
	return strings.Join(parts, ",")
}

// setEnv sets an environment variable of a container. The value overrides any that comes from a ConfigMap.
func setEnv(container *corev1.Container, name, value string) {
	variable, found := corev1.EnvVar{Name: name, Value: value}, false
	// Manifests may list a variable twice, and then the last one counts.
	for i := range container.Env {
		if container.Env[i].Name == name {
			container.Env[i], found = variable, true
		}
	}
	if !found {
		container.Env = append(container.Env, variable)
	}
}

func hasFlag(container *corev1.Container, flag string) bool {
	return slices.ContainsFunc(slices.Concat(container.Command, container.Args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return strings.HasPrefix(name, "-") && strings.TrimLeft(name, "-") == strings.TrimLeft(flag, "-")
	})
}
