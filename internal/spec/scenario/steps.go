package scenario

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

var optionsOf = map[Verb][]string{
	Apply:    {"repeat", "as", "with"},
	Reject:   {"message", "as", "with"},
	Patch:    {"with"},
	Delete:   {"limit", "wait", "timeout", "with"},
	Expect:   {"count", "neverExists", "check", "save", "same", "timeout", "abort", "with"},
	Hold:     {"count", "neverExists", "check", "same", "for", "with"},
	Logs:     {"pattern", "timeout"},
	Start:    {"with", "wait", "timeout"},
	Stop:     {"kill", "wait", "timeout"},
	Restart:  {"with", "kill", "wait", "timeout"},
	Node:     {},
	Validate: {"with", "timeout"},
}

var (
	plainOptions = []string{"name", "wait", "kill", "neverExists", "save", "same", "start", "stop", "restart", "validate"}
	identifier   = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
)

func (l *loader) loadSteps(document *yamlfile.Node) (err error) {
	if l.Setup, err = l.stepList(document.Get("setup")); err == nil {
		l.Steps, err = l.stepList(document.Get("steps"))
	}
	return err
}

func (l *loader) stepList(list *yamlfile.Node) ([]*Step, error) {
	var steps []*Step
	for i, node := range list.List() {
		step := &Step{Pos: node.Pos, Number: i + 1}
		for _, part := range []func(*Step, *yamlfile.Node) error{findVerb, l.readOptions, l.readSubject, l.checkOptions} {
			if err := part(step, node); err != nil {
				return nil, err
			}
		}
		steps = append(steps, step)
	}
	return steps, nil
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
	if step.WhenExpr, err = l.condition(node.Get("when"), ""); err != nil {
		return err
	}
	if step.CheckExpr, err = l.condition(node.Get("check"), "self"); err != nil {
		return err
	}
	options := *node
	options.Fields = slices.Clone(node.Fields)
	options.Remove("when", "check")
	value, err := options.Value(reflect.TypeFor[StepFormat](), l.rules())
	if err != nil {
		return err
	}
	fields := value.(map[string]any)
	step.NodeTemplate = fields["node"]
	delete(fields, "node")
	data, err := json.Marshal(fields)
	if err == nil {
		err = utiljson.Unmarshal(data, &step.StepFormat)
	}
	if err != nil {
		return node.Errorf("%w", err)
	}
	return nil
}

func (l *loader) readSubject(step *Step, node *yamlfile.Node) (err error) {
	subject := node.Get(string(step.Verb))
	switch step.Verb {
	case Start, Stop, Restart:
		step.Component = subject.Text()
		if !slices.Contains(l.Needs, step.Component) {
			return subject.Errorf("%s is not in the scenario's needs", step.Component)
		}
		return l.checkSettings(step.Component, node.Get("with"))
	case Validate:
		if !slices.Contains(l.known.Validators, step.Validate) {
			return subject.Errorf("unknown validator %q; %s", step.Validate, yamlfile.Suggest(step.Validate, l.known.Validators))
		}
	case Node:
		if subject.Get("name").Text() == "" || len(subject.Fields) < 2 {
			return subject.Errorf("node needs a name, and one of labels, taints, untaint and cordon")
		}
	default:
		earlier := len(l.uses)
		if step.Objects, err = l.objects(subject, step.Verb, step.With); err == nil && node.Get("abort") != nil {
			step.Aborts, err = l.objects(node.Get("abort"), Expect, step.With)
		}
		if err == nil {
			err = checkArguments(node, l.uses[earlier:])
		}
	}
	return err
}

// checkArguments holds a step's `with` to what its objects read, so that a misspelt key cannot fall back to a default.
func checkArguments(step *yamlfile.Node, uses []use) error {
	optional := map[string]bool{}
	for _, u := range uses {
		if u.Root == "with" && len(u.Path) == 1 {
			optional[u.Path[0]] = optional[u.Path[0]] || u.Optional
		}
	}
	read := slices.Sorted(maps.Keys(optional))
	if with := step.Get("with"); with != nil {
		for _, field := range with.Fields {
			if !slices.Contains(read, field.Key) {
				return field.Errorf("the step's objects do not read with.%s; %s", field.Key, yamlfile.Suggest(field.Key, read))
			}
		}
	}
	for _, key := range read {
		if !optional[key] && step.Get("with", key) == nil {
			return step.Errorf("the step's objects read with.%s, which it does not give", key)
		}
	}
	return nil
}

func (l *loader) checkSettings(component string, with *yamlfile.Node) error {
	if with == nil {
		return nil
	}
	settings := l.known.Components[component]
	for _, field := range with.Fields {
		example, ok := settings[field.Key]
		if !ok {
			return field.Errorf("%s has no setting %q; %s", component, field.Key, yamlfile.Suggest(field.Key, slices.Sorted(maps.Keys(settings))))
		}
		if _, err := field.Value.Value(reflect.TypeOf(example), l.rules()); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) checkOptions(step *Step, node *yamlfile.Node) error {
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
	case step.NeverExists && (step.Count == nil || step.Count.template != int64(0) && !isTemplate(step.Count.template)):
		return node.Get("neverExists").Errorf("neverExists goes with count: 0")
	case step.Same != "" && !slices.Contains(l.saved, step.Same):
		return node.Get("same").Errorf("no earlier step saves %q", step.Same)
	case step.Save != "" && !identifier.MatchString(step.Save):
		return node.Get("save").Errorf("a saved name holds only letters, digits, - and _")
	}
	l.saved = append(l.saved, step.Save)
	return nil
}
