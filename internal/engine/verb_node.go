package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// runNode changes a node until teardown.
func runNode(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	fields, err := renderMap(step.NodeTemplate.(map[string]any), vars)
	if err != nil {
		return err
	}
	change, err := kube.Typed[scenario.NodeChange](&kube.Object{Object: fields})
	if err != nil {
		return err
	}
	if err := checkRemovals(ctx, e, step, *change); err != nil {
		return err
	}
	return e.session.sandbox.ChangeNode(ctx, *change)
}

// checkRemovals returns an error if the change removes a taint that the node does not have, and warns if it removes such a label.
// Otherwise the following steps would wrongly assume that the node has changed.
func checkRemovals(ctx context.Context, e *execution, step *scenario.Step, change scenario.NodeChange) error {
	if len(change.Untaint) == 0 && !slices.Contains(slices.Collect(maps.Values(change.Labels)), nil) {
		return nil
	}
	node, err := e.session.Client().CoreV1().Nodes().Get(ctx, change.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	var taints []string
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.Key)
	}
	for _, key := range change.Untaint {
		if !slices.Contains(taints, key) {
			return fmt.Errorf("untaint removes nothing, because the node %s has no taint with the key %q; its taints have the keys %q", node.Name, key, taints)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(change.Labels)) {
		if _, has := node.Labels[key]; !has && change.Labels[key] == nil {
			e.warn(step.Pos, "null removes nothing, because the node has no label %q", key)
		}
	}
	return nil
}
