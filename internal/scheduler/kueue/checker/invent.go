package checker

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// generateNodes generates enough nodes for each flavor to hold all of its quota.
func (c *configuration) generateNodes() []profile.NodeGroup {
	groups := []profile.NodeGroup{}
	for _, f := range byName(c.flavors) {
		total := capacity.Amounts{}
		for _, m := range c.members() {
			for _, fr := range m.FlavorResources() {
				quota, _ := m.QuotaSpec(fr)
				name, amount := fr.Resource, kueue.Amount(fr.Resource, quota.NominalQuota)
				if charges := c.policy.replacedBy(name); len(charges) > 0 {
					name = slices.MaxFunc(capacity.Names(charges), func(a, b corev1.ResourceName) int { return cmp.Compare(charges[a], charges[b]) })
					amount = capacity.DivideUp(amount, charges[name])
				}
				if fr.Flavor == f.Name && c.isRequested(name) {
					total[name] = min(total[name]+amount, 64*kueue.MaxAmount)
				}
			}
		}
		for _, nodeLabels := range c.labelsForNodesOf(f) {
			group := nodesHolding(total, nodeLabels, f.spec.NodeTaints)
			// For a topology-aware flavor Kueue admits only what it can place, so add some spare nodes.
			if f.spec.TopologyName != "" && nodeLabels[corev1.LabelHostname] == "" {
				group.Count += group.Count/8 + 1
			}
			// Skip nodes with invalid labels or taints, so that the API server's error is about the flavor and not about the node.
			if len(total) > 0 && isValid(group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

// labelsForNodesOf returns the label sets for a flavor's generated nodes. If a queue covers CPU or memory in another resource group, the set also has the
// labels of a flavor from that group, because a pod gets both flavors.
func (c *configuration) labelsForNodesOf(f *flavor) (all []labels.Set) {
	for _, queue := range c.usersOf(f) {
		own := queue.Flavors[slices.IndexFunc(queue.Flavors, func(s kueue.FlavorQuotas) bool { return s.FlavorName == f.Name })]
		merged, groups := f.inventedLabels(), []int{own.Group}
		for _, other := range queue.Flavors {
			partner := c.flavors[other.FlavorName]
			hasBasics := slices.ContainsFunc(other.Resources, func(q kueue.QuotaSpec) bool { return capacity.IsBasic(q.Name) })
			if partner != nil && hasBasics && !slices.Contains(groups, other.Group) && !labels.Conflicts(merged, partner.spec.NodeLabels) {
				merged, groups = labels.Merge(partner.inventedLabels(), merged), append(groups, other.Group)
			}
		}
		if !slices.ContainsFunc(all, func(earlier labels.Set) bool { return labels.Equals(earlier, merged) }) {
			all = append(all, merged)
		}
	}
	return all
}

func (f *flavor) inventedLabels() labels.Set {
	invented := labels.Set{}
	for _, level := range f.levels {
		invented[level] = "one"
	}
	delete(invented, corev1.LabelHostname)
	return labels.Merge(invented, f.spec.NodeLabels)
}

func nodesHolding(total capacity.Amounts, nodeLabels labels.Set, taints []corev1.Taint) profile.NodeGroup {
	const devicesPerNode, maxNodes = 8, 64
	size := capacity.Amounts{corev1.ResourceCPU: 64_000, corev1.ResourceMemory: 256 << 30, corev1.ResourcePods: 1000}
	count := capacity.DivideUp(total[corev1.ResourceCPU], size[corev1.ResourceCPU])
	for name, amount := range total {
		if strings.Contains(string(name), "/") {
			count = max(count, capacity.DivideUp(amount, devicesPerNode))
		}
	}
	count = min(max(count, 1), maxNodes)
	if nodeLabels[corev1.LabelHostname] != "" {
		count = 1
	}
	for name, amount := range total {
		step := capacity.RoundStep(name)
		size[name] = max(size[name], capacity.DivideUp(amount, count*step)*step)
	}
	return profile.NodeGroup{Count: int(count), Allocatable: size.ResourceList(), Labels: nodeLabels, Taints: taints}
}

func isValid(group profile.NodeGroup) bool {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	return len(metavalidation.ValidateLabels(group.Labels, nil)) == 0 && !slices.ContainsFunc(group.Taints, func(taint corev1.Taint) bool {
		return !slices.Contains(effects, taint.Effect) || len(metavalidation.ValidateLabels(map[string]string{taint.Key: taint.Value}, nil)) > 0
	})
}
