package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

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
