package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestKindNodesShareOneMachine(t *testing.T) {
	node := func(providerID string, free int64) capacity.Node {
		n := sim.NewNode("n", profile.NodeGroup{})
		n.Spec.ProviderID = providerID
		amounts := capacity.Of(n.Status.Allocatable)
		amounts[corev1.ResourceCPU] = free
		return capacity.Node{Node: n, Free: amounts}
	}
	assert.Nil(t, kindHost([]capacity.Node{node("aws:///i-1", 4000)}))
	host := kindHost([]capacity.Node{node("kind://docker/a/1", 3000), node("kind://docker/a/2", 3500)})
	assert.True(t, fitsMachine(host, []capacity.Amounts{{"cpu": 2000}, {"cpu": 500}}))
	assert.False(t, fitsMachine(host, []capacity.Amounts{{"cpu": 2000}, {"cpu": 501}}))
	assert.False(t, fitsMachine(host, []capacity.Amounts{{"memory": 9 << 30}, {"memory": 8 << 30}}))
}
