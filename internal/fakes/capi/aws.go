package capi

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

type awsIdentity struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		SecretRef         string `json:"secretRef" required:"true"`
		AllowedNamespaces *struct {
			List     []string             `json:"list,omitempty"`
			Selector metav1.LabelSelector `json:"selector,omitzero"`
		} `json:"allowedNamespaces,omitempty"`
	} `json:"spec"`
}

type awsCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Region               string      `json:"region"`
		ControlPlaneEndpoint apiEndpoint `json:"controlPlaneEndpoint,omitzero"`
		Network              struct {
			VPC     resourceRef `json:"vpc,omitzero"`
			Subnets []subnet    `json:"subnets,omitempty"`
		} `json:"network,omitzero"`
	} `json:"spec"`
	Status struct {
		Ready         bool `json:"ready,omitempty"`
		NetworkStatus struct {
			SecurityGroups map[string]securityGroup `json:"securityGroups,omitempty"`
		} `json:"networkStatus,omitzero"`
	} `json:"status,omitzero"`
}

type securityGroup struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type resourceRef struct {
	ID string `json:"id,omitempty"`
}

type subnet struct {
	// If the provider created the subnet, ID is only a name, and ResourceID is its ID in AWS.
	ID               string `json:"id"`
	ResourceID       string `json:"resourceID,omitempty"`
	AvailabilityZone string `json:"availabilityZone,omitempty"`
	IsPublic         bool   `json:"isPublic"`
	RouteTableID     string `json:"routeTableId,omitempty"`
	NatGatewayID     string `json:"natGatewayId,omitempty"`
}

func awsSpec(config map[string]any) map[string]any {
	spec := map[string]any{"region": config["region"]}
	if config["vpcID"] != nil {
		spec["network"] = map[string]any{"vpc": map[string]any{"id": config["vpcID"]}, "subnets": config["subnets"]}
	}
	return spec
}

func awsInstance(config map[string]any) map[string]any {
	groups := []any{}
	ids, _ := config["securityGroupIDs"].([]any)
	for _, id := range ids {
		groups = append(groups, map[string]any{"id": id})
	}
	return map[string]any{"instanceType": workerSetting(config, "instanceType"), "additionalSecurityGroups": groups}
}

func createVPC(w *sim.World, infrastructure *kube.Object) {
	c := sim.Get[awsCluster](w, infrastructure.GetNamespace(), infrastructure.GetName())
	id, zone := shortID(c), c.Spec.Region+"a"
	sim.Update(w, c, func(c *awsCluster) {
		c.Spec.Network.VPC.ID = "vpc-" + id
		c.Spec.Network.Subnets = []subnet{
			{ID: c.Name + "-public", ResourceID: "subnet-1" + id, AvailabilityZone: zone, IsPublic: true, RouteTableID: "rtb-1" + id, NatGatewayID: "nat-" + id},
			{ID: c.Name + "-private", ResourceID: "subnet-2" + id, AvailabilityZone: zone, RouteTableID: "rtb-2" + id},
		}
	})
	sim.UpdateStatus(w, c, func(c *awsCluster) {
		c.Status.Ready = true
		c.Status.NetworkStatus.SecurityGroups = map[string]securityGroup{
			"controlplane": {ID: "sg-1" + id, Name: c.Name + "-controlplane"}, "node": {ID: "sg-2" + id, Name: c.Name + "-node"},
		}
	})
}

// networkExists reports whether the network that a hosted cluster refers to belongs to another AWSCluster.
func networkExists(w *sim.World, infrastructure *kube.Object) bool {
	if infrastructure == nil {
		return false
	}
	borrower := sim.Get[awsCluster](w, infrastructure.GetNamespace(), infrastructure.GetName())
	template := sim.Get[awsMachineTemplate](w, borrower.Namespace, borrower.Name+"-md")
	return template != nil && slices.ContainsFunc(sim.List[awsCluster](w), func(owner *awsCluster) bool {
		return owner != borrower && providesNetwork(owner, borrower, template.Spec.Template.Spec.AdditionalSecurityGroups)
	})
}

// providesNetwork reports whether the owner has the borrower's region, VPC and subnets, and whether the given groups include its node security group.
func providesNetwork(owner, borrower *awsCluster, groups []resourceRef) bool {
	has, wants := owner.Spec.Network, borrower.Spec.Network
	for _, wanted := range wants.Subnets {
		if !slices.ContainsFunc(has.Subnets, func(s subnet) bool { return s.ResourceID == wanted.ID && s.AvailabilityZone == wanted.AvailabilityZone }) {
			return false
		}
	}
	return owner.Spec.Region == borrower.Spec.Region && has.VPC == wants.VPC &&
		slices.Contains(groups, resourceRef{owner.Status.NetworkStatus.SecurityGroups["node"].ID})
}
