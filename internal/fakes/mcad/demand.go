package mcad

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// counted lists the only resources that MCAD counts.
var counted = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, "nvidia.com/gpu"}

// amounts has one number for each counted resource.
type amounts [len(counted)]int64

func amountsOf(all capacity.Amounts) (a amounts) {
	for i, name := range counted {
		a[i] = all[name]
	}
	return a
}

func (a amounts) plus(other amounts, times int64) amounts {
	for i := range a {
		a[i] += other[i] * times
	}
	return a
}

func (a amounts) atLeastZero() amounts {
	for i := range a {
		a[i] = max(a[i], 0)
	}
	return a
}

func (a amounts) within(limit amounts) bool { return a.plus(limit, -1).atLeastZero() == amounts{} }

// requested returns the requests, or the limit for a resource whose request is zero or missing.
func requested(requests, limits corev1.ResourceList) amounts {
	a, fallback := amountsOf(capacity.Of(requests)), amountsOf(capacity.Of(limits))
	for i := range a {
		a[i] = cmp.Or(a[i], fallback[i])
	}
	return a
}

func podDemand(containers []corev1.Container) (total amounts) {
	for _, container := range containers {
		total = total.plus(requested(container.Resources.Requests, container.Resources.Limits), 1)
	}
	return total
}

// podLayout has the fields of an item in which MCAD looks for pods. MCAD reads neither parallelism nor init containers.
type podLayout struct {
	Spec struct {
		Replicas   *int64                 `json:"replicas"`
		Containers []corev1.Container     `json:"containers"`
		Template   corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

func (i item) demand() (total amounts) {
	for _, pods := range i.PodResources {
		total = total.plus(requested(pods.Requests, pods.Limits), pods.Replicas)
	}
	if len(i.PodResources) > 0 {
		return total
	}
	layout, err := kube.Typed[podLayout](i.template())
	if err != nil {
		return total
	}
	replicas := ptr.Deref(layout.Spec.Replicas, 1)
	return total.plus(podDemand(layout.Spec.Containers), replicas).plus(podDemand(layout.Spec.Template.Spec.Containers), replicas)
}

func (aw *appWrapper) demand() (total amounts) {
	for _, i := range aw.Spec.Resources.GenericItems {
		total = total.plus(i.demand(), 1)
	}
	return total
}

func (aw *appWrapper) owns(pod *corev1.Pod) bool {
	return pod.Namespace == aw.Namespace && pod.Labels[wrapperLabel] == aw.Name
}

// freeCapacity returns the cluster's free capacity as one total, regardless of what fits on a single node.
// An admitted AppWrapper takes its whole demand even before its pods exist. A preemptible one takes nothing.
func freeCapacity(nodes []*corev1.Node, pods []*corev1.Pod, wrappers []*appWrapper, preemptible func(*appWrapper) bool) (free amounts) {
	free = amountsOf(capacity.TotalFree(capacity.Nodes(nodes, pods)))
	usable := map[string]bool{}
	for _, n := range nodes {
		usable[n.Name] = !n.Spec.Unschedulable
	}
	for _, aw := range wrappers {
		if !aw.Status.CanRun {
			continue
		}
		// bound is what the AppWrapper's pods have already taken out of free. started is the sum of the requests of its running and succeeded pods.
		var bound, started amounts
		for _, pod := range pods {
			if !aw.owns(pod) {
				continue
			}
			requests := amountsOf(capacity.Requests(pod))
			if usable[pod.Spec.NodeName] && !capacity.Finished(pod) {
				bound = bound.plus(requests, 1)
			}
			if pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodSucceeded {
				started = started.plus(requests, 1)
			}
		}
		if preemptible(aw) {
			free = free.plus(bound, 1)
		} else {
			free = free.plus(aw.demand().plus(started, -1).atLeastZero(), -1)
		}
	}
	return free.atLeastZero()
}
