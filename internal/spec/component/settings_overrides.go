package component

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// LocalRun describes a component on the local cluster, which overrides some of its controllers' flags, variables and configuration.
type LocalRun struct {
	// Vars are the variables for the expressions in local.
	Vars expr.Vars
	// Variables are the environment variables that the component's hooks set.
	Variables []string
	// Unchanged is set if the controllers with an optional local run without it.
	Unchanged bool
}

// The environment variables that the local cluster sets for a plain process, and for one in its own Linux namespaces.
var (
	plainVariables    = []string{"KUBECONFIG", "HOME", "TMPDIR"}
	isolatedVariables = []string{"KUBECONFIG", "HOME", "HOSTNAME", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"}
)

// write is one value that goes into a controller's variables, flags or configuration file.
type write struct {
	// place is "env", "flag" or "config", followed by a name or by the keys in the file.
	place []string
	// value is nil if it is known only when the program starts, as a free port is.
	value any
	// adds is set for a list that is appended to the existing list.
	adds bool
	// optional is set for a fixed value in an optional local.
	optional bool
	// setting is the name of a setting, followed by the keys inside it. If the value comes from no setting, author describes its source.
	setting []string
	author  string
}

// overrides reports whether w undoes an earlier write.
func (w write) overrides(earlier write) bool {
	shared := min(len(w.place), len(earlier.place))
	switch {
	case !slices.Equal(w.place[:shared], earlier.place[:shared]) || w.adds:
		return false
	case w.value == nil || len(w.place) != len(earlier.place):
		return true
	case earlier.adds:
		return len(missingItems(w.value, earlier.value.([]any))) > 0
	}
	return asText(w.value) != asText(earlier.value)
}

// override is the error for a setting whose value is overwritten before it reaches the controller. The message omits the value, which may be secret.
type override struct {
	component string
	lost, by  write
}

func (o override) Error() string {
	author := o.by.author
	if author == "" {
		author = "the setting " + strings.Join(o.by.setting, ".")
	}
	return fmt.Sprintf("the setting %s of %s would have no effect, because %s overrides it", strings.Join(o.lost.setting, "."), o.component, author)
}

// CheckOverrides returns an error for each value in the settings that another setting or the local cluster would overwrite. local is nil unless the
// component runs on the local cluster.
func (c *Component) CheckOverrides(settings map[string]any, local *LocalRun) (err error) {
	for _, found := range c.overrides(settings, local) {
		err = errors.Join(err, found)
	}
	return err
}

// LocalUnless returns the controller's local. It returns nil if that is optional, and the controller is to run unchanged.
func (c Controller) LocalUnless(unchanged bool) *Local {
	if unchanged && c.Local != nil && c.Local.Optional {
		return nil
	}
	return c.Local
}

// HasOptionalLocal reports whether a controller runs differently if the component is to run unchanged.
func (c *Component) HasOptionalLocal() bool {
	return slices.ContainsFunc(c.Controllers, func(controller Controller) bool { return controller.LocalUnless(true) != controller.Local })
}

// MustRunUnchanged reports whether an optional local would override one of the settings with a fixed value, as when it turns a feature off.
// A computed value, such as a port, does not count. It must match the manifests, so the setting would be a mistake in any case.
func (c *Component) MustRunUnchanged(settings map[string]any, local *LocalRun) bool {
	found := c.overrides(settings, local)
	return len(found) > 0 && !slices.ContainsFunc(found, func(o override) bool { return !o.by.optional })
}

// CheckInstallOverrides is like CheckOverrides, for the result of InstallSettings. Each error begins with the file and line that set the value.
func (c *Component) CheckInstallOverrides(neighbours []*Component, local *LocalRun) (err error) {
	var given []*yamlfile.Node
	for _, neighbour := range neighbours {
		given = append(given, neighbour.document.Get("configures", c.Name))
	}
	given = append(given, c.Profile.SettingNodes...)
	for _, found := range c.overrides(c.InstallSettings(neighbours), local) {
		at := c.Pos
		for _, settings := range given {
			if node := settings.Get(found.lost.setting...); !node.IsNull() {
				at = node.Pos
			}
		}
		err = errors.Join(err, at.Errorf("%w", found))
	}
	return err
}

func (c *Component) overrides(settings map[string]any, local *LocalRun) (found []override) {
	for index := range c.Controllers {
		given := c.settingWrites(index, settings)
		all := given
		if local != nil {
			all = slices.Concat(given, c.localWrites(index, local))
		}
		for i, earlier := range given {
			isReported := slices.ContainsFunc(found, func(o override) bool { return slices.Equal(o.lost.setting, earlier.setting) })
			later := all[i+1:]
			if j := slices.IndexFunc(later, func(w write) bool { return w.overrides(earlier) }); j >= 0 && !isReported {
				found = append(found, override{c.Name, earlier, later[j]})
			}
		}
	}
	return found
}

// settingWrites lists the values that Configure writes, in the same order.
func (c *Component) settingWrites(index int, settings map[string]any) (writes []write) {
	for _, name := range c.SettingsOf(index, settings) {
		setting, value := c.Settings[name], settings[name]
		if setting.Env != "" {
			writes = append(writes, write{place: []string{"env", setting.Env}, value: value, setting: []string{name}})
		}
		// The flag is listed even if Configure writes only the variable, because a flag of that name would override the variable.
		if setting.Flag != "" {
			writes = append(writes, write{place: []string{"flag", strings.TrimLeft(setting.Flag, "-")}, value: value, setting: []string{name}})
		}
		if setting.Config != "" {
			_, adds := value.([]any)
			forEachLeaf(value, nil, func(keys []string, leaf any) {
				place := slices.Concat([]string{"config"}, configKeys(setting.Config), keys)
				writes = append(writes, write{place: place, value: leaf, adds: adds, setting: slices.Concat([]string{name}, keys)})
			})
		}
	}
	return writes
}

// localWrites lists the values that the local cluster writes after the settings.
func (c *Component) localWrites(index int, run *LocalRun) (writes []write) {
	local, variables := c.Controllers[index].LocalUnless(run.Unchanged), plainVariables
	if local == nil {
		local, variables = &Local{}, isolatedVariables
	}
	for _, name := range slices.Concat(variables, run.Variables) {
		writes = append(writes, write{place: []string{"env", name}, author: "the local cluster's own " + name})
	}
	node := c.document.Get("controllers").List()[index].Get("local")
	add := func(key string, at *yamlfile.Node, template any, place ...string) {
		// An expression that reads a port or a path of the process fails here, and leaves the value nil.
		value, err := expr.Render(template, run.Vars)
		if err != nil {
			value = nil
		}
		author := fmt.Sprintf("on the local cluster local.%s (%s)", key, cmp.Or(at, node).Pos)
		if _, isMap := value.(map[string]any); !isMap {
			writes = append(writes, write{place: place, value: value, author: author, optional: local.Optional && reflect.DeepEqual(value, template)})
			return
		}
		forEachLeaf(value, place, func(place []string, leaf any) {
			writes = append(writes, write{place: place, value: leaf, author: author})
		})
	}
	for name, template := range local.Env {
		add("env", node.Get("env", name), template, "env", name)
	}
	for i := range local.Args {
		if name, template, isFlag := flagAt(local.Args, i); isFlag {
			add("args", node.Get("args").List()[i], template, "flag", name)
		}
	}
	forEachLeaf(local.Config, nil, func(keys []string, template any) {
		add("config", node.Get("config").Get(keys...), template, slices.Concat([]string{"config"}, keys)...)
	})
	return writes
}

// flagAt parses args[i] as a flag. The value follows "=" or is the next argument. If there is neither, the value is "true".
func flagAt(args []string, i int) (name, value string, isFlag bool) {
	name, value, hasValue := strings.Cut(args[i], "=")
	switch {
	case hasValue:
	case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
		value = args[i+1]
	default:
		value = "true"
	}
	return strings.TrimLeft(name, "-"), value, strings.HasPrefix(name, "-")
}

// forEachLeaf visits the values inside nested maps, in the order of their keys. It skips null, which changes nothing in a merge.
func forEachLeaf(value any, keys []string, visit func(keys []string, leaf any)) {
	switch v := value.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			forEachLeaf(v[key], slices.Concat(keys, []string{key}), visit)
		}
	default:
		visit(keys, value)
	}
}
