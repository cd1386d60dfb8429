package sim

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Fields says which fields of a kind a fake models, ignores or refuses. Paths are dotted, with [] for each entry of a list.
type Fields struct {
	Kind kube.Kind
	// A field is in Ignored if it cannot change the outcome of a scenario.
	Modelled, Ignored, Refused []string
}

// BuiltIn classifies the fields of a built-in kind's spec. Fields that are neither modelled nor ignored are refused, so a field that Kubernetes adds
// is refused too. alsoRefused lists deeper paths to refuse.
func BuiltIn[Spec any](kind kube.Kind, modelled, ignored string, alsoRefused ...string) Fields {
	fields := Fields{Kind: kind}
	for _, name := range slices.Sorted(maps.Keys(yamlfile.JSONFields(reflect.TypeFor[Spec]()))) {
		switch {
		case slices.Contains(strings.Fields(modelled), name):
			fields.Modelled = append(fields.Modelled, "spec."+name)
		case slices.Contains(strings.Fields(ignored), name):
			fields.Ignored = append(fields.Ignored, "spec."+name)
		default:
			fields.Refused = append(fields.Refused, "spec."+name)
		}
	}
	fields.Refused = append(fields.Refused, alsoRefused...)
	return fields
}

var fieldsOfModel sync.Map

// AllFields classifies the fields of the model's built-in and custom kinds.
func (m *Model) AllFields() []Fields {
	if cached, ok := fieldsOfModel.Load(m); ok {
		return cached.([]Fields)
	}
	all := slices.Clone(m.Fields)
	for _, kind := range m.Kinds {
		fields := Fields{Kind: kind.Kind}
		fields.classify(kind.Type, "")
		all = append(all, fields)
	}
	fieldsOfModel.Store(m, all)
	return all
}

func (f *Fields) classify(t reflect.Type, path string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		if t.Kind() != reflect.Pointer {
			path += match.Item
		}
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || strings.HasPrefix(t.PkgPath(), "k8s.io/") {
		f.Modelled = append(f.Modelled, strings.TrimSuffix(path, match.Item))
		return
	}
	fields := yamlfile.JSONFields(t)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		inner := strings.TrimPrefix(path+"."+name, ".")
		switch tag := fields[name].Tag.Get("sim"); {
		case slices.Contains([]string{"apiVersion", "kind", "metadata"}, inner):
		case tag == "ignored":
			f.Ignored = append(f.Ignored, inner)
		case tag == "refused":
			f.Refused = append(f.Refused, inner)
		default:
			f.classify(fields[name].Type, inner)
		}
	}
}

func (w *World) refuseUnmodelled(object *kube.Object) {
	kind := object.GroupVersionKind()
	for _, i := range w.instances {
		if slices.Contains(i.RefusedKinds, kind) {
			w.refuse(i.Model, object, "the kind "+kind.Kind)
		}
		if i.Refuses != nil {
			if what := i.Refuses(w, object); what != "" {
				w.refuse(i.Model, object, what)
			}
		}
		for _, fields := range i.AllFields() {
			for _, path := range fields.Refused {
				if fields.Kind == kind && isSet(object.Object, path) {
					w.refuse(i.Model, object, path)
				}
			}
		}
	}
}

func isSet(object map[string]any, path string) bool {
	return slices.ContainsFunc(match.ValuesAt(object, parsePath(path)), func(value any) bool { return value != false })
}

// UnmodelledKey returns the first label or annotation key in metadata that has the prefix and is not listed in modelled, or "".
func UnmodelledKey(prefix string, modelled []string, metadata ...map[string]string) string {
	for _, entries := range metadata {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if strings.HasPrefix(key, prefix) && !slices.Contains(modelled, key) {
				return key
			}
		}
	}
	return ""
}

// Refuse ends the object's scenario, because the current fake does not model a feature that the object uses.
func (w *World) Refuse(object metav1.Object, what string) {
	if current := w.Object(object.GetUID()); current != nil {
		w.refuse(w.current.Model, current, what)
	}
}

// RefuseWithoutPods is like Refuse, for behaviour that needs pods to run their programs (--run-pods), even with the real controller.
func (w *World) RefuseWithoutPods(object metav1.Object, what string) {
	if current := w.Object(object.GetUID()); current != nil {
		w.fail(current, &hook.Unmodelled{Fake: w.current.Name, What: what, NeedsPods: true, Object: current})
	}
}

// RefuseWithoutCluster is like Refuse, for behaviour that needs a real kubelet.
func (w *World) RefuseWithoutCluster(object metav1.Object, what string) {
	if current := w.Object(object.GetUID()); current != nil {
		w.fail(current, &hook.Unmodelled{Fake: w.current.Name, What: what, Object: current})
	}
}

// FailScenario ends the object's scenario because of a mistake in the object.
func (w *World) FailScenario(object metav1.Object, mistake error) {
	if current := w.Object(object.GetUID()); current != nil {
		w.fail(current, fmt.Errorf("%s: %w", kube.Describe(current), mistake))
	}
}

func (w *World) refuse(model *Model, object *kube.Object, what string) {
	refusal := model.unmodelled(what)
	refusal.Object = object
	w.fail(object, refusal)
}

func (m *Model) unmodelled(what string) *hook.Unmodelled {
	refusal := &hook.Unmodelled{Fake: m.Name, What: what}
	switch {
	case m.NeedsCluster:
	case m.Real != "":
		refusal.Real = m.Real
	case len(m.Kinds) > 0:
		refusal.Real = m.Name
	default:
		refusal.Real = "all"
	}
	return refusal
}

// CheckSettings refuses a setting that the fake does not model.
func (m *Model) CheckSettings(settings map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(m.Settings, name) {
			return m.unmodelled("the setting " + name)
		}
	}
	return nil
}
