package cluster

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/lease"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// roomFor looks at the nodes as they are without the pods that scenarios have, since the turns account for those.
func (c *shared) roomFor(ctx context.Context, requirements engine.Requirements) (lease.Room, error) {
	if len(requirements.Room) == 0 {
		return lease.Room{}, nil
	}
	namespaces, err := c.client.List(ctx, kube.Scope{Kind: kube.Namespace, Labels: kube.ScenarioLabel})
	if err != nil {
		return lease.Room{}, err
	}
	var ofScenarios []string
	for _, namespace := range namespaces {
		ofScenarios = append(ofScenarios, namespace.GetName())
	}
	all, err := ReadNodes(ctx, c.client, ofScenarios...)
	if err != nil {
		return lease.Room{}, err
	}
	machine := c.machine
	if machine == nil {
		machine = kindHost(all)
	}
	var free []capacity.Amounts
	for _, node := range capacity.Usable(all, c.config.Profile.NodeSelector, c.config.Profile.Tolerations) {
		free = append(free, node.Free)
	}
	return lease.Room{Pods: requirements.Room, Holds: func(pods []capacity.Amounts) bool {
		return capacity.FitAnyhow(free, pods) && (machine == nil || fitsMachine(machine, pods))
	}}, nil
}

// kindHost returns what is free on the machine under a KinD cluster, each of whose nodes claims all of it. It is nil for other clusters.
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
