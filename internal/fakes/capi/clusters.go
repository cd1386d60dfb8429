package capi

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// parts holds a Cluster and the objects that belong to it. An object that does not exist is nil.
type parts struct {
	*cluster
	cloud                         *cloud
	hosted                        bool
	infrastructure, controlPlane  *kube.Object
	pool                          *machineDeployment
	controlPlaneMachines, workers []*machine
}

func partsOf(w *sim.World, c *cluster) parts {
	p := parts{cluster: c, cloud: aws, hosted: c.Spec.ControlPlaneRef.Kind == hostedControlPlane.Kind}
	if c.Spec.InfrastructureRef.Kind == azure.kind.Kind {
		p.cloud = azure
	}
	planeKind := standaloneControlPlane
	if p.hosted {
		planeKind = hostedControlPlane
	}
	p.infrastructure = find(w, p.cloud.kind, c.Namespace, c.Name)
	p.controlPlane = find(w, planeKind, c.Namespace, c.Spec.ControlPlaneRef.Name)
	p.pool = sim.Get[machineDeployment](w, c.Namespace, c.Name+"-md")
	for _, mach := range machinesOf(w, c) {
		if _, inPlane := mach.Labels[controlPlaneLabel]; inPlane {
			p.controlPlaneMachines = append(p.controlPlaneMachines, mach)
		} else {
			p.workers = append(p.workers, mach)
		}
	}
	return p
}

// machinesOf returns a cluster's Machines. c is the Cluster or its infrastructure object, which has the same name.
func machinesOf(w *sim.World, c metav1.Object) []*machine {
	return slices.DeleteFunc(sim.List[machine](w), func(m *machine) bool {
		return m.Namespace != c.GetNamespace() || m.Spec.ClusterName != c.GetName()
	})
}

func (m *manager) reconcileCluster(w *sim.World, c *cluster) {
	p := partsOf(w, c)
	for _, mach := range slices.Concat(p.controlPlaneMachines, p.workers) {
		m.reconcileMachine(w, p, mach)
	}
	switch {
	case !slices.Contains(c.Finalizers, finalizer):
		w.Refuse(c, ownClusters)
	case deleting(c):
		m.reportCluster(w, c, progress{
			infrastructure: c.Status.InfrastructureReady || c.Status.Initialization.InfrastructureProvisioned,
			controlPlane:   c.Status.ControlPlaneReady || c.Status.Initialization.ControlPlaneInitialized,
			deleting:       true,
		})
		stopCloudControllers(w, p)
		tearDown(w, p)
	case p.infrastructure != nil && p.controlPlane != nil && p.pool != nil:
		m.reportCluster(w, c, m.build(w, p))
	}
}

// build brings up the infrastructure, the control plane, the workers and then the cluster's own controllers. It returns which stages are done.
func (m *manager) build(w *sim.World, p parts) (done progress) {
	done.infrastructure = kube.Field[bool](p.infrastructure, "status", "ready")
	switch {
	case p.hosted:
		done.controlPlane = m.elapsed(w, p.controlPlane, "start", hostedStart)
	case done.infrastructure:
		labels := map[string]string{clusterLabel: p.Name, controlPlaneLabel: ""}
		done.controlPlane = m.scale(w, p, p.controlPlaneMachines, p.controlPlane.GetName(), labels, int(kube.Field[int64](p.controlPlane, "spec", "replicas")))
	}
	updateControlPlane(w, p, func(status *controlPlaneStatus) {
		reporter{m.version, p.controlPlane.GetGeneration(), w.Now()}.controlPlane(status, done.controlPlane && !w.HasFault(planeNotReady))
	})
	if !done.controlPlane {
		return done
	}
	openWorkloadCluster(w, p.cluster)
	if done.infrastructure {
		done.workers = w.HasFault(noWorkers) || m.scale(w, p, p.workers, p.pool.Name, p.pool.Spec.Template.Metadata.Labels, int(p.pool.Spec.Replicas))
	}
	if done.workers {
		m.runStorage(w, p)
		m.runBalancers(w, p)
	}
	return done
}

// scale creates the Machines that are missing, and reports whether all have booted.
func (m *manager) scale(w *sim.World, p parts, machines []*machine, prefix string, labels map[string]string, wanted int) bool {
	for i := range wanted {
		name := fmt.Sprintf("%s-%d", prefix, i)
		sim.Ensure(w, &machine{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name, Labels: maps.Clone(labels), Finalizers: []string{finalizer}},
			Spec:       m.machineSpec(p.Name, p.cloud.machineKind(), name),
		})
	}
	return len(machines) == wanted && !slices.ContainsFunc(machines, func(mach *machine) bool {
		return mach.Status.Phase != running && mach.Status.Phase != provisioned
	})
}

func (m *manager) reconcileMachine(w *sim.World, p parts, mach *machine) {
	phase, failure := running, ""
	switch {
	case deleting(mach):
		phase = phaseDeleting
		// A real provider needs the infrastructure cluster, such as the AWSCluster, to find the instance. If that object is gone, the deletion hangs.
		if m.elapsed(w, mach, "shutdown", machineShutdown) && p.infrastructure != nil {
			removeFinalizers(w, mach)
			return
		}
	case mach.Status.Phase == running:
		// A running Machine stays running.
	case !m.elapsed(w, mach, "boot", machineBoot):
		phase = provisioning
	case bootFailure(w, p) != "":
		phase, failure = failed, bootFailure(w, p)
	case w.HasFault(workerNotReady) && mach.Labels[deploymentLabel] != "":
		phase = provisioned
	}
	sim.UpdateStatus(w, mach, func(mach *machine) {
		reporter{m.version, mach.Generation, w.Now()}.machine(&mach.Status, phase, failure)
	})
}

func (m *manager) reportCluster(w *sim.World, c *cluster, done progress) {
	sim.UpdateStatus(w, c, func(c *cluster) {
		reporter{m.version, c.Generation, w.Now()}.cluster(&c.Status, done)
		if w.HasFault(silentCluster) {
			c.Status.Conditions = nil
		}
	})
}

// bootFailure returns the reason why the cluster's machines fail permanently, or "" if they can boot.
func bootFailure(w *sim.World, p parts) string {
	switch {
	case w.HasFault(machineFails):
		return "the instance was terminated as it booted"
	case p.hosted && !networkExists(w, p.infrastructure):
		return "its VPC, a subnet or a security group does not exist"
	}
	return ""
}

func updateControlPlane(w *sim.World, p parts, change func(*controlPlaneStatus)) {
	if p.hosted {
		sim.UpdateStatus(w, sim.Get[k0smotronControlPlane](w, p.Namespace, p.controlPlane.GetName()), func(plane *k0smotronControlPlane) { change(&plane.Status) })
		return
	}
	sim.UpdateStatus(w, sim.Get[k0sControlPlane](w, p.Namespace, p.controlPlane.GetName()), func(plane *k0sControlPlane) { change(&plane.Status) })
}

// tearDown deletes the workers, then the control plane, then the infrastructure. Each waits until the one before is gone.
func tearDown(w *sim.World, p parts) {
	if w.HasFault(unfinishedStays) && sim.Get[corev1.Secret](w, p.Namespace, kubeconfigName(p.cluster)) == nil {
		return
	}
	var workers, plane, infrastructure []metav1.Object
	if p.pool != nil {
		workers = append(workers, p.pool)
	}
	if template := find(w, p.cloud.templateKind(), p.Namespace, p.Name+"-md"); template != nil && len(p.workers) == 0 {
		w.Delete(template)
	}
	if p.controlPlane != nil && !w.HasFault(orphanControlPlane) {
		plane = append(plane, p.controlPlane)
	}
	if !w.HasFault(orphanMachines) {
		workers = appendMachines(workers, p.workers)
		plane = appendMachines(plane, p.controlPlaneMachines)
	}
	if p.infrastructure != nil {
		infrastructure = append(infrastructure, p.infrastructure)
	}
	order := [][]metav1.Object{workers, plane, infrastructure}
	if w.HasFault(infrastructureFirst) {
		slices.Reverse(order)
	}
	for _, toDelete := range order {
		for _, object := range toDelete {
			w.Delete(object)
		}
		if len(toDelete) > 0 {
			return
		}
	}
	closeWorkloadCluster(w, p.cluster)
	removeFinalizers(w, p.cluster)
}

func appendMachines(objects []metav1.Object, machines []*machine) []metav1.Object {
	for _, mach := range machines {
		objects = append(objects, mach)
	}
	return objects
}
