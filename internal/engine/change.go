package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// targets returns the objects that a patch or delete acts on. There must be some, and all the scenario's.
func (r *Run) targets(s *selection, mustMatch bool) ([]*kube.Object, error) {
	objects := slices.DeleteFunc(s.current(r.sight), func(o *kube.Object) bool { return mustMatch && len(s.differences(o)) > 0 })
	if len(objects) == 0 {
		return nil, hook.Failf("%s: there is no %s that matches", s.Pos, s)
	}
	for _, object := range objects {
		if err := r.checkOwned(object); err != nil {
			return nil, s.Errorf("%w", err)
		}
	}
	return objects, nil
}

func (r *Run) patch(step *scenario.Step) error {
	selections, err := r.selections(step.Objects)
	if err != nil {
		return err
	}
	for i, s := range selections {
		if len(s.rest) == 0 {
			return s.Errorf("this patch changes nothing; without a name, its labels only select")
		}
		objects, err := r.targets(s, false)
		if err != nil {
			return err
		}
		for _, object := range objects {
			if err := r.merge(object, s.rest); err != nil {
				return refusal(step.Objects[i], object, err)
			}
		}
	}
	return nil
}

func (r *Run) merge(object *kube.Object, change map[string]any) error {
	status, hasStatus := change["status"]
	rest := maps.Clone(change)
	if hasStatus {
		// NotFound means that the kind keeps its status in the object itself.
		_, err := r.client.Merge(r.ctx, object, map[string]any{"status": status}, "status")
		if err == nil {
			delete(rest, "status")
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	if len(rest) == 0 {
		return nil
	}
	_, err := r.client.Merge(r.ctx, object, rest)
	return err
}

func (r *Run) delete(step *scenario.Step) error {
	limit, limitErr := step.Limit.Eval(r.vars, scenario.MaxRepeat*scenario.MaxRepeat)
	timeout, timeoutErr := step.Timeout.Eval(r.vars, r.options.Profile.Timeouts.Step.Time())
	selections, err := r.selections(step.Objects)
	if err = errors.Join(limitErr, timeoutErr, err); err != nil {
		return err
	}
	var doomed []*kube.Object
	for _, s := range selections {
		objects, err := r.targets(s, true)
		if err != nil {
			return err
		}
		doomed = append(doomed, objects[:min(limit, len(objects))]...)
	}
	if len(doomed) == 0 {
		return errors.New("a limit of 0 deletes nothing")
	}
	for _, object := range doomed {
		if err := r.client.Delete(r.ctx, object); err != nil {
			return fmt.Errorf("%s: %w", kube.Describe(object), err)
		}
	}
	if !step.Waits() {
		return nil
	}
	left := func() []*kube.Object { return r.sight.stillThere(doomed) }
	what := func() string { return "waiting for the end of " + names(left()) }
	gone, err := r.wait(r.ctx, timeout, what, func() (bool, error) { return len(left()) == 0, nil })
	if gone || err != nil {
		return err
	}
	return &hook.Failure{Message: fmt.Sprintf("not gone within %s:%s", timeout, holders(left())), Objects: left()}
}

// stillThere returns the latest state of those objects that still exist.
func (s *sight) stillThere(objects []*kube.Object) (left []*kube.Object) {
	s.Lock()
	defer s.Unlock()
	for _, object := range objects {
		if current := s.objects[object.GroupVersionKind()][object.GetUID()]; current != nil {
			left = append(left, current)
		}
	}
	return left
}

func holders(objects []*kube.Object) (text string) {
	for _, object := range objects[:min(len(objects), objectsShown)] {
		text += fmt.Sprintf("\n  %s, with the finalizers %v", kube.Describe(object), object.GetFinalizers())
	}
	return text
}

func (r *Run) changeNode(step *scenario.Step) error {
	rendered, err := expr.Render(step.NodeTemplate, r.vars)
	if err != nil {
		return err
	}
	change, err := kube.Typed[scenario.NodeChange](&kube.Object{Object: rendered.(map[string]any)})
	if err != nil {
		return err
	}
	if !slices.Contains(r.nodes, change.Name) {
		r.nodes = append(r.nodes, change.Name)
	}
	return undo.Change(r.ctx, r.client, r.options.RunID, kube.NewObject(kube.Node, "", change.Name), func(node *corev1.Node) {
		for key, value := range change.Labels {
			if delete(node.Labels, key); value != nil {
				kube.AddLabels(node, map[string]string{key: *value})
			}
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(old corev1.Taint) bool {
			return slices.Contains(change.Untaint, old.Key) ||
				slices.ContainsFunc(change.Taints, func(t scenario.Taint) bool { return t.Key == old.Key && t.Effect == string(old.Effect) })
		})
		for _, taint := range change.Taints {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
		if change.Cordon != nil {
			node.Spec.Unschedulable = *change.Cordon
		}
	})
}
