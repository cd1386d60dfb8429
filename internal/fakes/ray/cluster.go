package ray

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The conditions of a RayCluster, and their reasons.
const (
	headReady           = "HeadPodReady"
	provisioned         = "RayClusterProvisioned"
	suspendedCondition  = "RayClusterSuspended"
	suspendingCondition = "RayClusterSuspending"

	headRunning  = "HeadPodRunningAndReady"
	headNotFound = "HeadPodNotFound"
	allPodsReady = "AllPodRunningAndReadyFirstTime"
	provisioning = "RayClusterPodsProvisioning"
)

const dashboardPort = 8265

// group is the head or a worker group, with the number of pods that it should have.
type group struct {
	name, nodeType string
	template       *corev1.PodTemplateSpec
	labels         map[string]string
	size           int
}

func (s *clusterSpec) groups() []group {
	groups := []group{{headGroup, "head", &s.Head.Template, s.Head.Labels, 1}}
	for _, g := range s.Workers {
		groups = append(groups, group{g.Name, "worker", &g.Template, g.Labels, int(min(max(g.Replicas, g.MinReplicas), g.MaxReplicas) * g.NumOfHosts)})
	}
	return groups
}

func (s *clusterSpec) isSuspended() bool { return ptr.Deref(s.Suspend, false) }

func reconcileClusters(w *sim.World) {
	pods := sim.ByController[corev1.Pod](w)
	for _, cluster := range sim.List[rayCluster](w) {
		switch {
		case cluster.DeletionTimestamp != nil:
		case !cluster.Spec.isValid(), !isValidName(cluster.Name, maxClusterName):
			w.Refuse(cluster, invalidCluster)
		case cluster.Spec.unmodelled() != "":
			w.Refuse(cluster, cluster.Spec.unmodelled())
		default:
			ensureHeadService(w, cluster)
			scale(w, cluster, pods[cluster.UID])
			sim.UpdateStatus(w, cluster, func(c *rayCluster) { c.report(pods[cluster.UID], metav1.NewTime(w.Now())) })
		}
	}
}

func headService(cluster string) string { return cluster + "-head-svc" }

func ensureHeadService(w *sim.World, cluster *rayCluster) {
	head := identityLabels(cluster.Name, "head")
	sim.Ensure(w, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: headService(cluster.Name), Namespace: cluster.Namespace, Labels: head, OwnerReferences: w.ControlledBy(cluster)},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: head, Ports: []corev1.ServicePort{{Name: "dashboard", Port: dashboardPort}}},
	})
}

func scale(w *sim.World, cluster *rayCluster, pods []*corev1.Pod) {
	missing, surplus := plan(&cluster.Spec, pods)
	for _, pod := range surplus {
		w.Delete(pod)
	}
	if w.HasFault(keepWorkerLost) && cluster.Status.State == ready {
		return
	}
	for _, g := range missing {
		_, err := sim.Create(w, newPod(w, cluster, g))
		if apierrors.IsInvalid(err) {
			w.Refuse(cluster, invalidPods)
		}
		if err != nil {
			return
		}
	}
}

func newPod(w *sim.World, cluster *rayCluster, g group) *corev1.Pod {
	pod := w.PodFrom(g.template, cluster)
	kube.AddLabels(pod, g.labels)
	kube.AddLabels(pod, identityLabels(cluster.Name, g.nodeType))
	kube.AddLabels(pod, map[string]string{groupLabel: g.name, "ray.io/is-ray-node": "yes"})
	// The operator runs Ray after the container's own command, so the container never ends.
	pod.Spec.Containers[0].Command = []string{"ray", "start", "--block"}
	pod.Spec.Containers[0].Args = nil
	return pod
}

func identityLabels(cluster, nodeType string) map[string]string {
	return map[string]string{
		clusterLabel: cluster, nodeTypeLabel: nodeType, "ray.io/identifier": cluster + "-" + nodeType,
		"app.kubernetes.io/name": "kuberay", "app.kubernetes.io/created-by": "kuberay-operator",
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
	headIsReady, headReason := false, headNotFound
	for _, pod := range pods {
		if pod.Labels[nodeTypeLabel] == "head" {
			headIsReady, headReason = sim.PodReady(pod), "Unknown"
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
	set := func(name string, value bool, reason string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: name, Status: sim.ConditionStatus(value), Reason: reason, LastTransitionTime: now})
	}
	if headIsReady {
		headReason = headRunning
	}
	set(headReady, headIsReady, headReason)
	if status.State == ready {
		set(provisioned, true, allPodsReady)
	} else {
		set(provisioned, false, provisioning)
	}
	set(suspendedCondition, c.Spec.isSuspended() && len(pods) == 0, suspendedCondition)
	set(suspendingCondition, c.Spec.isSuspended() && len(pods) > 0, suspendingCondition)
}

func (c *rayCluster) headIsReady() bool {
	return c != nil && meta.IsStatusConditionTrue(c.Status.Conditions, headReady)
}
