package scenario

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

var optionsOf = map[Verb][]string{
	Apply:    {"repeat", "as", "with"},
	Reject:   {"message", "as", "jsonPatch", "subresource", "with"},
	Patch:    {"jsonPatch", "subresource", "with"},
	Delete:   {"limit", "wait", "timeout", "with"},
	Expect:   {"count", "neverExists", "check", "save", "same", "timeout", "abort", "with"},
	Hold:     {"count", "neverExists", "check", "same", "for", "with"},
	Logs:     {"pattern", "timeout", "optional"},
	Start:    {"with", "replicas", "wait", "timeout"},
	Stop:     {"kill", "wait", "timeout"},
	Restart:  {"with", "replicas", "kill", "leader", "wait", "timeout"},
	Node:     {},
	Validate: {"with", "timeout"},
}

var (
	plainOptions = []string{"name", "wait", "kill", "replicas", "leader", "neverExists", "save", "same", "start", "stop", "restart", "validate", "subresource"}
	identifier   = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
)

func (l *loader) loadSteps(document *yamlfile.Node) (err error) {
	l.Setup, err = l.stepList(document.Get("setup"))
	if err != nil {
		return err
	}
	l.Steps, err = l.stepList(document.Get("steps"))
	return err
}

func (l *loader) stepList(list *yamlfile.Node) (steps []*Step, err error) {
	err = l.expand(list.List(), func(node *yamlfile.Node) error {
		step := &Step{StepFormat: StepFormat{Pos: node.Pos}, Number: len(steps) + 1, Includes: slices.Clone(l.includes)}
		for _, part := range []func(*Step, *yamlfile.Node) error{findVerb, l.readOptions, l.readSubject, l.checkOptions, checkPatchOptions} {
			if err := part(step, node); err != nil {
				return err
			}
		}
		steps = append(steps, step)
		return nil
	})
	return steps, err
}

func findVerb(step *Step, node *yamlfile.Node) error {
	known := yamlfile.JSONFields(reflect.TypeFor[StepFormat]())
	for _, field := range node.Fields {
		_, isVerb := optionsOf[Verb(field.Key)]
		switch _, isKnown := known[field.Key]; {
		case !isKnown:
			return field.Errorf("unknown verb or option %q; %s", field.Key, yamlfile.Suggest(field.Key, slices.Sorted(maps.Keys(known))))
		case field.Value.IsNull() || !field.Value.IsMap() && len(field.Value.Items) == 0 && field.Value.Text() == "":
			return field.Errorf("%s has no value", field.Key)
		case isVerb && step.Verb != "":
			return field.Errorf("a step has one verb, and this has both %s and %s", step.Verb, field.Key)
		case isVerb:
			step.Verb = Verb(field.Key)
		case field.Key == "name" && len(step.Includes) > 0:
		case slices.Contains(plainOptions, field.Key) && isTemplate(field.Value.Text()):
			return field.Errorf("%s takes no expression", field.Key)
		}
	}
	if step.Verb == "" {
		return node.Errorf("a step is a map with one verb of %v", slices.Sorted(maps.Keys(optionsOf)))
	}
	allowed := append([]string{"name", "when"}, optionsOf[step.Verb]...)
	for _, field := range node.Fields {
		if field.Key != string(step.Verb) && !slices.Contains(allowed, field.Key) {
			return field.Errorf("%s does not take %s; it takes %s", step.Verb, field.Key, strings.Join(allowed, ", "))
		}
	}
	return nil
}

func (l *loader) readOptions(step *Step, node *yamlfile.Node) (err error) {
	step.WhenExpr, err = l.condition(node.Get("when"), "")
	if err != nil {
		return err
	}
	step.CheckExpr, err = l.condition(node.Get("check"), "self")
	if err != nil {
		return err
	}
	if err := node.Get("with").CheckNumbers(); err != nil {
		return err
	}
	options := node.Clone()
	options.Remove("when", "check", "jsonPatch")
	value, err := options.Value(reflect.TypeFor[StepFormat](), l.rules())
	if err != nil {
		return err
	}
	fields := value.(map[string]any)
	step.NodeTemplate = fields["node"]
	delete(fields, "node")
	if err := yamlfile.Convert(fields, &step.StepFormat); err != nil {
		return node.Errorf("%w", err)
	}
	step.Name, err = l.includedName(node.Get("name"))
	return err
}

func (l *loader) readSubject(step *Step, node *yamlfile.Node) error {
	subject := node.Get(string(step.Verb))
	switch step.Verb {
	case Start, Stop, Restart:
		step.Component, step.Deployment, _ = strings.Cut(subject.Text(), "/")
		if !slices.Contains(l.Needs, step.Component) {
			return subject.Errorf("%s is not in the scenario's needs", step.Component)
		}
		if err := l.known.CheckController(subject.Text()); err != nil {
			return subject.Errorf("%w", err)
		}
		if release := node.Get("with", ReleaseSetting); release != nil && step.Deployment != "" {
			return release.Errorf("a release replaces all of %s, so leave out /%s", step.Component, step.Deployment)
		}
		if err := l.checkReplicas(step, node); err != nil {
			return err
		}
		return l.checkSettings(subject.Text(), node.Get("with"))
	case Validate:
		if !slices.Contains(l.known.Validators, step.Validate) {
			return subject.Errorf("unknown validator %q; %s", step.Validate, yamlfile.Suggest(step.Validate, l.known.Validators))
		}
	case Node:
		if subject.Get("name").Text() == "" || !slices.ContainsFunc(subject.Fields, changesNode) {
			return subject.Errorf("node needs a name, and one of labels, taints, untaint, cordon and failed")
		}
	default:
		if len(step.Includes) > 0 && step.With == nil {
			// The objects read the include's `with`.
			return l.readObjects(step, node)
		}
		return l.readArguments(node, "step's objects", func() error { return l.readObjects(step, node) })
	}
	return nil
}

func (l *loader) checkReplicas(step *Step, node *yamlfile.Node) error {
	switch controllers := l.known.Controllers[step.Component]; {
	case node.Get("replicas") != nil && step.Replicas < 1:
		return node.Get("replicas").Errorf("want at least one replica; to have none, use stop")
	case step.Leader && (step.With != nil || step.Replicas != 0):
		return node.Get("leader").Errorf("this replaces only one pod, so give settings and replicas in a step of their own")
	case (step.Leader || step.Replicas != 0) && step.Deployment == "" && len(controllers) > 1:
		return node.Errorf("each controller has its own replicas, so name one, such as %s/%s", step.Component, controllers[0])
	}
	return nil
}

func changesNode(field yamlfile.Field) bool {
	return field.Key != "name" && (field.Value.Text() != "" || len(field.Value.Fields)+len(field.Value.Items) > 0)
}

func (l *loader) readObjects(step *Step, node *yamlfile.Node) (err error) {
	subject, verb := node.Get(string(step.Verb)), step.Verb
	switch verb {
	case Apply, Patch, Delete:
		step.Write = verb
	case Reject:
		if step.Write, subject, err = rejectedWrite(subject); err != nil {
			return err
		}
		switch step.Write {
		case Delete:
			verb = Delete
		case Patch:
			verb = rejectedPatch
		default:
		}
	default:
	}
	if err := l.readJSONPatch(step, node.Get("jsonPatch")); err != nil {
		return err
	}
	step.Objects, err = l.objects(subject, verb, step.With)
	if err != nil || node.Get("abort") == nil {
		return err
	}
	step.Aborts, err = l.objects(node.Get("abort"), Expect, step.With)
	return err
}

// rejectedPatch is the verb with which the objects of a reject step are read if it wraps a patch.
const rejectedPatch Verb = "reject patch"

// rejectedWrite returns the write that a reject step wraps, and its objects. Bare objects are applied.
func rejectedWrite(subject *yamlfile.Node) (Verb, *yamlfile.Node, error) {
	for _, verb := range []Verb{Apply, Patch, Delete} {
		objects := subject.Get(string(verb))
		switch {
		case objects == nil || subject.Get("kind") != nil:
		case len(subject.Fields) > 1:
			return "", nil, subject.Errorf("reject wraps one %s, and its options go beside reject", verb)
		default:
			return verb, objects, nil
		}
	}
	return Apply, subject, nil
}

func (l *loader) checkOptions(step *Step, node *yamlfile.Node) error {
	if step.Limit != nil && !isTemplate(step.Limit.template) {
		if _, err := step.Limit.Eval(nil, 0); err != nil {
			return node.Get("limit").Errorf("%w", err)
		}
	}
	count, isKnown := Count{}, step.Count == nil || !step.Count.hasExpression()
	if isKnown {
		var err error
		if count, err = step.Count.Count(nil); err != nil {
			return node.Get("count").Errorf("%w", err)
		}
	}
	if step.Repeat != nil && !isTemplate(step.Repeat.template) {
		if _, err := step.Times(nil); err != nil {
			return node.Get("repeat").Errorf("%w", err)
		}
	}
	if _, err := regexp.Compile(step.Pattern); err != nil && !isTemplate(step.Pattern) {
		return node.Get("pattern").Errorf("%w", err)
	}
	switch {
	case step.Verb == Reject && strings.TrimSpace(step.Message) == "":
		return node.Errorf("reject needs a message: any other refusal would pass too")
	case step.Verb == Logs && step.Pattern == "":
		return node.Errorf("logs needs a pattern")
	case step.Limit != nil && step.Limit.template == int64(0):
		return node.Get("limit").Errorf("a limit of 0 deletes nothing")
	case step.NeverExists && isKnown && !count.IsNone():
		return node.Get("neverExists").Errorf("neverExists goes with count: 0")
	case step.Same != "" && !slices.Contains(l.saved, step.Same):
		return node.Get("same").Errorf("no earlier step saves %q", step.Same)
	case step.Save != "" && !identifier.MatchString(step.Save):
		return node.Get("save").Errorf("a saved name holds only letters, digits, - and _")
	}
	l.saved = append(l.saved, step.Save)
	return nil
}

// ReleaseSetting is the key of `with` that picks one of a component's releases. Every component has it.
const ReleaseSetting = "release"

// checkSettings checks the settings of a component, or of one controller as NAME/DEPLOYMENT.
func (l *loader) checkSettings(component string, with *yamlfile.Node) error {
	if with == nil {
		return nil
	}
	if _, err := with.Get(ReleaseSetting).Value(reflect.TypeFor[string](), l.rules()); err != nil {
		return err
	}
	settings := with.Clone()
	settings.Remove(ReleaseSetting)
	return l.known.CheckSettings(component, settings, l.rules())
}
