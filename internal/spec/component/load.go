package component

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// All stands for every component in --real, so no component may have that name.
const All = "all"

func load(root scenario.Root, folder string, document *yamlfile.Node) (*Component, error) {
	c := &Component{Pos: document.Pos, document: document}
	value, err := document.Value(reflect.TypeFor[File](), yamlfile.Rules{})
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Join(root.Dir, folder))
	if err != nil {
		return nil, err
	}
	c.dir, c.IsOnDisk = dir, root.Dir != ""
	profile.ResolveComponentPaths(value, dir)
	fields, _ := value.(map[string]any)
	controllers, _ := fields["controllers"].([]any)
	jobs, _ := fields["jobs"].([]any)
	for _, executable := range slices.Concat(controllers, jobs) {
		keys, _ := executable.(map[string]any)
		profile.ResolvePaths(keys, dir, "binary", "source")
		profile.ResolveEnvironmentPaths(keys["environment"], dir)
	}
	if err := apiruntime.DefaultUnstructuredConverter.FromUnstructured(fields, &c.File); err != nil {
		return nil, document.Errorf("%w", err)
	}
	for _, check := range []func() error{
		c.checkName, c.checkControllers, c.checkJobs, c.checkSettingFormats, c.checkProbes, c.checkReferenceFormats, c.checkKinds, c.checkExpressions, c.checkScheduler, document.Get("params").CheckNumbers,
	} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	c.Profile = profile.Component{
		Release:   profile.Release{Version: c.Version, Image: c.Image, Replace: c.Replace},
		Namespace: cmp.Or(c.Namespace, metav1.NamespaceDefault), Install: c.Install, Releases: c.Releases,
	}
	if len(c.Controllers) > 0 {
		first := c.Controllers[0]
		c.Profile.Deployment, c.Profile.Binary, c.Profile.Source = first.Deployment, first.Binary, first.Source
	}
	return c, c.readExtraManifests(root, folder)
}

func (c *Component) checkName() error {
	if len(validation.IsDNS1123Label(c.Name)) > 0 || c.Name == All {
		return cmp.Or(c.document.Get("name"), c.document).Errorf("a component needs a name of small letters, digits and -, other than all")
	}
	if c.Install.Module != "" && c.Version == "" {
		return c.document.Get("install", "module").Errorf("a module needs the component's version")
	}
	return nil
}

func (c *Component) checkControllers() error {
	seen := map[string]bool{}
	for i, node := range c.document.Get("controllers").List() {
		controller := c.Controllers[i]
		switch {
		case controller.Deployment == "":
			return node.Errorf("a controller needs the name of its deployment")
		case seen[controller.Deployment]:
			return node.Errorf("two controllers have the deployment %s", controller.Deployment)
		case i == 0 && controller.Image != "":
			return node.Get("image").Errorf("the image of the first controller goes at the top of the file, where a profile can replace it")
		case node.Get("replicas") != nil && controller.Replicas < 1:
			return node.Get("replicas").Errorf("a controller needs at least one replica")
		case node.Get("metricsPort") != nil && len(validation.IsValidPortNum(int(controller.MetricsPort))) > 0:
			return node.Get("metricsPort").Errorf("a port is a number from 1 to 65535")
		case controller.Local != nil && cmp.Or(node.Get("environment", "mounts"), node.Get("environment", "datasets")) != nil:
			return node.Get("environment").Errorf("a plain process sees the machine's files, so nothing can be mounted for it; leave out local")
		case node.Get("environment", "command") != nil:
			return node.Get("environment", "command").Errorf("a controller's program takes the place of the image's entry point")
		case controller.ConfigFile == "" && node.Get("local", "config") != nil:
			return node.Get("local", "config").Errorf("config changes the controller's configFile, which is not given")
		}
		if err := cmp.Or(c.checkExecutable(controller.Executable, node), checkPorts(node.Get("local", "ports"))); err != nil {
			return err
		}
		seen[controller.Deployment] = true
	}
	return nil
}

func (c *Component) checkJobs() error {
	for i, node := range c.document.Get("jobs").List() {
		switch job := c.Jobs[i]; {
		case job.Name == "":
			return node.Errorf("a job needs the name of its Job")
		case len(c.Controllers) == 0:
			return node.Errorf("only a component with controllers can have jobs")
		case slices.ContainsFunc(c.Jobs[:i], func(other InstallJob) bool { return other.Name == job.Name }):
			return node.Errorf("two jobs have the name %s", job.Name)
		}
		if err := c.checkExecutable(c.Jobs[i].Executable, node); err != nil {
			return err
		}
	}
	return nil
}

func (c *Component) checkExecutable(e Executable, node *yamlfile.Node) error {
	module := cmp.Or(e.Module, c.Install.Module)
	fromModule := e.Package != "" && e.Source == ""
	switch {
	case e.Binary != "" && e.Source+e.Package != "":
		return node.Get("binary").Errorf("a program comes from binary, or is built from source or package; give one of them")
	case fromModule && (module == "" || !strings.HasPrefix(e.Package+"/", module+"/")):
		return node.Get("package").Errorf("give the module that holds this package, or a source folder")
	case fromModule && c.Version == "":
		return node.Get("package").Errorf("a package needs the component's version")
	case e.Environment == nil:
		return nil
	case e.Environment.User != 0:
		return node.Get("environment", "user").Errorf("the programs of a component always run as root of their own namespace")
	}
	return e.Environment.Check(node.Get("environment"))
}

func checkPorts(ports *yamlfile.Node) error {
	for _, field := range ports.Entries() {
		var port int
		if err := field.Value.Decode(&port); err != nil {
			return err
		}
		if len(validation.IsValidPortNum(port)) > 0 {
			return field.Errorf("a port is a number from 1 to 65535")
		}
	}
	return nil
}

func (c *Component) checkSettingFormats() error {
	for _, field := range c.document.Get("settings").Entries() {
		setting := c.Settings[field.Key]
		index := c.controllerOf(setting)
		_, isMap := setting.Default.(map[string]any)
		switch {
		case field.Key == scenario.ReleaseSetting:
			return field.Errorf("every component has the setting release; choose another name")
		case setting.Default == nil:
			return field.Errorf("a setting needs a default, which gives its type")
		case setting.Replaces != "" && (c.Settings[setting.Replaces].Config != "." || setting.Default != false):
			return field.Value.Get("replaces").Errorf("replaces names a setting for the whole file, and its own default is false")
		case setting.Env+setting.Flag+setting.Config+setting.Replaces == "":
			return field.Errorf("a setting needs env, flag or config, or it would change nothing")
		case index < 0:
			return field.Errorf("the component has no such controller for this setting")
		case setting.Flag != "" && !strings.HasPrefix(setting.Flag, "-"):
			return field.Value.Get("flag").Errorf("write the flag with its dashes, as in --%s", setting.Flag)
		case setting.Config != "" && c.Controllers[index].ConfigFile == "":
			return field.Value.Get("config").Errorf("config changes the controller's configFile, which is not given")
		case setting.Config == "." && !isMap:
			return field.Value.Get("default").Errorf("a setting for the whole file is a map")
		}
	}
	return nil
}

func (c *Component) checkProbes() error {
	for _, node := range c.document.Get("ready").List() {
		create, get := node.Get("create"), node.Get("get")
		switch {
		case (create == nil) == (get == nil) || node.Get("check").Text() == "":
			return node.Errorf("a probe needs check, and either create or get")
		case get != nil && get.Get("metadata", "name").Text() == "":
			return get.Errorf("get needs metadata.name")
		case create.Get("metadata", "name") != nil:
			return create.Get("metadata", "name").Errorf("leave the name out; each probe gets a new one")
		}
	}
	return nil
}

func (c *Component) checkReferenceFormats() error {
	for i, node := range c.document.Get("references").List() {
		reference := c.References[i]
		switch {
		case (reference.Label == "") == (reference.Field == "") || (reference.Kind == "") != (reference.Field == ""):
			return node.Errorf("a reference has either label, or kind and field")
		case node.Get("to") == nil:
			return node.Errorf("a reference needs to, with the apiVersion and kind of what it names")
		case reference.Label != "" && !slices.Contains(c.Labels, reference.Label):
			return node.Get("label").Errorf("list this key under labels too")
		}
	}
	return nil
}

// checkKinds requires apiVersion and kind wherever the file names a kind, and a name for each state of a summary.
func (c *Component) checkKinds() error {
	nodes := slices.Concat(c.document.Get("apis").List(), c.document.Get("summary").List())
	for _, node := range slices.Concat(c.document.Get("ready").List(), c.document.Get("extraManifests").List(), c.document.Get("references").List()) {
		nodes = append(nodes, node.Get("create"), node.Get("get"), node.Get("object"), node.Get("to"))
	}
	for _, node := range nodes {
		if node != nil && !isManifest(node) {
			return node.Errorf("this needs apiVersion and kind")
		}
		for _, state := range node.Get("states").List() {
			if state.Get("name").Text() == "" {
				return state.Errorf("a state needs a name")
			}
		}
	}
	return nil
}

func (c *Component) readExtraManifests(root scenario.Root, folder string) error {
	for i, node := range c.document.Get("extraManifests").List() {
		extra := c.ExtraManifests[i]
		if (extra.File == "") == (extra.Object == nil) {
			return node.Errorf("an extra manifest has either file or object")
		}
		objects := []map[string]any{extra.Object}
		if extra.File != "" {
			var err error
			objects, err = c.readObjects(root, folder, extra.File)
			if err != nil {
				return node.Get("file").Errorf("%w", err)
			}
		}
		if extra.Patch != nil && !slices.ContainsFunc(objects, func(o map[string]any) bool { return o["kind"] == extra.Patch["kind"] }) {
			return node.Get("patch").Errorf("a patch needs the kind of one of the entry's objects")
		}
		c.extraObjects = append(c.extraObjects, objects)
	}
	return nil
}

func (c *Component) readObjects(root scenario.Root, folder, name string) (objects []map[string]any, err error) {
	if path.IsAbs(name) {
		return nil, fmt.Errorf("%s: give a path relative to this file", name)
	}
	documents, err := readFile(root, path.Join(folder, name))
	if err != nil {
		return nil, err
	}
	for _, document := range yamlfile.UnwrapLists(documents) {
		if !isManifest(document) {
			return nil, document.Errorf("this needs apiVersion and kind")
		}
		object, err := document.Value(nil, c.templateRules(clusterVars))
		if err != nil {
			return nil, err
		}
		objects = append(objects, object.(map[string]any))
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", name)
	}
	return objects, nil
}
