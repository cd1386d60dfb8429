package manifests

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/volcanoconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// reference matches ${NAME} and its forms, such as ${NAME:=default}, whose default may be a variable itself. It also matches the escape $${.
// It does not match Seatrial's own ${{ }}.
var reference = regexp.MustCompile(`\$\$\{|\$\{#?([_a-zA-Z]\w*)(?:[^{}\n]|\{[^{}\n]*\})*\}`)

var (
	// freeText are the keys under which any text is valid and changes no quota. A ${NAME} there may be a shell's or a dashboard's.
	freeText = []string{
		"annotations", "description", "data", "stringData", "command", "args", "env", "image", "workingDir", "mountPath", "subPathExpr", "httpHeaders",
		"entrypoint", "runtimeEnvYAML", "serveConfigV2", "rayStartParams",
	}
	// labelMaps are the keys that hold labels. A label may have any name, even one in freeText, such as env.
	labelMaps = []string{"labels", "nodeLabels", "matchLabels", "nodeSelector"}
	// onlyText are the keys, other than those in freeText, under which every value is a string.
	onlyText = append([]string{"metadata", "matchExpressions", "tolerations", "nodeTaints", "parameters"}, labelMaps...)
)

// variables records a Set's progress in substituting Flux's variables.
type variables struct {
	// used has the names of all variables that were seen. defaults has those whose default was used in an object that may affect Kueue.
	used, defaults sets.Set[string]
	// filled are the documents whose variables have been substituted.
	filled sets.Set[*yamlfile.Node]
}

// filler fills in the variables of one document.
type filler struct {
	values map[string]string
	// isAppliedByFlux is set if a Kustomization is known to apply the document. Otherwise a ${NAME:-default} in a script stays as it is.
	isAppliedByFlux bool
	// missing has an error for each variable without a value, outside free text.
	missing []error
	// used has the names of all variables that were seen. defaults has those whose default was used.
	used, defaults sets.Set[string]
}

// fillVariables does what Flux's post-build substitution does. If several Kustomizations apply an object, each gets its own copy.
func (s *Set) fillVariables() error {
	flux := readFluxKustomizations(s.Documents)
	var filled []*yamlfile.Node
	var problems []error
	for _, original := range s.Documents {
		if s.variables.filled.Has(original) || !hasVariables(original) {
			filled = append(filled, original)
			continue
		}
		all, isAppliedByFlux := s.variablesOf(original, flux)
		for _, values := range all {
			f := &filler{values: labels.Merge(values, s.repository.Variables), used: s.variables.used, defaults: sets.New[string]()}
			f.isAppliedByFlux = isAppliedByFlux || mayConfigureKueue(original)
			document := original.Clone()
			f.fill(document, nil)
			switch {
			case len(f.missing) > 0 && decidesQuota(document):
				problems = append(problems, f.missing...)
			case len(f.missing) > 0 && isBuiltIn(document) && !mayConfigureKueue(document):
				// The API server would reject this object, and no quota depends on it.
				name, id := nameOf(document)
				first, _ := errors.AsType[*yamlfile.Error](f.missing[0])
				s.warnf(path.Join("variable-not-set", id), first.Pos, "the %s was left out, because %v", name, first.Err)
			default:
				filled = append(filled, document)
				if decidesQuota(document) || mayConfigureKueue(document) || document.Get("kind").Text() == "HelmRelease" {
					s.variables.defaults.Insert(f.defaults.UnsortedList()...)
				}
			}
		}
	}
	s.Documents = filled
	s.variables.filled.Insert(filled...)
	return errors.Join(withoutRepeats(problems)...)
}

// variablesOf is like variablesFor. A copy that a Kustomization has changed gets only that Kustomization's variables.
func (s *Set) variablesOf(document *yamlfile.Node, flux fluxKustomizations) (each []map[string]string, isApplied bool) {
	if d := s.deliveredBy[document]; d != nil && d.variables != nil {
		return []map[string]string{d.variables}, true
	}
	return flux.variablesFor(s.origins[document])
}

// withKnownVariables fills in the variables of a Kustomization or an Application. It returns one copy for each Kustomization that applies it.
// If there is nothing to fill in, it returns the document itself.
func (s *Set) withKnownVariables(document *yamlfile.Node, flux fluxKustomizations) (copies []*yamlfile.Node) {
	all, isAppliedByFlux := s.variablesOf(document, flux)
	if !isAppliedByFlux || !hasVariables(document) {
		return []*yamlfile.Node{document}
	}
	for _, values := range all {
		f := &filler{values: labels.Merge(values, s.repository.Variables), isAppliedByFlux: true, used: s.variables.used, defaults: s.variables.defaults}
		clone := document.Clone()
		f.fill(clone, nil)
		copies, s.origins[clone] = append(copies, clone), s.origins[document]
	}
	return copies
}

// describeVariables adds a note about the variables whose defaults were used, and a warning for each --var that no file uses.
func (s *Set) describeVariables() {
	used, defaults := s.variables.used, s.variables.defaults
	if len(defaults) > 0 {
		s.notef("These variables have their defaults, and --var gives other values: %s.", strings.Join(sets.List(defaults), ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(s.repository.Variables)) {
		if !used.Has(name) {
			s.warnf(path.Join("variable-not-used", name), yamlfile.Pos{File: "--var"}, "no file has the variable %s; %s", name, yamlfile.Suggest(name, sets.List(used)))
		}
	}
}

func withoutRepeats(problems []error) []error {
	seen := sets.New[string]()
	return slices.DeleteFunc(problems, func(err error) bool {
		defer seen.Insert(err.Error())
		return seen.Has(err.Error())
	})
}

func hasVariables(document *yamlfile.Node) bool {
	const optOut = "kustomize.toolkit.fluxcd.io/substitute"
	metadata := document.Get("metadata")
	if metadata.Get("labels", optOut).Text() == "disabled" || metadata.Get("annotations", optOut).Text() == "disabled" {
		return false
	}
	return mentionsText(document, "${")
}

func mentionsText(document *yamlfile.Node, text string) bool {
	return document.Any(func(node *yamlfile.Node) bool {
		return strings.Contains(node.Text(), text) || slices.ContainsFunc(node.Fields, func(field yamlfile.Field) bool { return strings.Contains(field.Key, text) })
	})
}

// mayConfigureKueue reports whether a document has Kueue's configuration, or is a ConfigMap that may have values for Kueue's chart.
func mayConfigureKueue(document *yamlfile.Node) bool {
	return kueueconfig.Holds(document) || document.Get("kind").Text() == "ConfigMap" && (mentionsText(document, kueueconfig.Group) || mentionsText(document, "featureGates"))
}

func groupOf(document *yamlfile.Node) string {
	return schema.FromAPIVersionAndKind(document.Get("apiVersion").Text(), "").Group
}

// decidesQuota reports whether an object affects the resources that a team gets, or is a workload that a team submits.
func decidesQuota(document *yamlfile.Node) bool {
	return groupOf(document) == "kueue.x-k8s.io" || groupOf(document) == volcanoGroup || volcanoconfig.Holds(document) ||
		document.Get("metadata", "labels", "kueue.x-k8s.io/queue-name") != nil ||
		slices.Contains([]string{"Namespace", "LimitRange", "ResourceQuota", "PriorityClass"}, document.Get("kind").Text())
}

func isBuiltIn(document *yamlfile.Node) bool {
	return scheme.Scheme.IsGroupRegistered(groupOf(document)) || slices.Contains([]string{"apiextensions.k8s.io", "apiregistration.k8s.io"}, groupOf(document))
}

// fill substitutes the variables in a node and in its children. keys has the document's kind, followed by the path to the node.
func (f *filler) fill(node *yamlfile.Node, keys []string) {
	if keys == nil {
		keys = []string{node.Get("kind").Text()}
	}
	isUnder := func(list []string) bool {
		return slices.ContainsFunc(keys[1:], func(key string) bool { return slices.Contains(list, key) })
	}
	// A Secret's data is not free text, because it must be base64.
	isFree := isUnder(freeText) && !isUnder(labelMaps) && (keys[0] != "Secret" || keys[1] != "data")
	for i, field := range node.Fields {
		node.Fields[i].Key = f.expand(yamlfile.NewText(field.Pos, field.Key), isFree)
		f.fill(field.Value, append(slices.Clip(keys), field.Key))
	}
	for _, item := range node.Items {
		f.fill(item, keys)
	}
	text := f.expand(node, isFree)
	switch {
	case text == node.Text():
	case isFree, strings.Contains(node.Text(), "\n"), node.IsQuoted() && isUnder(onlyText):
		textAt := node.TextAt
		*node = *yamlfile.NewText(node.Pos, text)
		node.TextAt = textAt
	default:
		// Flux removes unnecessary quotes before it substitutes, so the result may be a number, a list or a map.
		at := node.Pos
		if parsed, err := yamlfile.Read(at.File, strings.NewReader("value: "+text)); err == nil && len(parsed) == 1 && len(parsed[0].Fields) == 1 {
			*node = *parsed[0].Fields[0].Value
		} else {
			*node = *yamlfile.NewText(at, text)
		}
		Place(node, at)
	}
}

// expand returns a scalar's text with its variables substituted. It leaves a variable that has no value as it is.
func (f *filler) expand(node *yamlfile.Node, isFree bool) string {
	if !strings.Contains(node.Text(), "${") {
		return node.Text()
	}
	var text strings.Builder
	number := 0
	for line := range strings.Lines(node.Text()) {
		number++
		text.WriteString(reference.ReplaceAllStringFunc(line, func(written string) string {
			if written == "$${" {
				if isFree && !f.isAppliedByFlux {
					return written
				}
				return "${"
			}
			name := reference.FindStringSubmatch(written)[1]
			_, isSet := f.values[name]
			value, err := f.evaluate(written, name, isSet)
			switch {
			case err != nil && !isFree:
				f.missing = append(f.missing, node.LineAt(number).Errorf("%w", err))
			case err == nil && (isSet || !isFree || f.isAppliedByFlux):
				if !isSet {
					f.defaults.Insert(name)
				}
				return value
			}
			return written
		}))
	}
	return text.String()
}

// hasDefault matches the forms that give a variable a default. Flux's library would also treat ${NAME:?message} as a default.
var hasDefault = regexp.MustCompile(`^\$\{\w+(:?=|:-)`)

func (f *filler) evaluate(written, name string, isSet bool) (string, error) {
	f.used.Insert(name)
	if !isSet && !hasDefault.MatchString(written) {
		return "", notSet(name)
	}
	unset := ""
	value, err := envsubst.Eval(written, func(inner string) (string, bool) {
		f.used.Insert(inner)
		value, found := f.values[inner]
		if !found {
			unset = inner
		}
		// If the outer variable is set, its default is not used, so a variable inside that default may be unset.
		return value, found || isSet
	})
	switch {
	case err == nil:
		return value, nil
	case unset != "":
		return "", notSet(unset)
	}
	return "", fmt.Errorf("Flux cannot substitute %s: %w", written, err) //nolint:staticcheck // It is a name.
}

func notSet(name string) error {
	return fmt.Errorf("the variable ${%s} has no value; seatrial check takes one with --var %[1]s=VALUE", name)
}

// checkFilled returns an error for each variable that was not substituted in Kueue's Configuration.
// fillVariables does not report them, because the Configuration is free text inside another object.
func checkFilled(config *kueueconfig.Config) error {
	if config == nil {
		return nil
	}
	var problems []error
	for node := range config.Document().All() {
		if found := reference.FindStringSubmatch(node.Text()); found != nil && found[1] != "" {
			problems = append(problems, node.Errorf("%w", notSet(found[1])))
		}
	}
	return errors.Join(problems...)
}
