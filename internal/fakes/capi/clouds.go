package capi

import (
	"cmp"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The providers' kinds.
var (
	AWSCluster   = kube.KindOf("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster")
	AWSIdentity  = kube.KindOf("infrastructure.cluster.x-k8s.io/v1beta2", "AWSClusterStaticIdentity")
	AzureCluster = kube.KindOf("infrastructure.cluster.x-k8s.io/v1beta1", "AzureCluster")
)

// AWS and Azure describe the fakes of two infrastructure providers.
var (
	AWS = &sim.Model{
		Name: aws.name, ComparedWith: "the source of Cluster API's AWS provider, not a running one",
		Kinds: []sim.CustomKind{
			{Kind: AWSCluster, Type: reflect.TypeFor[awsCluster](), Labels: infrastructureContract(AWSCluster)},
			{Kind: aws.machineKind(), Type: reflect.TypeFor[awsMachine](), Labels: infrastructureContract(AWSCluster)},
			{Kind: aws.templateKind(), Type: reflect.TypeFor[awsMachineTemplate](), Labels: infrastructureContract(AWSCluster)},
			{Kind: AWSIdentity, Type: reflect.TypeFor[awsIdentity](), ClusterScoped: true},
		},
		Writes: infrastructureWrites(AWSCluster, "networkStatus"),
		Faults: []*sim.Fault{balancerHoldsVPC, balancerOutlivesService}, Start: aws.start,
	}
	Azure = &sim.Model{
		Name: azure.name, ComparedWith: "Cluster API's contract for providers, not a running one",
		Kinds: []sim.CustomKind{
			{Kind: AzureCluster, Type: reflect.TypeFor[azureCluster](), Labels: infrastructureContract(AzureCluster)},
			{Kind: azure.machineKind(), Type: reflect.TypeFor[azureMachine](), Labels: infrastructureContract(AzureCluster)},
			{Kind: azure.templateKind(), Type: reflect.TypeFor[azureMachineTemplate](), Labels: infrastructureContract(AzureCluster)},
		},
		Writes: infrastructureWrites(AzureCluster),
		Faults: []*sim.Fault{networkNeverReady}, Start: azure.start,
	}
)

// cloud holds everything that differs between infrastructure providers.
type cloud struct {
	name, storageClass, storageDriver string
	kind                              kube.Kind
	// address is the address that each load balancer gets. It is a reserved name or IP, so it cannot be reached.
	address corev1.LoadBalancerIngress
	// spec and instance build the specs of the infrastructure object and of a machine, from a deployment's config.
	spec, instance func(config map[string]any) map[string]any
	// create fills in the network of an infrastructure cluster, and marks it ready.
	create func(w *sim.World, infrastructure *kube.Object)
}

var (
	aws = &cloud{
		name: "aws", kind: AWSCluster, storageClass: "ebs-csi-default-sc", storageDriver: "ebs.csi.aws.com",
		address: corev1.LoadBalancerIngress{Hostname: "balancer.invalid"}, spec: awsSpec, instance: awsInstance, create: createVPC,
	}
	azure = &cloud{
		name: "azure", kind: AzureCluster, storageClass: "managed", storageDriver: "disk.csi.azure.com",
		address: corev1.LoadBalancerIngress{IP: "192.0.2.1"},
		spec:    func(config map[string]any) map[string]any { return map[string]any{"location": config["location"]} },
		instance: func(config map[string]any) map[string]any {
			return map[string]any{"vmSize": workerSetting(config, "vmSize")}
		},
		create: func(w *sim.World, infrastructure *kube.Object) {
			ready := !w.HasFault(networkNeverReady)
			sim.UpdateStatus(w, sim.Get[azureCluster](w, infrastructure.GetNamespace(), infrastructure.GetName()), func(c *azureCluster) { c.Status.Ready = ready })
		},
	}
)

func (c *cloud) machineKind() kube.Kind {
	return c.kind.GroupVersion().WithKind(strings.TrimSuffix(c.kind.Kind, "Cluster") + "Machine")
}

func (c *cloud) templateKind() kube.Kind {
	return c.kind.GroupVersion().WithKind(c.machineKind().Kind + "Template")
}

// workerSetting reads a setting for workers from a deployment's config. A standalone chart has it under worker, and a hosted chart at the top level.
func workerSetting(config map[string]any, name string) string {
	fields := &kube.Object{Object: config}
	return cmp.Or(kube.Field[string](fields, "worker", name), kube.Field[string](fields, name))
}

// leakAnnotation marks an infrastructure cluster whose network cannot be deleted, because it still has a leaked load balancer.
const leakAnnotation = "seatrial.test/leaked-load-balancer"

func (c *cloud) start(*sim.World, map[string]any) (sim.Fake, error) {
	stages := stages{}
	return func(w *sim.World) {
		for _, infrastructure := range w.Objects(c.kind) {
			_, external := infrastructure.GetAnnotations()[managedByAnnotation]
			switch {
			case !deleting(infrastructure):
				addEndpoint := func(o *kube.Object) { kube.Field[map[string]any](o, "spec")["controlPlaneEndpoint"] = endpoint }
				if !external && stages.elapsed(w, infrastructure, "creation", networkCreation) && w.UpdateObject(infrastructure, addEndpoint) {
					c.create(w, infrastructure)
				}
			case infrastructure.GetAnnotations()[leakAnnotation] != "":
				w.Logf("cannot remove the network of %s: a load balancer is still in it", infrastructure.GetName())
			case external || stages.elapsed(w, infrastructure, "removal", networkRemoval):
				removeFinalizers(w, infrastructure)
			}
		}
	}, nil
}

type azureCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Location             string      `json:"location" sim:"ignored"`
		ControlPlaneEndpoint apiEndpoint `json:"controlPlaneEndpoint,omitzero"`
	} `json:"spec"`
	Status struct {
		Ready bool `json:"ready,omitempty"`
	} `json:"status,omitzero"`
}

type apiEndpoint struct {
	Host string `json:"host"`
	Port int32  `json:"port"`
}

// instanceSpec has the fields of an AWSMachine or an AzureMachine that the fakes write.
type instanceSpec struct {
	ProviderID               string        `json:"providerID,omitempty"`
	InstanceType             string        `json:"instanceType,omitempty" sim:"ignored"`
	VMSize                   string        `json:"vmSize,omitempty" sim:"ignored"`
	AdditionalSecurityGroups []resourceRef `json:"additionalSecurityGroups,omitempty"`
}

type awsMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   instanceSpec `json:"spec"`
	Status struct {
		Ready          bool   `json:"ready,omitempty"`
		FailureReason  string `json:"failureReason,omitempty"`
		FailureMessage string `json:"failureMessage,omitempty"`
	} `json:"status,omitzero"`
}

type awsMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Template struct {
			Spec instanceSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type (
	azureMachine         awsMachine
	azureMachineTemplate awsMachineTemplate
)
