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

// Admissions keeps track of what the admitted pods take on each node. Its zero value is ready to use, from any goroutine.
type Admissions struct {
	mu     sync.Mutex
	claims map[types.UID]claim
	nodes  map[string]*usage
}

// claim is what one pod takes.
type claim struct {
	node     string
	requests capacity.Amounts
	ports    []hostPort
}

type usage struct {
	requests capacity.Amounts
	ports    []hostPort
}

// hostPort has an empty address if it listens on all.
type hostPort struct {
	address  string
	protocol corev1.Protocol
	port     int32
}

// Admit counts a pod on its node, or returns the *Rejection that a kubelet would give it. A pod that is admitted stays so.
// The scheduler makes the same checks, so this matters for a pod that names its node, and for a scheduler that is wrong.
func (a *Admissions) Admit(node *corev1.Node, pod *corev1.Pod) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, admitted := a.claims[pod.UID]; admitted {
		return nil
	}
	wanted := claimOf(pod)
	if reason, message := a.usageOf(node.Name).objection(node, pod, wanted); reason != "" {
		return &Rejection{reason, "Pod was rejected: " + message}
	}
	a.add(pod.UID, wanted)
	return nil
}

// Assume counts a pod that was on its node from the start, whether or not it fits.
func (a *Admissions) Assume(pod *corev1.Pod) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, admitted := a.claims[pod.UID]; !admitted {
		a.add(pod.UID, claimOf(pod))
	}
}

// Release frees what a pod took, if it took anything.
func (a *Admissions) Release(pod types.UID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	released, admitted := a.claims[pod]
	if !admitted {
		return
	}
	delete(a.claims, pod)
	used := a.nodes[released.node]
	used.requests.Add(released.requests, -1)
	used.ports = slices.DeleteFunc(used.ports, func(port hostPort) bool { return slices.Contains(released.ports, port) })
}

func (a *Admissions) add(pod types.UID, wanted claim) {
	used := a.usageOf(wanted.node)
	used.requests.Add(wanted.requests, 1)
	used.ports = append(used.ports, wanted.ports...)
	a.claims[pod] = wanted
}

func (a *Admissions) usageOf(node string) *usage {
	if a.nodes == nil {
		a.nodes, a.claims = map[string]*usage{}, map[types.UID]claim{}
	}
	if a.nodes[node] == nil {
		a.nodes[node] = &usage{requests: capacity.Amounts{}}
	}
	return a.nodes[node]
}

func claimOf(pod *corev1.Pod) claim {
	wanted := claim{node: pod.Spec.NodeName, requests: capacity.Requests(pod)}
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

// objection returns a kubelet's reason and message for a pod that cannot run on the node, and nothing for one that can.
func (u *usage) objection(node *corev1.Node, pod *corev1.Pod, wanted claim) (reason, message string) {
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
