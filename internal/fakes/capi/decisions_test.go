package capi

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestClusterStatus(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		version := rapid.SampledFrom([]string{V1beta1, V1beta2}).Draw(t, "version")
		draw := func() progress {
			flags := rapid.SliceOfN(rapid.Bool(), 4, 4).Draw(t, "progress")
			return progress{flags[0], flags[1], flags[2], flags[3]}
		}
		earlier, p := draw(), draw()
		var status, again clusterStatus
		for _, s := range []*clusterStatus{&status, &again} {
			reporter{version, 1, time.Unix(1, 0)}.cluster(s, earlier)
			reporter{version, 1, time.Unix(2, 0)}.cluster(s, p)
		}
		reporter{version, 1, time.Unix(3, 0)}.cluster(&again, p)
		assert.Equal(t, status, again, "without progress there is nothing to write")

		up := p.infrastructure && p.controlPlane && !p.deleting
		assert.Equal(t, version == V1beta1 && up, meta.IsStatusConditionTrue(status.Conditions, "Ready"))
		assert.Equal(t, version == V1beta2 && up && p.workers, meta.IsStatusConditionTrue(status.Conditions, "Available"))
		assert.Equal(t, version == V1beta2, meta.IsStatusConditionFalse(status.Conditions, "Paused"))
		assert.Equal(t, p.deleting, status.Phase == phaseDeleting)
	})
}

func TestCharts(t *testing.T) {
	assert.True(t, chartNamed("aws-hosted-cp-1-0-45").hosted)
	assert.Same(t, azure, chartNamed("azure-standalone-cp").cloud)
	assert.Nil(t, chartNamed("aws-standalone-cpx"))
	assert.Nil(t, chartNamed("aws-eks-1-0-13"))

	hosted := map[string]any{"region": "r", "vpcID": "v", "subnets": []any{"s"}, "securityGroupIDs": []any{"g"}, "managementClusterName": "m"}
	assert.True(t, chartNamed("aws-hosted-cp").accepts(hosted))
	for _, empty := range []any{nil, "", []any{}} {
		hosted["subnets"] = empty
		assert.False(t, chartNamed("aws-hosted-cp").accepts(hosted))
	}
}

func TestMachineCounts(t *testing.T) {
	for given, want := range map[any]int32{nil: 2, int64(1): 1, int64(20): 20, int64(0): 0, int64(21): 0, "2": 0, 1.5: 0} {
		controlPlane, workers, ok := machineCounts(map[string]any{"workersNumber": given})
		assert.Equal(t, []any{int32(3), want, want > 0}, []any{controlPlane, workers, ok}, "%v", given)
	}
}

func TestAHostedClusterNeedsItsHostsNetwork(t *testing.T) {
	owner := &awsCluster{}
	owner.Spec.Network.VPC.ID = "vpc-1"
	owner.Spec.Network.Subnets = []subnet{{ID: "a-name", ResourceID: "subnet-1", AvailabilityZone: "a"}}
	owner.Status.NetworkStatus.SecurityGroups = map[string]securityGroup{"node": {ID: "sg-1"}, "controlplane": {ID: "sg-2"}}
	var groups []resourceRef
	for name, spoil := range map[string]func(*awsCluster){
		"":                func(*awsCluster) {},
		"another region":  func(c *awsCluster) { c.Spec.Region = "far" },
		"another VPC":     func(c *awsCluster) { c.Spec.Network.VPC.ID = "vpc-2" },
		"a subnet's name": func(c *awsCluster) { c.Spec.Network.Subnets[0].ID = "a-name" },
		"another zone":    func(c *awsCluster) { c.Spec.Network.Subnets[0].AvailabilityZone = "b" },
		"another group":   func(*awsCluster) { groups[0].ID = "sg-2" },
	} {
		borrower := &awsCluster{}
		network := &borrower.Spec.Network
		network.VPC.ID, network.Subnets, groups = "vpc-1", []subnet{{ID: "subnet-1", AvailabilityZone: "a"}}, []resourceRef{{"sg-1"}}
		spoil(borrower)
		assert.Equal(t, name == "", providesNetwork(owner, borrower, groups), name)
	}
}
