package yunikorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// ask is YuniKorn's term for a pod that waits for a node.
type ask struct {
	pod   *corev1.Pod
	queue string
	// placeholders are the bound placeholders of the pod's task group.
	placeholders []*corev1.Pod
}

// allocation is the result of an ask. If node is empty, the pod is within its queue's quota but fits on no node.
type allocation struct {
	pod      *corev1.Pod
	node     string
	replaces *corev1.Pod
}

// snapshot is the free capacity of each node, and the quota and usage of each queue.
type snapshot struct {
	nodes  []capacity.Node
	quotas map[string]quota
	used   map[string]capacity.Amounts
}

// allocate serves asks in order, and updates the snapshot as it goes.
// An ask that must wait for quota or for its placeholder gets no allocation.
func (s snapshot) allocate(asks []ask) (allocations []allocation) {
	replaced := map[*corev1.Pod]bool{}
	for _, a := range asks {
		alloc := allocation{pod: a.pod}
		placeholders := filter(a.placeholders, func(pod *corev1.Pod) bool { return !replaced[pod] })
		switch {
		case len(placeholders) > 0:
			// The pod takes over a placeholder's quota, so there is no quota check.
			alloc.replaces, alloc.node = s.pickPlaceholder(a.pod, placeholders)
			if alloc.node == "" {
				continue
			}
			replaced[alloc.replaces] = true
			s.chargeQueueAndNode(a.queue, alloc.replaces, alloc.replaces.Spec.NodeName, -1)
		case s.quotas[a.queue].allows(s.used[a.queue], capacity.Requests(a.pod)):
			alloc.node = s.place(a.pod)
		default:
			continue
		}
		if alloc.node != "" {
			s.chargeQueueAndNode(a.queue, a.pod, alloc.node, 1)
		}
		allocations = append(allocations, alloc)
	}
	return allocations
}

// pickPlaceholder returns the placeholder that a member replaces, and the member's node. It prefers the
// placeholder's own node. If no placeholder's node suits the member, it replaces the first and runs elsewhere.
func (s snapshot) pickPlaceholder(member *corev1.Pod, placeholders []*corev1.Pod) (placeholder *corev1.Pod, node string) {
	for _, placeholder := range placeholders {
		if n := s.nodeNamed(placeholder.Spec.NodeName); n != nil && capacity.Excludes(n.Node, member) == "" {
			return placeholder, n.Name
		}
	}
	return placeholders[0], s.place(member)
}

func (s snapshot) place(pod *corev1.Pod) string {
	if best, _ := capacity.Place(s.nodes, pod); best >= 0 {
		return s.nodes[best].Name
	}
	return ""
}

func (s snapshot) nodeNamed(name string) *capacity.Node {
	if i := slices.IndexFunc(s.nodes, func(n capacity.Node) bool { return n.Name == name }); i >= 0 {
		return &s.nodes[i]
	}
	return nil
}

func (s snapshot) chargeQueue(queue string, pod *corev1.Pod, times int64) {
	if s.used[queue] == nil {
		s.used[queue] = capacity.Amounts{}
	}
	s.used[queue].Add(capacity.Requests(pod), times)
}

func (s snapshot) chargeQueueAndNode(queue string, pod *corev1.Pod, node string, times int64) {
	s.chargeQueue(queue, pod, times)
	if n := s.nodeNamed(node); n != nil {
		n.Free.Add(capacity.Requests(pod), -times)
	}
}

// asks returns the pods that may be scheduled in the application's current stage.
func (a *application) asks() (asks []ask) {
	if a.stage == reserving {
		for _, placeholder := range filter(a.placeholders, isWaiting) {
			asks = append(asks, ask{pod: placeholder, queue: a.queue()})
		}
	}
	if a.stage == running {
		for _, member := range filter(a.members, isWaiting) {
			// A member is bound only after the placeholder that it replaces is gone.
			if placeholders := filter(inGroup(a.placeholders, groupOf(member)), isBound); !slices.ContainsFunc(placeholders, isTerminating) {
				asks = append(asks, ask{pod: member, queue: a.queue(), placeholders: placeholders})
			}
		}
	}
	return asks
}
