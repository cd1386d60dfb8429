// Package capi holds the fakes of k0rdent's cluster manager with Cluster API, and of two clouds.
package capi

import (
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The versions of Cluster API.
const (
	V1beta1 = "v1beta1"
	V1beta2 = "v1beta2"
)

const managerAPI = "k0rdent.mirantis.com/v1beta1"

// The manager's kinds.
var (
	ClusterDeployment = kube.KindOf(managerAPI, "ClusterDeployment")
	ClusterTemplate   = kube.KindOf(managerAPI, "ClusterTemplate")
	Credential        = kube.KindOf(managerAPI, "Credential")
	Region            = kube.KindOf(managerAPI, "Region")
)

var (
	standaloneControlPlane = kube.KindOf("controlplane.cluster.x-k8s.io/v1beta1", "K0sControlPlane")
	hostedControlPlane     = kube.KindOf("controlplane.cluster.x-k8s.io/v1beta1", "K0smotronControlPlane")
)

// ClusterAPI returns one of Cluster API's own kinds in the given version.
func ClusterAPI(version, kind string) kube.Kind {
	return kube.KindOf("cluster.x-k8s.io/"+version, kind)
}

// These are the durations of the stages. A standalone cluster passes its probes after 18 minutes, which is about as long as on AWS.
const (
	providerInstall = 2 * time.Minute
	chartInstall    = 20 * time.Second
	regionInstall   = 4 * time.Minute
	networkCreation = 5 * time.Minute
	machineBoot     = 5 * time.Minute
	hostedStart     = 2 * time.Minute
	volumeCreation  = 40 * time.Second
	balancerStart   = 2 * time.Minute
	balancerRemoval = 30 * time.Second
	volumeRemoval   = 45 * time.Second
	machineShutdown = 90 * time.Second
	networkRemoval  = 3 * time.Minute
)

// The uses that the fake refuses, in addition to the fields that are tagged as refused.
const (
	otherCharts         = "a chart other than aws-standalone-cp, aws-hosted-cp and azure-standalone-cp"
	absentCloud         = "a template whose cloud is not in the scenario's needs"
	ownClusters         = "a Cluster that no ClusterDeployment made"
	laterChanges        = "a change to the spec of a ClusterDeployment or a ClusterTemplate"
	unreadyInputs       = "a ClusterDeployment whose template or credential is not ready, which the manager's webhook rejects"
	keptCredentials     = "spec.propagateCredentials: false"
	foreignIdentity     = "an AWS identity whose allowedNamespaces neither are empty nor list the credential's namespace"
	ownMachines         = "a Machine or MachineDeployment that a step creates or changes"
	regionWithoutAWS    = "a Region without the AWS provider"
	hostInUse           = "the deletion of a cluster that a Region still uses"
	hostedOutsideRegion = "a hosted control plane outside a Region"
	oddMachineCounts    = "a number of machines that is not a whole number from 1 to 20"
)

// Manager returns the model of the fake manager, which also fakes the given version of Cluster API.
func Manager(version string) *sim.Model {
	model := managerModel(version)
	model.WhenReal = map[string]*sim.Model{RealComponent: modelForRealClusterAPI()}
	return model
}

func managerModel(version string) *sim.Model {
	return &sim.Model{
		Name: "kcm", ComparedWith: "the source of kcm v1.11, not a running one",
		Kinds: []sim.CustomKind{
			{Kind: ClusterDeployment, Type: reflect.TypeFor[clusterDeployment]()},
			{Kind: ClusterTemplate, Type: reflect.TypeFor[clusterTemplate]()},
			{Kind: Credential, Type: reflect.TypeFor[credential]()},
			{Kind: Region, Type: reflect.TypeFor[region](), ClusterScoped: true},
			{Kind: ClusterAPI(version, "Cluster"), Type: reflect.TypeFor[cluster]()},
			{Kind: ClusterAPI(version, "MachineDeployment"), Type: reflect.TypeFor[machineDeployment]()},
			{Kind: ClusterAPI(version, "Machine"), Type: reflect.TypeFor[machine]()},
			{Kind: standaloneControlPlane, Type: reflect.TypeFor[k0sControlPlane](), Labels: controlPlaneContract},
			{Kind: hostedControlPlane, Type: reflect.TypeFor[k0smotronControlPlane](), Labels: controlPlaneContract},
		},
		RefusedUses: []string{
			otherCharts, absentCloud, ownClusters, ownMachines, laterChanges, hostInUse, hostedOutsideRegion, regionWithoutAWS, oddMachineCounts,
			unreadyInputs, keptCredentials, foreignIdentity,
		},
		Writes:   managerWrites(version),
		Webhooks: []sim.Webhook{inputCheck},
		Faults:   managerFaults,
		Start: func(*sim.World, map[string]any) (sim.Fake, error) {
			return (&manager{version: version, stages: stages{}}).pass, nil
		},
	}
}

type manager struct {
	stages
	version string
	// realClusterAPI is set if Cluster API's own controller runs.
	realClusterAPI bool
}

func (m *manager) pass(w *sim.World) {
	refuseUnmodelled(w)
	if !m.realClusterAPI {
		refuseOwnMachines(w)
	}
	m.installControllers(w)
	validateTemplates(w)
	m.installRegions(w)
	validateCredentials(w)
	for _, deployment := range sim.List[clusterDeployment](w) {
		m.reconcileDeployment(w, deployment)
	}
	for _, c := range sim.List[cluster](w) {
		if m.realClusterAPI {
			m.reconcileProviders(w, c)
		} else {
			m.reconcileCluster(w, c)
		}
	}
}

// stages holds the time at which each timed stage of an object began.
type stages map[stage]time.Time

type stage struct {
	uid  types.UID
	name string
}

// elapsed reports whether the named stage of an object has lasted for the given time. The first call for a stage starts it.
func (s stages) elapsed(w *sim.World, object metav1.Object, name string, length time.Duration) bool {
	key := stage{object.GetUID(), name}
	if s[key].IsZero() {
		s[key] = w.Now()
	}
	return w.Reached(s[key].Add(w.Shortened(length)))
}

// finalizer replaces the finalizers of all the controllers that this package fakes.
const finalizer = "seatrial.test/provisioner"

func deleting(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }

func removeFinalizers(w *sim.World, object metav1.Object) {
	w.UpdateObject(object, func(o *kube.Object) { o.SetFinalizers(nil) })
}

func find(w *sim.World, kind kube.Kind, namespace, name string) *kube.Object {
	for _, object := range w.Objects(kind) {
		if object.GetNamespace() == namespace && object.GetName() == name {
			return object
		}
	}
	return nil
}
