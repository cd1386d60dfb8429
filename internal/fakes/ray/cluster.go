package ray

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	headReady   = "HeadPodReady"
	provisioned = "RayClusterProvisioned"

	dashboardPort = 8265
)

// group is the head or a worker group, with the number of pods that it should have.
type group struct {
	name, nodeType string
	template       *corev1.PodTemplateSpec
	size           int
}

func (s *clusterSpec) groups() []group {
	groups := []group{{headGroup, "head", &s.Head.Template, 1}}
	for i, g := range s.Workers {
		groups = append(groups, group{g.Name, "worker", &s.Workers[i].Template, int(min(max(g.Replicas, g.MinReplicas), g.MaxReplicas) * g.NumOfHosts)})
	}
	return groups
}

func (s *clusterSpec) isSuspended() bool { return ptr.Deref(s.Suspend, false) }

func (s *clusterSpec) isValid() bool {
	return !slices.ContainsFunc(s.groups(), func(g group) bool { return len(g.template.Spec.Containers) == 0 }) &&
		!slices.ContainsFunc(s.Workers, func(g workerGroup) bool { return g.MinReplicas > g.MaxReplicas })
}

func reconcileClusters(w *sim.World) {
	pods := sim.ByController[corev1.Pod](w)
	for _, cluster := range sim.List[rayCluster](w) {
		switch {
		case cluster.DeletionTimestamp != nil:
		case !cluster.Spec.isValid():
			w.Refuse(cluster, invalidCluster)
		default:
			ensureHeadService(w, cluster)
			scale(w, cluster, pods[cluster.UID])
			sim.UpdateStatus(w, cluster, func(c *rayCluster) { c.report(pods[cluster.UID], metav1.NewTime(w.Now())) })
		}
	}
}

func headService(cluster string) string { return cluster + "-head-svc" }

func ensureHeadService(w *sim.World, cluster *rayCluster) {
	if sim.Get[corev1.Service](w, cluster.Namespace, headService(cluster.Name)) != nil {
		return
	}
	head := map[string]string{clusterLabel: cluster.Name, nodeTypeLabel: "head"}
	_, _ = sim.Create(w, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: headService(cluster.Name), Namespace: cluster.Namespace, Labels: head, OwnerReferences: w.ControlledBy(cluster)},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: head, Ports: []corev1.ServicePort{{Name: "dashboard", Port: dashboardPort}}},
	})
}

func scale(w *sim.World, cluster *rayCluster, pods []*corev1.Pod) {
	missing, surplus := plan(&cluster.Spec, pods)
	for _, pod := range surplus {
		w.Delete(pod)
	}
	if w.Has(keepWorkerLost) && cluster.Status.State == ready {
		return
	}
	for _, g := range missing {
		pod := w.PodFrom(g.template, cluster)
		kube.AddLabels(pod, map[string]string{clusterLabel: cluster.Name, nodeTypeLabel: g.nodeType, groupLabel: g.name})
		if _, err := sim.Create(w, pod); err != nil {
			return
		}
	}
}

// plan returns the group of each pod to create, and the pods to delete. A pod is replaced only once it is gone.
func plan(spec *clusterSpec, pods []*corev1.Pod) (missing []group, surplus []*corev1.Pod) {
	if spec.isSuspended() {
		return nil, pods
	}
	for _, g := range spec.groups() {
		lacking := g.size
		for _, pod := range pods {
			if pod.Labels[groupLabel] != g.name || pod.Labels[nodeTypeLabel] != g.nodeType {
				continue
			}
			lacking--
			if lacking < 0 || capacity.Finished(pod) {
				surplus = append(surplus, pod)
			}
		}
		missing = append(missing, slices.Repeat([]group{g}, max(lacking, 0))...)
	}
	return missing, surplus
}

// report fills in the status. As in KubeRay, a cluster stays ready and provisioned when it loses a pod.
func (c *rayCluster) report(pods []*corev1.Pod, now metav1.Time) {
	status := &c.Status
	status.DesiredWorkerReplicas, status.AvailableWorkerReplicas, status.ReadyWorkerReplicas = 0, 0, 0
	for _, g := range c.Spec.groups()[1:] {
		status.DesiredWorkerReplicas += int32(g.size)
	}
	headIsReady := false
	for _, pod := range pods {
		if pod.Labels[nodeTypeLabel] == "head" {
			headIsReady = sim.PodReady(pod)
		} else if pod.Status.Phase == corev1.PodRunning {
			status.AvailableWorkerReplicas++
			if sim.PodReady(pod) {
				status.ReadyWorkerReplicas++
			}
		}
	}
	switch {
	case c.Spec.isSuspended() && len(pods) == 0:
		status.State = suspended
	case headIsReady && status.ReadyWorkerReplicas == status.DesiredWorkerReplicas && len(pods) == int(status.DesiredWorkerReplicas)+1:
		status.State = ready
	}
	set := func(name string, value bool) {
		conditionStatus := metav1.ConditionFalse
		if value {
			conditionStatus = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: name, Status: conditionStatus, Reason: name, LastTransitionTime: now})
	}
	set(headReady, headIsReady)
	set(provisioned, status.State == ready)
	set("RayClusterSuspended", c.Spec.isSuspended() && len(pods) == 0)
}

func (c *rayCluster) headIsReady() bool {
	return c != nil && meta.IsStatusConditionTrue(c.Status.Conditions, headReady)
}
