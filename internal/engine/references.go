package engine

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

// references collects the objects that the scenario's manifests name, such as a Job's queue.
// Work that names a missing one waits for good, which passes any check that it waits.
type references struct {
	client     *kube.Client
	cache      *cache
	components []*component.Component
	warnings   *warnings

	named []reference
	// written has the objects that the scenario has written.
	written []objectKey
}

// reference is one name in a manifest.
type reference struct {
	yamlfile.Pos
	kind            kube.Kind
	namespace, name string
	// reasons are those that the controller gives if the object is missing.
	reasons []string
}

// add notes an object that the scenario writes, and what it names.
func (r *references) add(at yamlfile.Pos, object *kube.Object) {
	var words []match.Word
	for _, c := range r.components {
		for _, rule := range c.References {
			if words == nil {
				words = match.WordsOf(object.Object)
			}
			if rule.To.Kind == object.GetKind() {
				r.written = append(r.written, keyOf(object))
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

// check warns about each named object that never existed, unless the scenario shows that it means that.
func (r *references) check(ctx context.Context, own *ownWords) error {
	for _, named := range r.named {
		namespaced, err := r.client.Namespaced(named.kind)
		if err != nil {
			// A cluster without the kind has another release of the component, which may name things in another way.
			continue
		}
		target := kube.NewObject(named.kind, "", named.name)
		if namespaced {
			target.SetNamespace(named.namespace)
		}
		if slices.Contains(r.written, keyOf(target)) || r.wasSeen(target) || own.expects(named.reasons) || own.saysAbsent(named.kind.Kind, named.name) {
			continue
		}
		_, err = r.client.Get(ctx, named.kind, target.GetNamespace(), named.name)
		switch {
		case apierrors.IsNotFound(err):
			r.warnings.add(named.Pos, "the %s %q never existed%s", named.kind.Kind, named.name, r.advice(target))
		case err != nil && !apierrors.IsForbidden(err):
			return err
		}
	}
	return nil
}

func (r *references) wasSeen(target *kube.Object) bool {
	r.cache.Lock()
	defer r.cache.Unlock()
	return slices.ContainsFunc(r.cache.history[target.GroupVersionKind()], func(seen *kube.Object) bool { return keyOf(seen) == keyOf(target) })
}

// advice names the object of the scenario's that was probably meant.
func (r *references) advice(target *kube.Object) string {
	var names []string
	for _, key := range r.written {
		if key.kind == target.GetKind() && key.name == target.GetName() {
			return fmt.Sprintf(" in this namespace; the scenario's is in %s", key.namespace)
		}
		if key.kind == target.GetKind() {
			names = append(names, key.name)
		}
	}
	if meant, found := match.Nearest(target.GetName(), names); found {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return "; if that is meant, expect the controller's reason for it, or say so with count: 0 and neverExists"
}
