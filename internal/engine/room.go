package engine

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// roomOf evaluates the scenario's room field, and returns the resource requests of each pod that it lists.
func roomOf(run scenario.Run, vars expr.Vars) (pods []capacity.Amounts, _ error) {
	for _, entry := range run.Room {
		rendered, err := expr.Render(entry.Template, vars)
		if err != nil {
			return nil, entry.Errorf("%w", err)
		}
		resources, err := kube.Typed[corev1.ResourceRequirements](&kube.Object{Object: map[string]any{"requests": rendered}})
		if err != nil || len(resources.Requests) == 0 {
			return nil, entry.Errorf("room has %v; want a pod's requests, such as {cpu: 500m, memory: 1Gi}", rendered)
		}
		pods = append(pods, capacity.Of(resources.Requests))
	}
	return pods, nil
}

// checkRoom returns a hook.Skip if the nodes could not hold the pods even if they were empty.
func checkRoom(ctx context.Context, cluster Nodes, p profile.Profile, pods []capacity.Amounts) error {
	if len(pods) == 0 {
		return nil
	}
	nodes, err := cluster.Nodes(ctx)
	if err != nil {
		return err
	}
	var sizes []capacity.Amounts
	for _, node := range capacity.Usable(nodes, p.NodeSelector, p.Tolerations) {
		sizes = append(sizes, capacity.Of(node.Status.Allocatable))
	}
	if capacity.Fit(sizes, slices.Clone(pods)) {
		return nil
	}
	return hook.Skip("needs nodes that can hold pods of " + capacity.DescribePods(pods))
}

// LargestRoom returns the pod requests in the room field of the run that needs the most memory.
func LargestRoom(runs []scenario.Run, p profile.Profile) (largest []capacity.Amounts) {
	var most int64
	for _, run := range runs {
		// Ignore the error, because the scenario reports it when it runs.
		pods, _ := roomOf(run, newPreview(run, config{Run: run, options: Options{Profile: p}}.initialVars(true)).vars)
		var memory int64
		for _, pod := range pods {
			memory += pod[corev1.ResourceMemory]
		}
		if memory > most {
			largest, most = pods, memory
		}
	}
	return largest
}
