package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/component"
	"github.com/seatrial-k8s/seatrial/internal/expr"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scenario"
)

var serviceAccountKind = kube.KindOf("v1", "ServiceAccount")

type objectKey struct{ group, kind, namespace, name string }

func keyOf(object *kube.Object) objectKey {
	return objectKey{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

func (r *Run) apply(step *scenario.Step) error {
	times, err := step.Times(r.vars)
	if err != nil {
		return err
	}
	client, err := r.clientFor(step)
	if err != nil {
		return err
	}
	written := map[objectKey]bool{}
	for index := range times {
		for _, template := range step.Objects {
			object, err := r.manifest(template, r.vars.With("index", int64(index)))
			if err != nil {
				return err
			}
			if index > 0 && written[keyOf(object)] {
				return template.Errorf("repeat writes %s again; put ${{ index }} into its name", kube.Describe(object))
			}
			written[keyOf(object)] = true
			if err := r.write(client, object); err != nil {
				return refusal(template, object, err)
			}
		}
	}
	return nil
}

// refusal makes a failed assertion of a write that admission turned down. Any other error is the scenario's or the cluster's.
func refusal(template scenario.Object, object *kube.Object, err error) error {
	err = template.Errorf("%s: %w", kube.Describe(object), err)
	if text := err.Error(); strings.Contains(text, "denied the request") || strings.Contains(text, "denied request") {
		return component.Failf("%s", text)
	}
	return err
}

func (r *Run) reject(step *scenario.Step) error {
	client, err := r.clientFor(step)
	if err != nil {
		return err
	}
	message, err := expr.RenderText(step.Message, r.vars)
	if err != nil || strings.TrimSpace(message) == "" {
		return errors.Join(errors.New("message must give some text"), err)
	}
	for _, template := range step.Objects {
		object, err := r.manifest(template, r.vars)
		if err != nil {
			return err
		}
		err = r.write(client, object)
		_, isRefusal := errors.AsType[*apierrors.StatusError](err)
		switch {
		case err == nil:
			return &component.Failure{Message: fmt.Sprintf("the API server accepted %s; want a refusal with %q", kube.Describe(object), message)}
		case !isRefusal, strings.Contains(err.Error(), "unknown field") && !strings.Contains(message, "unknown field"):
			return template.Errorf("%s: %w", kube.Describe(object), err)
		case !strings.Contains(err.Error(), message):
			return component.Failf("%s was refused for another reason\n  want: %s\n  got:  %v", kube.Describe(object), message, err)
		}
	}
	return nil
}

func (r *Run) clientFor(step *scenario.Step) (*kube.Client, error) {
	if step.As == "" {
		return r.client, nil
	}
	name, err := expr.RenderText(step.As, r.vars)
	if err != nil {
		return nil, err
	}
	// A misspelt account would be refused everything, and so pass any reject.
	if _, err := r.client.Get(r.ctx, serviceAccountKind, r.namespace, name); err != nil {
		return nil, fmt.Errorf("as: %w", err)
	}
	return r.client.As(r.namespace, name)
}

func (r *Run) manifest(template scenario.Object, vars expr.Vars) (*kube.Object, error) {
	object, err := r.render(template, vars)
	if err != nil {
		return nil, err
	}
	// With the name chosen here, a request that is repeated cannot make a second object.
	if object.GetName() == "" {
		object.SetName(object.GetGenerateName() + rand.String(5))
	}
	for key, value := range labelsOf(object) {
		if _, isText := value.(string); !isText {
			return nil, template.Errorf("the label %s is %v where text belongs; string() converts it", key, value)
		}
	}
	place(object.Object, r.vars["cluster"].(map[string]any))
	keepBystandersOut(object, r.options.Components.Components, r.needs)
	return object, nil
}

// place gives every pod spec inside a manifest the profile's node selector and tolerations.
func place(value any, cluster map[string]any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			place(item, cluster)
		}
	case map[string]any:
		if _, isPodSpec := v["containers"].([]any); !isPodSpec {
			for _, field := range v {
				place(field, cluster)
			}
			return
		}
		if selector := maps.Clone(cluster["nodeSelector"].(map[string]any)); len(selector) > 0 {
			own, _ := v["nodeSelector"].(map[string]any)
			maps.Copy(selector, own)
			v["nodeSelector"] = selector
		}
		if tolerations := cluster["tolerations"].([]any); len(tolerations) > 0 {
			own, _ := v["tolerations"].([]any)
			v["tolerations"] = slices.Concat(own, tolerations)
		}
	}
}

// write creates an object, or updates one that the scenario wrote before.
func (r *Run) write(client *kube.Client, object *kube.Object) error {
	kube.AddLabels(object, r.labels())
	key := keyOf(object)
	if last := r.applied[key]; last != nil {
		current, err := r.client.Get(r.ctx, object.GroupVersionKind(), key.namespace, key.name)
		if err == nil {
			err = r.checkOwned(current)
		}
		if err == nil {
			if _, err = client.Reapply(r.ctx, last, object, current); err == nil {
				r.applied[key] = object
			}
		}
		if !apierrors.IsNotFound(err) {
			return err
		}
	}
	// Noted first, because the write may land although its answer never comes.
	if !locked(r.sight, func() bool { return r.sight.namespaces[key.namespace] }) {
		r.outside = append(r.outside, object)
	}
	_, err := client.Create(r.ctx, object)
	if apierrors.IsAlreadyExists(err) {
		err = r.adopt(object)
	}
	if err != nil {
		return err
	}
	r.applied[key] = object
	return r.created(object)
}

// adopt accepts an object that exists because an earlier try of the same request landed.
func (r *Run) adopt(object *kube.Object) error {
	found, err := r.client.Get(r.ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
	if err == nil && labelsOf(found)[kube.ScenarioLabel] != r.id {
		return errors.New("it exists already, and this scenario did not create it; put ${{ id }} into a cluster-wide name, or use patch")
	}
	return err
}

func (r *Run) checkOwned(object *kube.Object) error {
	if !locked(r.sight, func() bool { return r.sight.owns(object) }) {
		return fmt.Errorf("%s is not this scenario's, so it stays as it is", kube.Describe(object))
	}
	return nil
}

func (r *Run) created(object *kube.Object) error {
	switch kind := object.GroupVersionKind(); {
	case kind == kube.Namespace:
		locked(r.sight, func() bool { r.sight.namespaces[object.GetName()] = true; return true })
	case kind == kube.CRD:
		return r.client.AwaitCRD(r.ctx, object)
	case object.GetNamespace() != r.namespace:
		return r.follow(kind, object.GetNamespace())
	}
	return nil
}
