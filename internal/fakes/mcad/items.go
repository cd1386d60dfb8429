package mcad

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func (i item) template() *kube.Object { return &kube.Object{Object: i.Template} }

func (i item) describes(object *kube.Object) bool {
	return object.GroupVersionKind() == i.template().GroupVersionKind() && object.GetName() == i.template().GetName()
}

// itemsOf returns the existing objects of an AppWrapper's items.
func itemsOf(w *sim.World, aw *appWrapper) (objects []*kube.Object) {
	for _, i := range aw.Spec.Resources.GenericItems {
		for _, object := range w.Objects(i.template().GroupVersionKind()) {
			if i.describes(object) && metav1.IsControlledBy(object, aw) {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

func createItems(w *sim.World, aw *appWrapper) error {
	existing := itemsOf(w, aw)
	for _, i := range aw.Spec.Resources.GenericItems {
		if slices.ContainsFunc(existing, i.describes) {
			continue
		}
		object, err := i.objectFor(aw)
		if err == nil {
			object.SetOwnerReferences(w.ControlledBy(aw))
			_, err = w.CreateObject(object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (i item) objectFor(aw *appWrapper) (*kube.Object, error) {
	object := i.template().DeepCopy()
	if object.GetName() == "" {
		return nil, errors.New("an item has no name")
	}
	if namespace := object.GetNamespace(); namespace != "" && namespace != aw.Namespace {
		return nil, fmt.Errorf("%s is not in the AppWrapper's namespace", kube.Describe(object))
	}
	object.SetNamespace(aw.Namespace)
	labels := map[string]string{wrapperLabel: aw.Name, resourceLabel: object.GetName()}
	kube.AddLabels(object, labels)
	// MCAD labels only a pod template that has labels already.
	if podLabels := kube.Field[map[string]any](object, "spec", "template", "metadata", "labels"); podLabels != nil {
		for key, value := range labels {
			podLabels[key] = value
		}
	}
	return object, nil
}

// itemsDone reports whether every item with a completionstatus has reached it. It is false if no item has one.
func itemsDone(items []item, objects []*kube.Object) (done bool) {
	for _, i := range items {
		if i.CompletionStatus == "" {
			continue
		}
		if !slices.ContainsFunc(objects, func(o *kube.Object) bool { return i.describes(o) && i.isDone(o) }) {
			return false
		}
		done = true
	}
	return done
}

// isDone reports whether an object has a condition that matches the item's completionstatus. It checks only the condition's type, not its status.
func (i item) isDone(object *kube.Object) bool {
	for _, condition := range kube.Entries(object, "status", "conditions") {
		conditionType := kube.Field[string](condition, "type")
		for word := range strings.SplitSeq(strings.ToLower(i.CompletionStatus), ",") {
			if strings.Contains(strings.ToLower(conditionType), word) {
				return true
			}
		}
	}
	return false
}
