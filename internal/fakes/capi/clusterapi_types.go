package capi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// These types are used for both versions of Cluster API. The fake fills in only the fields of the version that it serves.

const (
	clusterLabel      = "cluster.x-k8s.io/cluster-name"
	deploymentLabel   = "cluster.x-k8s.io/deployment-name"
	controlPlaneLabel = "cluster.x-k8s.io/control-plane"
)

type reference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	APIGroup   string `json:"apiGroup,omitempty"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func referTo(version string, kind kube.Kind, name string) reference {
	if version == V1beta1 {
		return reference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: name}
	}
	return reference{APIGroup: kind.Group, Kind: kind.Kind, Name: name}
}

type cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		ControlPlaneRef   reference `json:"controlPlaneRef"`
		InfrastructureRef reference `json:"infrastructureRef"`
	} `json:"spec"`
	Status clusterStatus `json:"status,omitzero"`
}

type clusterStatus struct {
	Phase               string             `json:"phase,omitempty"`
	Conditions          []metav1.Condition `json:"conditions,omitempty"`
	InfrastructureReady bool               `json:"infrastructureReady,omitempty"`
	ControlPlaneReady   bool               `json:"controlPlaneReady,omitempty"`
	Initialization      initialization     `json:"initialization,omitzero"`
}

type initialization struct {
	InfrastructureProvisioned bool `json:"infrastructureProvisioned,omitempty"`
	ControlPlaneInitialized   bool `json:"controlPlaneInitialized,omitempty"`
}

type machineDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		ClusterName string               `json:"clusterName"`
		Replicas    int32                `json:"replicas"`
		Selector    metav1.LabelSelector `json:"selector"`
		Template    struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec machineSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   machineSpec   `json:"spec"`
	Status machineStatus `json:"status,omitzero"`
}

type machineSpec struct {
	ClusterName string `json:"clusterName"`
	ProviderID  string `json:"providerID,omitempty"`
	Bootstrap   struct {
		DataSecretName string `json:"dataSecretName"`
	} `json:"bootstrap"`
	InfrastructureRef reference `json:"infrastructureRef"`
}

type machineStatus struct {
	Phase          string             `json:"phase,omitempty"`
	Conditions     []metav1.Condition `json:"conditions,omitempty"`
	FailureMessage string             `json:"failureMessage,omitempty"`
	Deprecated     struct {
		V1beta1 struct {
			FailureMessage string `json:"failureMessage,omitempty"`
		} `json:"v1beta1,omitzero"`
	} `json:"deprecated,omitzero"`
}

type k0sControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Replicas             int32       `json:"replicas"`
		ControlPlaneEndpoint apiEndpoint `json:"controlPlaneEndpoint,omitzero"`
	} `json:"spec"`
	Status controlPlaneStatus `json:"status,omitzero"`
}

type k0smotronControlPlane k0sControlPlane

type controlPlaneStatus struct {
	Ready                       bool               `json:"ready,omitempty"`
	Initialization              initialization     `json:"initialization,omitzero"`
	ExternalManagedControlPlane bool               `json:"externalManagedControlPlane,omitempty"`
	Conditions                  []metav1.Condition `json:"conditions,omitempty"`
}
