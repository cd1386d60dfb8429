package cluster

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/lease"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// roomFor returns a check of whether a scenario's pods fit together with those of the running scenarios.
func (c *shared) roomFor(ctx context.Context, requirements engine.Requirements) (lease.Room, error) {
	if len(requirements.Room) == 0 {
		return lease.Room{}, nil
	}
	all, err := c.nodesWithoutScenarios(ctx)
	if err != nil {
		return lease.Room{}, err
	}
	machine := c.machine
	if machine == nil {
		machine = kindHost(all)
	}
	free := c.freeOn(all)
	return lease.Room{Pods: requirements.Room, Holds: func(pods []capacity.Amounts) bool {
		return capacity.FitInAnyOrder(free, pods) && (machine == nil || fitsMachine(machine, pods))
	}}, nil
}

// checkFreeRoom returns a hook.Skip if pods that belong to no scenario, such as the controllers', leave no room for the given pods.
// It must run during the scenario's turn, because until then another scenario may have cordoned or tainted a node.
func (c *shared) checkFreeRoom(ctx context.Context, pods []capacity.Amounts) error {
	if len(pods) == 0 {
		return nil
	}
	all, err := c.nodesWithoutScenarios(ctx)
	if err != nil || capacity.Fit(c.freeOn(all), slices.Clone(pods)) {
		return err
	}
	return hook.Skipf("needs nodes that can hold pods of %s, beside the pods that they already run", capacity.DescribePods(pods))
}

// nodesWithoutScenarios returns the nodes without counting the scenarios' pods, because lease.Presence.Turn accounts for those pods.
func (c *shared) nodesWithoutScenarios(ctx context.Context) ([]capacity.Node, error) {
	namespaces, err := c.client.List(ctx, kube.Scope{Kind: kube.Namespace, Labels: kube.ScenarioLabel})
	if err != nil {
		return nil, err
	}
	return ReadNodes(ctx, c.client, kube.NamespacesOf(namespaces)...)
}

// freeOn returns what is free on each of the nodes that scenarios may use.
func (c *shared) freeOn(nodes []capacity.Node) []capacity.Amounts {
	usable := capacity.Usable(nodes, c.config.Profile.NodeSelector, c.config.Profile.Tolerations)
	return lists.Map(usable, func(node capacity.Node) capacity.Amounts { return node.Free })
}

// kindHost returns the free capacity of the machine that hosts a KinD cluster, or nil for other clusters. Each KinD node reports the whole machine.
func kindHost(nodes []capacity.Node) capacity.Amounts {
	if len(nodes) == 0 || !strings.HasPrefix(nodes[0].Spec.ProviderID, "kind://") {
		return nil
	}
	host := capacity.Of(nodes[0].Status.Allocatable)
	for _, node := range nodes {
		host.Add(capacity.Of(node.Status.Allocatable), -1)
		host.Add(node.Free, 1)
	}
	return host
}

func fitsMachine(machine capacity.Amounts, pods []capacity.Amounts) bool {
	total := capacity.Amounts{}
	for _, pod := range pods {
		total.Add(pod, 1)
	}
	return total[corev1.ResourceCPU] <= machine[corev1.ResourceCPU] && total[corev1.ResourceMemory] <= machine[corev1.ResourceMemory]
}
