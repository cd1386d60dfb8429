package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// unknown stands for a value that cannot be evaluated yet. CEL cannot convert it, so an expression that reads it fails.
// Leaving the key out would not work, because has() and orValue() would then give a wrong answer.
var unknown = make(chan struct{})

// preview evaluates as much of a scenario as is possible before its steps run.
type preview struct {
	run  scenario.Run
	vars expr.Vars
}

func newPreview(run scenario.Run, vars expr.Vars) preview {
	vars = maps.Clone(vars)
	delete(vars, "saved")
	cluster := maps.Clone(vars["cluster"].(map[string]any))
	if cluster["free"] == nil {
		cluster["free"] = unknown
	}
	vars["cluster"] = cluster
	if _, evaluated := vars["values"]; !evaluated {
		vars["case"] = renderKnown(run.Case, vars)
		values := map[string]any{}
		vars["values"] = values
		for _, value := range run.Values {
			values[value.Name] = renderOrUnknown(value.Template, vars)
		}
	}
	return preview{run: run, vars: vars}
}

// stepVars is like Scenario.VarsAt, but if one value in an include's `with` cannot be evaluated yet, the other values can still be read.
func (p preview) stepVars(step *scenario.Step) expr.Vars {
	vars := p.vars
	for _, include := range step.Includes {
		vars = vars.With("with", renderKnown(include.With, vars.With(expr.FilesVar, p.run.Files[include.File])))
	}
	return vars.With(expr.FilesVar, p.run.Files[step.File])
}

// objectVars adds an object's `with` and files to the variables of its step.
func (p preview) objectVars(object scenario.Object, vars expr.Vars) expr.Vars {
	if object.With != nil || vars["with"] == nil {
		vars = vars.With("with", renderKnown(object.With, vars))
	}
	return vars.With(expr.FilesVar, p.run.Files[object.File])
}

// mayRun is false only for a step whose `when` is known to be false.
func (p preview) mayRun(step *scenario.Step) bool {
	if step.WhenExpr == nil {
		return true
	}
	wanted, err := step.WhenExpr.Bool(p.stepVars(step))
	return wanted || err != nil
}

// writesNode reports whether one of a step's objects is known to be a Node.
func (p preview) writesNode(step *scenario.Step) bool {
	vars := p.stepVars(step)
	return slices.ContainsFunc(step.Objects, func(object scenario.Object) bool {
		kind, _ := kindOf(object, p.objectVars(object, vars))
		return kind == kube.Node
	})
}

// readsOf returns the kind and the namespace of each of a step's patterns. The namespace is empty if the pattern has none, or if it is not known yet.
func (p preview) readsOf(step *scenario.Step) (scopes []kube.Scope) {
	if step.Write == scenario.Apply {
		return nil
	}
	for _, object := range slices.Concat(step.Objects, step.Aborts) {
		vars := p.objectVars(object, p.stepVars(step))
		kind, _ := kindOf(object, vars)
		template := kube.Field[any](&kube.Object{Object: object.Body}, "metadata", "namespace")
		if kind == scenario.Metric {
			template = object.Body["controller"]
		}
		namespace, _ := renderOrUnknown(template, vars).(string)
		scopes = append(scopes, kube.Scope{Kind: kind, Namespace: namespace})
	}
	return scopes
}

// changesOf returns the scopes of the existing objects that a step may change, unless they have the scenario's id in their name or namespace.
// A name or labels that are not known yet count as any. A scope has no namespace if the pattern has none.
func (p preview) changesOf(step *scenario.Step, id string) (scopes []kube.Scope) {
	for _, object := range step.Objects {
		vars := p.objectVars(object, p.stepVars(step))
		kind, known := kindOf(object, vars)
		if !known || step.Write != scenario.Patch && step.Write != scenario.Delete && !isSubresource(kind) {
			continue
		}
		templates, _ := object.Body["metadata"].(map[string]any)
		metadata, _ := renderKnown(templates, vars).(map[string]any)
		scope := kube.Scope{Kind: cmp.Or(map[kube.Kind]kube.Kind{kube.Eviction: kube.Pod, kube.Scale: kube.Deployment}[kind], kind)}
		scope.Name, _ = metadata["name"].(string)
		scope.Namespace, _ = metadata["namespace"].(string)
		if scope.Name == "" {
			scope.Labels = labels.Set((&kube.Object{Object: map[string]any{"metadata": metadata}}).GetLabels()).String()
		}
		selectsOwn := metadata["name"] == nil && metadata["labels"] == nil
		if !selectsOwn && !strings.Contains(scope.Name+scope.Namespace+scope.Labels, id) && !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func kindOf(object scenario.Object, vars expr.Vars) (_ kube.Kind, known bool) {
	apiVersion, hasVersion := renderOrUnknown(object.Body["apiVersion"], vars).(string)
	kind, hasKind := renderOrUnknown(object.Body["kind"], vars).(string)
	return kube.KindOf(apiVersion, kind), hasVersion && hasKind
}

// renderKnown renders each entry of a map separately. If a key cannot be evaluated, it returns unknown for the whole map, because the key could be any key.
func renderKnown(templates map[string]any, vars expr.Vars) any {
	rendered := map[string]any{}
	for key, template := range templates {
		name, err := expr.RenderText(key, vars)
		if err != nil {
			return unknown
		}
		rendered[name] = renderOrUnknown(template, vars)
	}
	return rendered
}

func renderOrUnknown(template any, vars expr.Vars) any {
	value, err := expr.Render(template, vars)
	if err != nil {
		return unknown
	}
	return value
}
