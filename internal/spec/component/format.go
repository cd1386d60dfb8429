package component

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// File is the format of one document of a component.yaml.
type File struct {
	Name      string `json:"name" jsonschema_description:"The name that scenarios list in needs, and that --real takes."`
	Version   string `json:"version,omitempty" jsonschema_description:"The version of its Go module, and the tag of its image."`
	Image     string `json:"image,omitempty" jsonschema_description:"The image of its first controller. Without one, the manifests' own image is used."`
	Namespace string `json:"namespace,omitempty" jsonschema_description:"Where its controllers run."`

	Replace        profile.Replacements       `json:"replace,omitempty" jsonschema_description:"Versions of other modules to build this version with, by the module's path. It is for a module that go.mod replaces with a folder."`
	Releases       map[string]profile.Release `json:"releases,omitempty" jsonschema_description:"Other versions, which a step names in with.release."`
	Install        profile.Source             `json:"install,omitzero"`
	ExtraManifests []ExtraManifest            `json:"extraManifests,omitempty" jsonschema_description:"Objects that are installed with those of install, and also when the component is a fake."`
	InstallOrder   int                        `json:"installOrder,omitempty" jsonschema_description:"Components with a lower number are installed first. The default is 0."`
	Controllers    []Controller               `json:"controllers,omitempty"`
	Jobs           []InstallJob               `json:"jobs,omitempty" jsonschema_description:"Jobs of its manifests that the local cluster must really run. The installation waits for them."`

	Needs      []string                  `json:"needs,omitempty" jsonschema_description:"Components that it depends on. A scenario that needs it gets these too."`
	BesideFake []string                  `json:"besideFake,omitempty" jsonschema_description:"Components that the real controller installs itself. The local cluster can run them together with its fake."`
	Conflicts  []string                  `json:"conflicts,omitempty" jsonschema_description:"Components that cannot share a cluster with it."`
	Configures map[string]map[string]any `json:"configures,omitempty" jsonschema_description:"Settings that other components get when they are installed on the same cluster."`
	APIs       []API                     `json:"apis,omitempty" jsonschema_description:"Kinds that an existing cluster must serve for the component to count as installed."`

	Images     map[string]string  `json:"images,omitempty" jsonschema_description:"Defaults of the profile's images."`
	Params     map[string]any     `json:"params,omitempty" jsonschema_description:"Defaults of the profile's params."`
	Settings   map[string]Setting `json:"settings,omitempty" jsonschema_description:"The settings that the profile and a step's with can change, and how each reaches the controller."`
	Ready      []Probe            `json:"ready,omitempty" jsonschema_description:"Readiness checks, which show that the real controller is working."`
	Summary    []Summary          `json:"summary,omitempty" jsonschema_description:"How objects of its kinds appear in golden files and timelines."`
	Vocabulary []Words            `json:"vocabulary,omitempty" jsonschema_description:"Strings that it may write, and that no schema lists. They are used to find misspellings in negative checks."`

	Scheduler *Scheduler `json:"scheduler,omitempty" jsonschema_description:"How work is submitted to its queues, and how it reports on that work. It is for check, replay and the explorer."`

	Labels         []string    `json:"labels,omitempty" jsonschema_description:"The keys of the labels that it reads or writes. A likely misspelling of one causes a warning."`
	Annotations    []string    `json:"annotations,omitempty" jsonschema_description:"The keys of the annotations that it reads or writes."`
	References     []Reference `json:"references,omitempty" jsonschema_description:"Labels and fields that name another object, such as a queue. Naming an object that never existed causes a warning."`
	GeneratesNames []string    `json:"generatesNames,omitempty" jsonschema_description:"Kinds whose objects it creates with a generated name, never with their owner's name."`

	OptOutAnnotations map[string]string `json:"optOutAnnotations,omitempty" jsonschema_description:"Annotations that make it ignore a namespace. They are set for scenarios that do not need it."`
	RestartAfterUse   bool              `json:"restartAfterUse,omitempty" jsonschema_description:"Set this if it remembers deleted objects. Its scenarios then run one at a time, and it is restarted after each."`
	CostsMoney        bool              `json:"costsMoney,omitempty" jsonschema_description:"Its scenarios run on a real cluster only if the profile opts in."`
	Hooks             []string          `json:"hooks,omitempty" jsonschema_description:"The names of the built-in Go hooks that it uses."`
}

// Controller is one program of a component, and the Deployment that runs it.
type Controller struct {
	Deployment  string `json:"deployment" jsonschema_description:"The name of its Deployment."`
	Namespace   string `json:"namespace,omitempty" jsonschema_description:"The Deployment's namespace, if that is not the component's."`
	Image       string `json:"image,omitempty" jsonschema_description:"The image of a controller other than the first. Without a tag, the release's version is the tag."`
	Executable  `json:",inline"`
	ConfigFile  string `json:"configFile,omitempty" jsonschema_description:"The path, in its container, of a YAML file that is mounted from a ConfigMap."`
	Replicas    int32  `json:"replicas,omitempty" jsonschema:"minimum=1" jsonschema_description:"The replicas to install. Without it, the local cluster runs one."`
	MetricsPort int32  `json:"metricsPort,omitempty" jsonschema_description:"The port that serves /metrics. The default is the container's port whose name contains metrics."`
	Local       *Local `json:"local,omitempty" jsonschema_description:"Runs it as a plain process, with these changes. Without local it runs unchanged, in Linux namespaces of its own."`
}

// Executable says what the local cluster runs in place of a container's image.
type Executable struct {
	Package     string               `json:"package,omitempty" jsonschema_description:"The Go package of its program: an import path, or with source a folder such as ./cmd."`
	Module      string               `json:"module,omitempty" jsonschema_description:"The Go module that holds the package, if that is not install.module."`
	Source      string               `json:"source,omitempty" jsonschema_description:"A folder of Go source, which each run builds."`
	Binary      string               `json:"binary,omitempty" jsonschema_description:"The path of a prebuilt program."`
	Environment *profile.Environment `json:"environment,omitempty" jsonschema_description:"The other programs and files of its image, if it needs any."`
}

// InstallJob is a Job of the installation. If it names no program, its container's own command runs.
type InstallJob struct {
	Name       string `json:"name" jsonschema_description:"The name of the Job in the manifests."`
	Executable `json:",inline"`
}

// Local has the changes that a controller needs to run as a plain process on the local cluster, listening only on loopback.
type Local struct {
	Ports  map[string]int32  `json:"ports,omitempty" jsonschema_description:"Ports of its container, by name. Each is replaced with a free port, which expressions read as local.ports.NAME."`
	Args   []string          `json:"args,omitempty" jsonschema_description:"Arguments that follow the container's own."`
	Env    map[string]string `json:"env,omitempty"`
	Config map[string]any    `json:"config,omitempty" jsonschema_description:"Changes that are merged into its configFile."`
	Omit   []string          `json:"omit,omitempty" jsonschema_description:"Kinds of the manifests that the local cluster leaves out."`

	PrivateNetwork bool `json:"privateNetwork,omitempty" jsonschema_description:"Gives it its own loopback interface, if the machine allows Linux namespaces. Other users then cannot reach its ports, and it can reach only the API server."`
	Optional       bool `json:"optional,omitempty" jsonschema_description:"It can also run unchanged. It then does so for a scenario that needs what these changes take away, such as metrics or leader election."`
}

// ExtraManifest is a file of objects, or one inline object, that is installed with the component.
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

// Setting says how one value reaches a controller: as an environment variable, a flag or a field of its configuration file.
type Setting struct {
	Default    any    `json:"default" jsonschema_description:"The controller's default value. Other values must have the same type."`
	Deployment string `json:"deployment,omitempty" jsonschema_description:"The controller that gets it, if that is not the first."`
	Env        string `json:"env,omitempty" jsonschema_description:"An environment variable of the container."`
	Flag       string `json:"flag,omitempty" jsonschema_description:"A flag, such as --workers. If env is set too, the flag is written only if the container has that flag already."`
	Config     string `json:"config,omitempty" jsonschema_description:"A dotted path in the controller's configFile, or . for all of it. Maps are merged, and lists are appended."`
	Replaces   string `json:"replaces,omitempty" jsonschema_description:"The name of another setting, whose config is a dot. If this boolean setting is true, the other one replaces the whole file instead of being merged into it."`
}

// Probe is a readiness check. Exactly one of Create and Get is set.
type Probe struct {
	Create map[string]any `json:"create,omitempty" jsonschema_description:"An object without a name, which is created and removed again."`
	Get    map[string]any `json:"get,omitempty" jsonschema_description:"The apiVersion, kind and metadata of an object that the component makes."`
	Check  string         `json:"check" jsonschema_description:"CEL over self, which becomes true once the controller has acted."`
}

// Summary turns objects of one kind into entries of the golden file.
type Summary struct {
	API
	When   string         `json:"when,omitempty" jsonschema_description:"CEL over self. Objects for which it is false are left out."`
	States []State        `json:"states,omitempty" jsonschema_description:"The first state that applies becomes the entry's state."`
	Fields map[string]any `json:"fields,omitempty" jsonschema_description:"Values computed from self, which must be the same on every target. A null value is left out. The key name replaces the object's name."`
}

// State is a stage in the life of an object.
type State struct {
	Name string `json:"name"`
	When string `json:"when,omitempty" jsonschema_description:"CEL over self. Without it, the state always applies."`
}

// Words lists the strings that a controller may write into one field.
type Words struct {
	Kind   string   `json:"kind" jsonschema_description:"The name of a kind, in any version."`
	Field  string   `json:"field" jsonschema_description:"A dotted path with [] for the entries of a list, such as status.conditions[].type."`
	Values []string `json:"values"`
}

// Reference is a label or a field that holds the name of another object. Either Label is set, or both Kind and Field are.
type Reference struct {
	Label                string   `json:"label,omitempty" jsonschema_description:"The key of a label, on an object of any kind or on a template."`
	Kind                 string   `json:"kind,omitempty" jsonschema_description:"The name of the kind that has the field."`
	Field                string   `json:"field,omitempty" jsonschema_description:"A dotted path with [] for the entries of a list."`
	To                   API      `json:"to" jsonschema_description:"The kind of the referenced object. If it is namespaced, it is looked up in the same namespace."`
	Reasons              []string `json:"reasons,omitempty" jsonschema_description:"The reasons that the controller gives if the object is missing. A scenario that expects one of them gets no warning."`
	IgnoredInTemplatesOf []string `json:"ignoredInTemplatesOf,omitempty" jsonschema_description:"Kinds that must have the label themselves, because it means nothing on their pod templates."`
}
