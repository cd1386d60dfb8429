package capi

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi/inner"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// This file is used when the real Cluster API controller runs. Only kcm and the providers are then fakes, and they follow Cluster API's provider contract.

// RealComponent is the component that runs Cluster API's own controller.
const RealComponent = "cluster-api"

// The AWS and Azure providers follow the older contract, in which status.ready says that an object is provisioned.
func infrastructureContract(kind kube.Kind) map[string]string {
	return map[string]string{"cluster.x-k8s.io/v1beta1": kind.Version}
}

var controlPlaneContract = map[string]string{"cluster.x-k8s.io/v1beta2": standaloneControlPlane.Version}

// endpoint is a placeholder for spec.controlPlaneEndpoint. Cluster API reaches a workload cluster through its kubeconfig, and never uses this address.
var endpoint = map[string]any{"host": "api.invalid", "port": int64(6443)}

// modelForRealClusterAPI returns the model of the fake kcm and control plane provider, for use with the real Cluster API controller.
func modelForRealClusterAPI() *sim.Model {
	model := managerModel(V1beta2)
	for i, kind := range model.Kinds {
		model.Kinds[i].InstalledByOthers = kind.Kind.Group == ClusterAPI(V1beta2, "").Group
	}
	model.Writes = slices.DeleteFunc(model.Writes, func(w sim.Writes) bool { return w.Kind.Group == ClusterAPI(V1beta2, "").Group })
	model.Start = func(w *sim.World, _ map[string]any) (sim.Fake, error) {
		for _, fault := range clusterAPIFaults {
			if w.HasFault(fault) {
				return nil, fmt.Errorf("the fault kcm/%s needs the fake Cluster API, but this run uses the real one", fault.Name)
			}
		}
		return (&manager{version: V1beta2, stages: stages{}, realClusterAPI: true}).pass, nil
	}
	return model
}

// reconcileProviders does the providers' work for one Cluster. The real Cluster API sets its conditions, creates its workers, and decides the order of deletion.
func (m *manager) reconcileProviders(w *sim.World, c *cluster) {
	if !slices.Contains(c.Finalizers, finalizer) {
		// The fake manager did not create this Cluster.
		return
	}
	p := partsOf(w, c)
	for _, mach := range slices.Concat(p.controlPlaneMachines, p.workers) {
		m.reconcileProviderMachine(w, p, mach)
	}
	if p.controlPlane != nil && isOwned(p.controlPlane, "Cluster") {
		m.reconcileProviderControlPlane(w, p)
	}
	switch {
	case deleting(c) && len(c.Finalizers) == 1:
		closeWorkloadCluster(w, c)
		w.SetFinalizer(c, finalizer, false)
	case deleting(c):
		stopCloudControllers(w, p)
	case slices.ContainsFunc(p.workers, func(mach *machine) bool { return mach.Status.Phase == running }):
		m.runStorage(w, p)
		m.runBalancers(w, p)
	}
}

// isOwned reports whether Cluster API has claimed a provider's object. Until then the provider must leave it alone.
func isOwned(object metav1.Object, by string) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == by })
}

func (m *manager) reconcileProviderControlPlane(w *sim.World, p parts) {
	if deleting(p.controlPlane) {
		for _, mach := range p.controlPlaneMachines {
			w.Delete(mach)
		}
		if len(p.controlPlaneMachines) == 0 {
			w.SetFinalizer(p.controlPlane, finalizer, false)
		}
		return
	}
	w.SetFinalizer(p.controlPlane, finalizer, true)
	wanted, booted, ready := int(kube.Field[int64](p.controlPlane, "spec", "replicas")), 0, 0
	for _, mach := range p.controlPlaneMachines {
		if mach.Spec.ProviderID != "" {
			booted++
		}
		if meta.IsStatusConditionTrue(mach.Status.Conditions, "Ready") {
			ready++
		}
	}
	initialized, available := booted > 0, ready == wanted
	switch {
	case p.hosted:
		w.UpdateObject(p.controlPlane, func(o *kube.Object) { kube.Field[map[string]any](o, "spec")["controlPlaneEndpoint"] = endpoint })
		initialized = m.elapsed(w, p.controlPlane, "start", hostedStart)
		available = initialized
	case p.Status.Initialization.InfrastructureProvisioned && !deleting(p):
		for i := range wanted {
			m.createControlPlaneMachine(w, p, fmt.Sprintf("%s-%d", p.controlPlane.GetName(), i))
		}
	}
	if initialized && !deleting(p) {
		openWorkloadCluster(w, p.cluster)
	}
	updateControlPlane(w, p, func(status *controlPlaneStatus) {
		status.Initialization.ControlPlaneInitialized = status.Initialization.ControlPlaneInitialized || initialized
		status.ExternalManagedControlPlane = p.hosted
		reporter{V1beta2, p.controlPlane.GetGeneration(), w.Now()}.controlPlane(status, available && !w.HasFault(planeNotReady))
	})
}

// createControlPlaneMachine makes the provider's machine first, as a control-plane provider does, and then the Machine that refers to it.
func (m *manager) createControlPlaneMachine(w *sim.World, p parts, name string) {
	if find(w, p.cloud.machineKind(), p.Namespace, name) == nil {
		instance := newClusterObject(p.cloud.machineKind(), p.Namespace, name, p.Name)
		instance.Object["spec"] = map[string]any{}
		if template := find(w, p.cloud.templateKind(), p.Namespace, p.Name+"-md"); template != nil {
			instance.Object["spec"] = kube.Field[map[string]any](template, "spec", "template", "spec")
		}
		_, _ = w.CreateObject(instance)
	}
	labels := map[string]string{clusterLabel: p.Name, controlPlaneLabel: ""}
	sim.Ensure(w, &machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name, Labels: labels, OwnerReferences: w.ControlledBy(p.controlPlane)},
		Spec:       m.machineSpec(p.Name, p.cloud.machineKind(), name),
	})
}

// reconcileProviderMachine boots and shuts down the instance behind a Machine.
func (m *manager) reconcileProviderMachine(w *sim.World, p parts, mach *machine) {
	instance := find(w, p.cloud.machineKind(), p.Namespace, mach.Spec.InfrastructureRef.Name)
	setStatus := func(status map[string]any) {
		w.UpdateObject(instance, func(o *kube.Object) { o.Object["status"] = status }, "status")
	}
	switch {
	case instance == nil || !isOwned(instance, "Machine"):
	case deleting(instance):
		// A real provider needs the infrastructure cluster, such as the AWSCluster, to find the instance. If that object is gone, the deletion hangs.
		if m.elapsed(w, instance, "shutdown", machineShutdown) && p.infrastructure != nil {
			if node := sim.Get[corev1.Node](w, "", nodeName(p.cluster, instance)); node != nil {
				w.Delete(node)
			}
			w.SetFinalizer(instance, finalizer, false)
		}
	case !slices.Contains(instance.GetFinalizers(), finalizer):
		w.SetFinalizer(instance, finalizer, true)
	case kube.Field[bool](instance, "status", "ready"):
		if !w.HasFault(workerNotReady) || mach.Labels[deploymentLabel] == "" {
			joinNode(w, p.cluster, instance)
		}
	case !p.Status.Initialization.InfrastructureProvisioned || !m.elapsed(w, instance, "boot", machineBoot):
	case bootFailure(w, p) != "":
		setStatus(map[string]any{"ready": false, "failureReason": "CreateError", "failureMessage": bootFailure(w, p)})
	default:
		providerID := p.cloud.name + ":///" + shortID(instance)
		if w.UpdateObject(instance, func(o *kube.Object) { kube.Field[map[string]any](o, "spec")["providerID"] = providerID }) {
			setStatus(map[string]any{"ready": true})
		}
	}
}

func nodeName(c *cluster, instance metav1.Object) string { return innerPrefix(c) + shortID(instance) }

// joinNode creates the workload cluster's Node for an instance. That cluster is simulated inside the management cluster, so the Node is stored there.
// It has no capacity, so no pod is scheduled on it.
func joinNode(w *sim.World, c *cluster, instance *kube.Object) {
	none := resource.MustParse("0")
	node := sim.NewNode(nodeName(c, instance), profile.NodeGroup{
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: none, corev1.ResourceMemory: none, corev1.ResourcePods: none},
		Labels:      inner.NodeLabels(innerPrefix(c)), Cordoned: true,
	})
	node.Spec.ProviderID = kube.Field[string](instance, "spec", "providerID")
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: pressure, Status: corev1.ConditionFalse})
	}
	sim.Ensure(w, node)
}
