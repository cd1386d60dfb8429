package check

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// ReadNodes reads the output of kubectl get nodes -o yaml.
func ReadNodes(name string, from io.Reader) ([]profile.NodeGroup, error) {
	// A real node has some kilobytes of images and conditions, so this file may be far larger than others.
	const limit = 64 << 20
	documents, err := yamlfile.ReadUpTo(name, from, limit)
	if err != nil {
		return nil, err
	}
	var groups []profile.NodeGroup
	for _, document := range yamlfile.UnwrapLists(documents) {
		if kind := document.Get("kind").Text(); kind != "Node" && (kind != "" || document.Get("status") == nil) {
			return nil, document.Errorf("want a Node, as kubectl get nodes -o yaml prints them")
		}
		if len(groups) == profile.MaxNodes {
			return nil, document.Errorf("there are more nodes than the limit of %d", profile.MaxNodes)
		}
		var node corev1.Node
		for _, part := range []struct {
			path   []string
			target any
		}{
			{[]string{"metadata", "name"}, &node.Name}, {[]string{"metadata", "labels"}, &node.Labels},
			{[]string{"spec", "taints"}, &node.Spec.Taints}, {[]string{"spec", "unschedulable"}, &node.Spec.Unschedulable},
			{[]string{"status", "capacity"}, &node.Status.Capacity}, {[]string{"status", "allocatable"}, &node.Status.Allocatable},
			{[]string{"status", "conditions"}, &node.Status.Conditions},
		} {
			if err := document.Get(part.path...).Decode(part.target); err != nil {
				return nil, err
			}
		}
		if len(node.Status.Allocatable) == 0 {
			node.Status.Allocatable = node.Status.Capacity
		}
		if len(node.Status.Allocatable) == 0 {
			return nil, document.Errorf("the Node %s has no status.allocatable", node.Name)
		}
		groups = append(groups, groupOf(&node, capacity.Of(node.Status.Allocatable)))
	}
	if len(groups) == 0 {
		return nil, fmt.Errorf("%s holds no Node", name)
	}
	return groups, nil
}

// groupOf describes one real node, of which some amounts are free for work.
func groupOf(node *corev1.Node, free capacity.Amounts) profile.NodeGroup {
	group := profile.NodeGroup{
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}, Labels: maps.Clone(node.Labels),
		Cordoned: node.Spec.Unschedulable, NotReady: len(node.Status.Conditions) > 0 && !capacity.Ready(node),
	}
	for name, amount := range free {
		group.Allocatable[name] = capacity.Quantity(name, max(amount, 0))
	}
	for _, taint := range node.Spec.Taints {
		// The local cluster derives these from the node's state.
		if !slices.Contains([]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable}, taint.Key) {
			group.Taints = append(group.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	return group
}

// withHostnames returns a group for each node, with a host name that is the same in every run. Probes choose nodes by it.
func withHostnames(groups []profile.NodeGroup) (nodes []profile.NodeGroup) {
	for _, group := range groups {
		for range max(group.Count, 1) {
			node := group
			node.Count = 0
			node.Labels = labels.Merge(labels.Set{corev1.LabelHostname: fmt.Sprintf("node-%d", len(nodes)+1)}, group.Labels)
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// inventNodes gives each flavor nodes that hold all of its quota.
func (c *configuration) inventNodes() []profile.NodeGroup {
	const devicesOfNode, mostNodes = 8, 64
	groups := []profile.NodeGroup{}
	for _, f := range byName(c.flavors) {
		total := capacity.Amounts{}
		for _, h := range slices.Concat(byName(c.cohorts), byName(c.clusterQueues)) {
			for _, share := range h.shares {
				for _, quota := range share.quotas {
					if share.flavor == f.name && c.isRequested(quota.Name) {
						total[quota.Name] += amountOf(quota.Name, quota.NominalQuota)
					}
				}
			}
		}
		if len(total) == 0 {
			continue
		}
		size := capacity.Amounts{corev1.ResourceCPU: 64_000, corev1.ResourceMemory: 256 << 30, corev1.ResourcePods: 1000}
		count := divideUp(total[corev1.ResourceCPU], size[corev1.ResourceCPU])
		for name, amount := range total {
			if strings.Contains(string(name), "/") {
				count = max(count, divideUp(amount, devicesOfNode))
			}
		}
		count = min(max(count, 1), mostNodes)
		if f.spec.NodeLabels[corev1.LabelHostname] != "" {
			count = 1
		}
		group := profile.NodeGroup{Count: int(count), Allocatable: corev1.ResourceList{}, Labels: map[string]string{}, Taints: f.spec.NodeTaints}
		for name, amount := range total {
			step := roundStep(name)
			size[name] = max(size[name], divideUp(amount, count*step)*step)
		}
		for name, amount := range size {
			group.Allocatable[name] = capacity.Quantity(name, amount)
		}
		for _, level := range f.levels {
			group.Labels[level] = "one"
		}
		delete(group.Labels, corev1.LabelHostname)
		maps.Copy(group.Labels, f.spec.NodeLabels)
		// The API server will refuse a flavor with such labels or taints, and it must not refuse the node first.
		if isValid(group) {
			groups = append(groups, group)
		}
	}
	return groups
}

// roundStep is a whole CPU, a whole GiB or one device.
func roundStep(name corev1.ResourceName) int64 {
	switch {
	case name == corev1.ResourceCPU:
		return 1000
	case isBytes(name):
		return 1 << 30
	}
	return 1
}

func isValid(group profile.NodeGroup) bool {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	return len(metavalidation.ValidateLabels(group.Labels, nil)) == 0 && !slices.ContainsFunc(group.Taints, func(taint corev1.Taint) bool {
		return !slices.Contains(effects, taint.Effect) || len(metavalidation.ValidateLabels(map[string]string{taint.Key: taint.Value}, nil)) > 0
	})
}

func describeNodes(groups []profile.NodeGroup) string {
	var parts []string
	for _, group := range groups {
		size := capacity.Of(group.Allocatable)
		delete(size, corev1.ResourcePods)
		parts = append(parts, fmt.Sprintf("%d with %s", group.Count, describe(size)))
	}
	return cmp.Or(strings.Join(parts, "; "), "none")
}
