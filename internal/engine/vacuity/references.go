package vacuity

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// references collects the objects that the scenario's manifests refer to by name, such as a Job's queue.
// A workload that refers to a missing object waits forever, so any check that it is still waiting would pass.
type references struct {
	Config
	named []reference
	// written has the objects that the scenario has written.
	written []kube.Key
}

// reference is one name in a manifest.
type reference struct {
	yamlfile.Pos
	kind            kube.Kind
	namespace, name string
	// reasons are the reason strings that the controller reports if the object is missing.
	reasons []string
}

// add records an object that the scenario writes, and what it names.
func (r *references) add(at yamlfile.Pos, object *kube.Object) {
	var words []match.Word
	for _, c := range r.Needs {
		for _, rule := range c.References {
			if words == nil {
				words = match.WordsOf(object.Object)
			}
			if rule.To.Kind == object.GetKind() {
				r.written = append(r.written, kube.KeyOf(object))
			}
			for _, word := range words {
				found := reference{Pos: at, kind: rule.To.GroupVersionKind(), namespace: object.GetNamespace(), name: word.Text, reasons: rule.Reasons}
				if word.Text != "" && holdsReference(rule, object, word.Path) && !slices.ContainsFunc(r.named, found.equals) {
					r.named = append(r.named, found)
				}
			}
		}
	}
}

func (r reference) equals(other reference) bool {
	return r.kind == other.kind && r.namespace == other.namespace && r.name == other.name
}

func holdsReference(rule component.Reference, object *kube.Object, path []string) bool {
	if rule.Label != "" {
		return len(path) >= 3 && slices.Equal(path[len(path)-3:], []string{"metadata", "labels", rule.Label})
	}
	return object.GetKind() == rule.Kind && path[len(path)-1] != match.Each && match.ShowPath(path) == rule.Field
}

// check warns about each named object that never existed, unless the scenario shows that this is intended.
func (r *references) check(ctx context.Context, written *writtenWords) error {
	for _, named := range r.named {
		namespaced, err := r.Client.Namespaced(named.kind)
		if err != nil {
			// Skip the reference. A cluster without this kind runs another release of the component, which may refer to objects differently.
			continue
		}
		target := kube.NewObject(named.kind, "", named.name)
		if namespaced {
			target.SetNamespace(named.namespace)
		}
		if slices.Contains(r.written, kube.KeyOf(target)) || r.wasSeen(target) || written.expects(named.reasons) || written.saysAbsent(named.kind.Kind, named.name) {
			continue
		}
		_, err = r.Client.Get(ctx, named.kind, target.GetNamespace(), named.name)
		switch {
		case apierrors.IsNotFound(err):
			r.Warn(named.Pos, "the %s %q never existed%s", named.kind.Kind, named.name, r.advice(target))
		case err != nil && !apierrors.IsForbidden(err):
			return err
		}
	}
	return nil
}

func (r *references) wasSeen(target *kube.Object) bool {
	return slices.ContainsFunc(r.Store.History(target.GroupVersionKind()), func(seen *kube.Object) bool { return kube.KeyOf(seen) == kube.KeyOf(target) })
}

// advice returns the end of the warning about a missing object. If possible, it suggests which of the scenario's objects was meant.
func (r *references) advice(target *kube.Object) string {
	var names []string
	for _, key := range r.written {
		if key.Kind == target.GetKind() && key.Name == target.GetName() {
			return fmt.Sprintf(" in this namespace; the scenario's is in %s", key.Namespace)
		}
		if key.Kind == target.GetKind() {
			names = append(names, key.Name)
		}
	}
	if meant, found := match.Nearest(target.GetName(), names); found {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return "; if that is meant, expect the controller's reason for it, or say so with count: 0 and neverExists"
}
