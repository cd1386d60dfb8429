package scenario

import (
	"github.com/invopop/jsonschema"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// File is the format of scenario.yaml.
type File struct {
	Description    string           `json:"description" jsonschema_description:"The behaviour that the scenario proves, in a sentence."`
	Needs          []string         `json:"needs,omitempty" jsonschema_description:"Components that must be installed."`
	NeedsSettings  NeededSettings   `json:"needsSettings,omitempty" jsonschema_description:"Items that the list settings of needed components must contain, as in kueue: {frameworks: [pod]}. The scenario is skipped if a real component lacks one."`
	Without        []string         `json:"without,omitempty" jsonschema_description:"Components that must not be installed."`
	Labels         Labels           `json:"labels,omitempty" jsonschema_description:"What --labels and --skip-labels select by."`
	Catches        []string         `json:"catches,omitempty" jsonschema_description:"Faults, as COMPONENT/NAME, under which the scenario fails."`
	CatchesNothing string           `json:"catchesNothing,omitempty" jsonschema_description:"Why the scenario lists no fault."`
	Exclusive      bool             `json:"exclusive,omitempty" jsonschema_description:"Run alone on the cluster, for example to fill a node."`
	Real           bool             `json:"real,omitempty" jsonschema_description:"Skip the scenario where Kubernetes' controllers or a component that it needs are fakes."`
	VirtualClock   bool             `json:"virtualClock,omitempty" jsonschema_description:"Skip the scenario on a cluster that runs on the wall clock, where it would take too long."`
	Pause          profile.Duration `json:"pause,omitempty" jsonschema_description:"Time that passes before each step after the set-up."`
	Requires       []Requirement    `json:"requires,omitempty" jsonschema_description:"Conditions without which the scenario is skipped."`
	Room           []any            `json:"room,omitempty" jsonschema_description:"The resource requests of each large pod that runs at the same time. The scenario waits until they fit, and is skipped if the nodes are too small."`
	Values         map[string]any   `json:"values,omitempty" jsonschema_description:"Named values, worked out in order when the scenario starts."`
	Cases          []Case           `json:"cases,omitempty" jsonschema_description:"One run for each row. A row has a name and any other keys."`
	Invariants     []InvariantSpec  `json:"invariants,omitempty" jsonschema_description:"CEL over objects(APIVERSION, KIND), evaluated on every change."`
	Given          Objects          `json:"given,omitempty" jsonschema_description:"A configuration: files, folders or kustomizations. It is applied on a cluster that the run creates. An existing cluster must have it, and is not changed."`
	Setup          []StepSpec       `json:"setup,omitempty" jsonschema_description:"Steps that prepare the scenario."`
	Steps          []StepSpec       `json:"steps" jsonschema_description:"The scenario itself. The first failed step ends it."`
}

// NeededSettings has the items that a list setting must contain, by component and then by setting.
type NeededSettings map[string]map[string][]any

// Labels are a scenario's labels.
type Labels map[string]string

// Case is one entry of a scenario's cases. The scenario runs once for each.
type Case map[string]any

// Requirement is a condition that must be true, or else the scenario is skipped.
type Requirement struct {
	Check   string `json:"check" jsonschema_description:"CEL that must be true."`
	Missing string `json:"missing" jsonschema_description:"What the cluster lacks when it is false."`
}

// InvariantFormat is the long form of an invariant.
type InvariantFormat struct {
	Name        string `json:"name,omitempty"`
	Check       string `json:"check" jsonschema_description:"CEL that must always be true."`
	NeverExists bool   `json:"neverExists,omitempty" jsonschema_description:"Do not report an error if objects() never finds anything."`
}

// IncludeFormat includes the invariants of another file.
type IncludeFormat struct {
	Include string         `json:"include" jsonschema_description:"A file with a list of invariants."`
	With    map[string]any `json:"with,omitempty" jsonschema_description:"Values that the invariants read as with.NAME."`
}

// StepFormat is the format of one step: one verb and its options.
type StepFormat struct {
	// Pos is where the step is written, in YAML or in Go.
	yamlfile.Pos `json:"-"`

	Name string `json:"name,omitempty" jsonschema_description:"What the step shows."`
	When string `json:"when,omitempty" jsonschema_description:"CEL. The step is left out where it is false."`

	Apply    Objects     `json:"apply,omitempty" jsonschema_description:"Create objects, or update those that this scenario created. A name may be that of a folder or a kustomization."`
	Reject   Objects     `json:"reject,omitempty" jsonschema_description:"The API server must refuse these objects. To have it refuse another write, give a map with the one key patch or delete."`
	Patch    Objects     `json:"patch,omitempty" jsonschema_description:"Merge a change into the selected objects, or apply jsonPatch to them."`
	Delete   Objects     `json:"delete,omitempty" jsonschema_description:"Delete the selected objects."`
	Expect   Objects     `json:"expect,omitempty" jsonschema_description:"Wait until all these objects match at the same moment."`
	Hold     Objects     `json:"hold,omitempty" jsonschema_description:"Check that these objects match now, and after every change for a time."`
	Logs     Objects     `json:"logs,omitempty" jsonschema_description:"The log of each selected pod matches the pattern."`
	Start    string      `json:"start,omitempty" jsonschema_description:"Start a component, or one of its controllers as NAME/DEPLOYMENT."`
	Stop     string      `json:"stop,omitempty" jsonschema_description:"Stop a component, or one of its controllers as NAME/DEPLOYMENT."`
	Restart  string      `json:"restart,omitempty" jsonschema_description:"Stop a component or one of its controllers, and start it again."`
	Node     *NodeChange `json:"node,omitempty" jsonschema_description:"Label, taint, cordon or fail a node until teardown."`
	Validate string      `json:"validate,omitempty" jsonschema_description:"Run a named Go check."`
	Include  string      `json:"include,omitempty" jsonschema_description:"A file with a list of steps, which take this step's place."`

	Repeat      *Number        `json:"repeat,omitempty" jsonschema_description:"apply: how many times, with index counting from 0."`
	As          string         `json:"as,omitempty" jsonschema_description:"apply, reject: write as this ServiceAccount of the scenario's namespace."`
	Message     string         `json:"message,omitempty" jsonschema_description:"reject: text that the refusal must hold."`
	JSONPatch   []Operation    `json:"jsonPatch,omitempty" jsonschema_description:"patch: the operations of a JSON patch. The pattern then only selects."`
	Subresource string         `json:"subresource,omitempty" jsonschema:"enum=status,enum=scale,enum=resize" jsonschema_description:"patch: the subresource to write."`
	Limit       *Number        `json:"limit,omitempty" jsonschema_description:"delete: at most this many, the oldest first."`
	Wait        *bool          `json:"wait,omitempty" jsonschema_description:"delete, start, stop, restart: if false, continue without waiting."`
	Kill        bool           `json:"kill,omitempty" jsonschema_description:"stop, restart: give the component no time to shut down."`
	Replicas    int32          `json:"replicas,omitempty" jsonschema:"minimum=1" jsonschema_description:"start, restart: the controller's replicas, until teardown."`
	Leader      bool           `json:"leader,omitempty" jsonschema_description:"restart: delete only the pod that holds the controller's Lease, and wait until another has taken over."`
	Count       *Number        `json:"count,omitempty" jsonschema_description:"expect, hold: how many of the selected objects match: a number, or a map with min, max or both."`
	NeverExists bool           `json:"neverExists,omitempty" jsonschema_description:"With count 0: do not report a selector that never selects anything."`
	Check       string         `json:"check,omitempty" jsonschema_description:"expect, hold: CEL over self, which a matching object must also satisfy."`
	Save        string         `json:"save,omitempty" jsonschema_description:"expect: keep the selected objects as saved.NAME."`
	Same        string         `json:"same,omitempty" jsonschema_description:"expect, hold: the selected objects are exactly those saved under this name."`
	Abort       Objects        `json:"abort,omitempty" jsonschema_description:"expect: objects whose match fails the step at once."`
	Timeout     *Duration      `json:"timeout,omitempty" jsonschema_description:"The longest that the step waits."`
	For         *Duration      `json:"for,omitempty" jsonschema_description:"hold: for how long."`
	Pattern     string         `json:"pattern,omitempty" jsonschema_description:"logs: a regular expression."`
	Optional    bool           `json:"optional,omitempty" jsonschema_description:"logs: the scenario is also meant to run where no containers do, so skipping the step draws no warning."`
	With        map[string]any `json:"with,omitempty" jsonschema_description:"start, restart: the component's settings. validate: the check's arguments. Others: values that the objects, or the included steps, read as with.NAME."`
}

// JSONSchemaExtend adds the forms that only count and reject have.
func (StepFormat) JSONSchemaExtend(schema *jsonschema.Schema) {
	addMap := func(option string, value *jsonschema.Schema, maxKeys uint64, keys ...string) {
		form := &jsonschema.Schema{
			Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema, MinProperties: new(uint64(1)), MaxProperties: &maxKeys,
		}
		for _, key := range keys {
			form.Properties.Set(key, value)
		}
		usual := schema.Properties.Value(option)
		schema.Properties.Set(option, &jsonschema.Schema{Description: usual.Description, AnyOf: []*jsonschema.Schema{value, form}})
	}
	addMap("count", Number{}.JSONSchema(), 2, "min", "max")
	addMap("reject", Objects{}.JSONSchema(), 1, string(Apply), string(Patch), string(Delete))
}

// Operation is one operation of a JSON patch, as RFC 6902 defines it.
type Operation map[string]any

// NodeChange is the change that a node step makes to a Node.
type NodeChange struct {
	Name    string             `json:"name"`
	Labels  map[string]*string `json:"labels,omitempty" jsonschema_description:"Labels to set. null removes one."`
	Taints  []Taint            `json:"taints,omitempty" jsonschema_description:"Taints to add."`
	Untaint []string           `json:"untaint,omitempty" jsonschema_description:"Keys of taints to remove."`
	Cordon  *bool              `json:"cordon,omitempty"`
	Failed  *bool              `json:"failed,omitempty" jsonschema_description:"On the local cluster: true makes the node stop answering, and false makes it recover."`
}

// JSONSchemaExtend lets a label be null.
func (NodeChange) JSONSchemaExtend(schema *jsonschema.Schema) {
	schema.Properties.Value("labels").AdditionalProperties = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "null"}}}
}

// Taint is a node's taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect" jsonschema:"enum=NoSchedule,enum=PreferNoSchedule,enum=NoExecute"`
}

// Objects are manifests or patterns. In YAML, they are a file name, one object or a list of these.
// In Go, each item is a file name, a map or a typed object.
type Objects []any

// JSONSchema describes the three forms.
func (Objects) JSONSchema() *jsonschema.Schema {
	one := []*jsonschema.Schema{{Type: "string"}, {Type: "object", Required: []string{"apiVersion", "kind"}}}
	return &jsonschema.Schema{AnyOf: append(one, &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{AnyOf: one}})}
}

// StepSpec is a step of a File.
type StepSpec StepFormat

// JSONSchemaAlias names the type that describes a step.
func (StepSpec) JSONSchemaAlias() any { return StepFormat{} }

// InvariantSpec is an invariant of a File. In YAML, it may also be a bare expression or an IncludeFormat.
type InvariantSpec InvariantFormat

// JSONSchema describes the three forms.
func (InvariantSpec) JSONSchema() *jsonschema.Schema {
	forms := []*jsonschema.Schema{{Type: "string"}}
	for _, format := range []any{InvariantFormat{}, IncludeFormat{}} {
		form := (&jsonschema.Reflector{Anonymous: true, DoNotReference: true}).Reflect(format)
		form.Version = ""
		forms = append(forms, form)
	}
	return &jsonschema.Schema{AnyOf: forms}
}

// Deferred implements yamlfile.Deferred. The loader reads objects from their YAML nodes, to keep their line numbers.
func (Objects) Deferred() {}

// Deferred implements yamlfile.Deferred, because the loader reads steps itself.
func (StepSpec) Deferred() {}

// Deferred implements yamlfile.Deferred, because the loader reads invariants itself.
func (InvariantSpec) Deferred() {}
