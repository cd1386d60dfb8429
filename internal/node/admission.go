package node

import (
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// Admissions tracks the resources that admitted pods use on each node. Its zero value is ready to use, and it is safe for concurrent use.
type Admissions struct {
	mu           sync.Mutex
	reservations map[types.UID]reservation
	nodes        map[string]*usage
}

// reservation is what one pod uses on its node.
type reservation struct {
	node string
	usage
}

// usage is the resources and host ports of one pod, or of all pods on a node.
type usage struct {
	requests capacity.Amounts
	ports    []hostPort
}

// hostPort is a port on the node. An empty address means all addresses.
type hostPort struct {
	address  string
	protocol corev1.Protocol
	port     int32
}

// Admit reserves a pod's resources on its node, or returns the *Rejection that a kubelet would give. An admitted pod stays admitted.
// The scheduler makes the same checks, so they fail only for a pod that sets nodeName itself, or after a scheduler's mistake.
func (a *Admissions) Admit(node *corev1.Node, pod *corev1.Pod) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, admitted := a.reservations[pod.UID]; admitted {
		return nil
	}
	wanted := reservationOf(pod)
	if reason, message := a.usageOf(node.Name).whyRejected(node, pod, wanted); reason != "" {
		return &Rejection{reason, "Pod was rejected: " + message}
	}
	a.add(pod.UID, wanted)
	return nil
}

// Assume reserves the resources of a pod that was on its node from the start, whether or not it fits.
func (a *Admissions) Assume(pod *corev1.Pod) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, admitted := a.reservations[pod.UID]; !admitted {
		a.add(pod.UID, reservationOf(pod))
	}
}

// Release frees a pod's reservation, if it has one.
func (a *Admissions) Release(pod types.UID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	released, admitted := a.reservations[pod]
	if !admitted {
		return
	}
	delete(a.reservations, pod)
	used := a.nodes[released.node]
	used.requests.Add(released.requests, -1)
	used.ports = slices.DeleteFunc(used.ports, func(port hostPort) bool { return slices.Contains(released.ports, port) })
}

func (a *Admissions) add(pod types.UID, wanted reservation) {
	used := a.usageOf(wanted.node)
	used.requests.Add(wanted.requests, 1)
	used.ports = append(used.ports, wanted.ports...)
	a.reservations[pod] = wanted
}

func (a *Admissions) usageOf(node string) *usage {
	if a.nodes == nil {
		a.nodes, a.reservations = map[string]*usage{}, map[types.UID]reservation{}
	}
	if a.nodes[node] == nil {
		a.nodes[node] = &usage{requests: capacity.Amounts{}}
	}
	return a.nodes[node]
}

func reservationOf(pod *corev1.Pod) reservation {
	wanted := reservation{pod.Spec.NodeName, usage{requests: capacity.Requests(pod)}}
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return !IsSidecar(&c) })
	for _, c := range slices.Concat(sidecars, pod.Spec.Containers) {
		for _, port := range c.Ports {
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort > 0 {
				wanted.ports = append(wanted.ports, hostPort{port.HostIP, port.Protocol, port.HostPort})
			}
		}
	}
	return wanted
}

// whyRejected returns a kubelet's reason and message for a pod that cannot run on the node, and empty strings for one that can.
func (u *usage) whyRejected(node *corev1.Node, pod *corev1.Pod, wanted reservation) (reason, message string) {
	if system := node.Labels[corev1.LabelOSStable]; pod.Spec.OS != nil && system != "" && string(pod.Spec.OS.Name) != system {
		return "PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"
	}
	size, free := capacity.Of(node.Status.Allocatable), capacity.Of(node.Status.Allocatable)
	free.Add(u.requests, -1)
	if name := free.Lacks(wanted.requests); name != "" {
		return "OutOf" + string(name), fmt.Sprintf("Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", name, wanted.requests[name], u.requests[name], size[name])
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		return "NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"
	}
	for _, port := range wanted.ports {
		if slices.ContainsFunc(u.ports, port.conflictsWith) {
			return "NodePorts", "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports"
		}
	}
	evicting := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectNoExecute })
	if !capacity.Tolerates(pod.Spec.Tolerations, evicting) {
		return "TaintToleration", "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate"
	}
	return "", ""
}

func (p hostPort) conflictsWith(other hostPort) bool {
	return p.port == other.port && p.protocol == other.protocol && (p.address == other.address || p.address == "" || other.address == "")
}
