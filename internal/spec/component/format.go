package component

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// File is the format of one document of a component.yaml.
type File struct {
	Name      string `json:"name" jsonschema_description:"What scenarios write in needs, and what --real takes."`
	Version   string `json:"version,omitempty" jsonschema_description:"The version of its Go module, and the tag of its image."`
	Image     string `json:"image,omitempty" jsonschema_description:"The image of its first controller. Without one, the manifests' own image is used."`
	Namespace string `json:"namespace,omitempty" jsonschema_description:"Where its controllers run."`

	Releases       map[string]profile.Release `json:"releases,omitempty" jsonschema_description:"Other versions, which a step names in with.release."`
	Install        profile.Source             `json:"install,omitzero"`
	ExtraManifests []ExtraManifest            `json:"extraManifests,omitempty" jsonschema_description:"Objects that are installed with those of install, and also beside a fake."`
	InstallOrder   int                        `json:"installOrder,omitempty" jsonschema_description:"Components with a lower number are installed first. The default is 0."`
	Controllers    []Controller               `json:"controllers,omitempty"`

	Needs      []string                  `json:"needs,omitempty" jsonschema_description:"Components that every scenario which needs this one needs too."`
	BesideFake []string                  `json:"besideFake,omitempty" jsonschema_description:"Components that the real one installs by itself, and that the local cluster can run beside its fake."`
	Conflicts  []string                  `json:"conflicts,omitempty" jsonschema_description:"Components that cannot share a cluster with it."`
	Configures map[string]map[string]any `json:"configures,omitempty" jsonschema_description:"Settings that other components get when they are installed beside it."`
	APIs       []API                     `json:"apis,omitempty" jsonschema_description:"Kinds that an existing cluster must serve for the component to count as installed."`

	Images     map[string]string  `json:"images,omitempty" jsonschema_description:"Defaults of the profile's images."`
	Params     map[string]any     `json:"params,omitempty" jsonschema_description:"Defaults of the profile's params."`
	Settings   map[string]Setting `json:"settings,omitempty" jsonschema_description:"What the profile and a step's with may set, and where each is written."`
	Ready      []Probe            `json:"ready,omitempty" jsonschema_description:"Checks that show that the real controller does its job."`
	Summary    []Summary          `json:"summary,omitempty" jsonschema_description:"What golden files and timelines hold of its kinds."`
	Vocabulary []Words            `json:"vocabulary,omitempty" jsonschema_description:"Texts that it may write, and that no schema lists. Negative checks are compared with them."`

	Labels         []string    `json:"labels,omitempty" jsonschema_description:"The keys of the labels that it reads or writes. A near miss of one draws a warning."`
	Annotations    []string    `json:"annotations,omitempty" jsonschema_description:"The keys of the annotations that it reads or writes."`
	References     []Reference `json:"references,omitempty" jsonschema_description:"Labels and fields that name another object, such as a queue. One that never existed draws a warning."`
	GeneratesNames []string    `json:"generatesNames,omitempty" jsonschema_description:"Kinds whose objects it makes under a name of its own, and never under their owner's."`

	OptOutAnnotations map[string]string `json:"optOutAnnotations,omitempty" jsonschema_description:"Annotations that keep it out of the namespaces of scenarios which do not need it."`
	RestartAfterUse   bool              `json:"restartAfterUse,omitempty" jsonschema_description:"It remembers deleted objects, so its scenarios take turns and end with a restart."`
	CostsMoney        bool              `json:"costsMoney,omitempty" jsonschema_description:"Its scenarios run on a real cluster only if the profile opts in."`
	Hooks             []string          `json:"hooks,omitempty" jsonschema_description:"Built-in Go code, by name."`
}

// Controller is one program of a component, and the Deployment that runs it.
type Controller struct {
	Deployment string `json:"deployment" jsonschema_description:"The name of its Deployment."`
	Namespace  string `json:"namespace,omitempty" jsonschema_description:"The Deployment's namespace, if that is not the component's."`
	Package    string `json:"package,omitempty" jsonschema_description:"The Go package of its program: an import path, or with source a folder such as ./cmd."`
	Module     string `json:"module,omitempty" jsonschema_description:"The Go module that holds the package, if that is not install.module."`
	Source     string `json:"source,omitempty" jsonschema_description:"A folder of Go source, which each run builds."`
	Binary     string `json:"binary,omitempty" jsonschema_description:"The path of a program that is built already."`
	ConfigFile string `json:"configFile,omitempty" jsonschema_description:"The path, in its container, of a YAML file that is mounted from a ConfigMap."`
	Local      *Local `json:"local,omitempty" jsonschema_description:"Runs it as a plain process, with these changes. Without local it runs unchanged, in Linux namespaces of its own."`
}

// Local has the changes that keep a plain process on loopback.
type Local struct {
	Ports  map[string]int32  `json:"ports,omitempty" jsonschema_description:"Ports of its container, by a name. Each is moved to the free port local.ports.NAME."`
	Args   []string          `json:"args,omitempty" jsonschema_description:"Arguments that follow the container's own."`
	Env    map[string]string `json:"env,omitempty"`
	Config map[string]any    `json:"config,omitempty" jsonschema_description:"Changes that are merged into its configFile."`
	Omit   []string          `json:"omit,omitempty" jsonschema_description:"Kinds of the manifests that the local cluster leaves out."`

	PrivateNetwork bool `json:"privateNetwork,omitempty" jsonschema_description:"Where the machine allows namespaces, gives it a loopback of its own. Other users then cannot reach its ports, and it can reach only the API server."`
}

// ExtraManifest is a file or one object.
type ExtraManifest struct {
	When   string         `json:"when,omitempty" jsonschema_description:"CEL over params and cluster.local. The entry is left out where it is false."`
	File   string         `json:"file,omitempty"`
	Object map[string]any `json:"object,omitempty"`
	Patch  map[string]any `json:"patch,omitempty" jsonschema_description:"A kind, and changes that are merged into the file's objects of that kind."`
}

// API names a kind.
type API struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// GroupVersionKind converts the API.
func (a API) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(a.APIVersion, a.Kind)
}

// Setting says where one value is written.
type Setting struct {
	Default    any    `json:"default" jsonschema_description:"The value that the controller has unless one is given. Values must have its type."`
	Deployment string `json:"deployment,omitempty" jsonschema_description:"The controller that gets it, if that is not the first."`
	Env        string `json:"env,omitempty" jsonschema_description:"A variable of the container."`
	Flag       string `json:"flag,omitempty" jsonschema_description:"A flag, such as --workers. Beside env, it is written only if the container has that flag already."`
	Config     string `json:"config,omitempty" jsonschema_description:"A dotted path in the controller's configFile, or . for all of it. A map is merged in, and a list is added to."`
	Replaces   string `json:"replaces,omitempty" jsonschema_description:"The name of a setting whose config is a dot. While this switch is true, that one replaces the whole file, and is not merged into it."`
}

// Probe is a check of readiness. It has create or get.
type Probe struct {
	Create map[string]any `json:"create,omitempty" jsonschema_description:"An object without a name, which is created and removed again."`
	Get    map[string]any `json:"get,omitempty" jsonschema_description:"The apiVersion, kind and metadata of an object that the component makes."`
	Check  string         `json:"check" jsonschema_description:"CEL over self, which becomes true once the controller has acted."`
}

// Summary turns objects of one kind into entries of the golden file.
type Summary struct {
	API
	When   string         `json:"when,omitempty" jsonschema_description:"CEL over self. Objects for which it is false are left out."`
	States []State        `json:"states,omitempty" jsonschema_description:"The first that applies is the entry's state."`
	Fields map[string]any `json:"fields,omitempty" jsonschema_description:"Values over self that are the same on every target. null leaves one out, and name replaces the object's."`
}

// State is a stage in the life of an object.
type State struct {
	Name string `json:"name"`
	When string `json:"when,omitempty" jsonschema_description:"CEL over self. Without it, the state always applies."`
}

// Words are the texts that a controller may write into one field.
type Words struct {
	Kind   string   `json:"kind" jsonschema_description:"The name of a kind, in any version."`
	Field  string   `json:"field" jsonschema_description:"A dotted path with [] for the entries of a list, such as status.conditions[].type."`
	Values []string `json:"values"`
}

// Reference is a label or a field that holds the name of another object. It has label, or kind and field.
type Reference struct {
	Label                string   `json:"label,omitempty" jsonschema_description:"The key of a label, on an object of any kind or on a template."`
	Kind                 string   `json:"kind,omitempty" jsonschema_description:"The name of the kind that has the field."`
	Field                string   `json:"field,omitempty" jsonschema_description:"A dotted path with [] for the entries of a list."`
	To                   API      `json:"to" jsonschema_description:"The kind of the object that is named. If it has a namespace, that is the same one."`
	Reasons              []string `json:"reasons,omitempty" jsonschema_description:"The reasons that the controller gives if the object is missing. A scenario that expects one draws no warning."`
	IgnoredInTemplatesOf []string `json:"ignoredInTemplatesOf,omitempty" jsonschema_description:"Kinds that must have the label themselves, because it means nothing on their pod templates."`
}
