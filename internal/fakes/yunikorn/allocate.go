package yunikorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// ask is a pod that wants a node.
type ask struct {
	pod   *corev1.Pod
	queue string
	// held are the bound placeholders of a member's group.
	held []*corev1.Pod
}

// grant is the answer to an ask. One without a node says that the pod is within its quota and fits nowhere.
type grant struct {
	pod      *corev1.Pod
	node     string
	replaces *corev1.Pod
}

// ledger is what is free on each node, and what each queue has and may have.
type ledger struct {
	rooms  []capacity.Node
	quotas map[string]quota
	used   map[string]capacity.Amounts
}

// allocate answers asks in order, and books what it grants. An ask that must wait for its queue or its placeholder gets no answer.
func (l ledger) allocate(asks []ask) (grants []grant) {
	replaced := map[*corev1.Pod]bool{}
	for _, a := range asks {
		g := grant{pod: a.pod}
		if held := filter(a.held, func(pod *corev1.Pod) bool { return !replaced[pod] }); len(held) > 0 {
			if g.replaces, g.node = l.swap(a.pod, held); g.node == "" {
				continue
			}
			replaced[g.replaces] = true
			l.book(a.queue, g.replaces, g.replaces.Spec.NodeName, -1)
		} else if l.quotas[a.queue].allows(l.used[a.queue], capacity.Requests(a.pod)) {
			g.node = l.place(a.pod)
		} else {
			continue
		}
		if g.node != "" {
			l.book(a.queue, a.pod, g.node, 1)
		}
		grants = append(grants, g)
	}
	return grants
}

// swap prefers a placeholder's own node. A member that may go to none of them still uses one up.
func (l ledger) swap(member *corev1.Pod, held []*corev1.Pod) (placeholder *corev1.Pod, node string) {
	for _, placeholder := range held {
		if room := l.room(placeholder.Spec.NodeName); room != nil && capacity.Excludes(room.Node, member) == "" {
			return placeholder, room.Name
		}
	}
	return held[0], l.place(member)
}

func (l ledger) place(pod *corev1.Pod) string {
	if best, _ := capacity.Place(l.rooms, pod); best >= 0 {
		return l.rooms[best].Name
	}
	return ""
}

func (l ledger) room(node string) *capacity.Node {
	if i := slices.IndexFunc(l.rooms, func(r capacity.Node) bool { return r.Name == node }); i >= 0 {
		return &l.rooms[i]
	}
	return nil
}

func (l ledger) charge(queue string, pod *corev1.Pod, times int64) {
	if l.used[queue] == nil {
		l.used[queue] = capacity.Amounts{}
	}
	l.used[queue].Add(capacity.Requests(pod), times)
}

func (l ledger) book(queue string, pod *corev1.Pod, node string, times int64) {
	l.charge(queue, pod, times)
	if room := l.room(node); room != nil {
		room.Free.Add(capacity.Requests(pod), -times)
	}
}

// asks returns the pods that the application's stage lets through.
func (a *application) asks() (asks []ask) {
	if a.stage == reserving {
		for _, placeholder := range filter(a.placeholders, isWaiting) {
			asks = append(asks, ask{pod: placeholder, queue: a.queue()})
		}
	}
	if a.stage == running {
		for _, member := range filter(a.members, isWaiting) {
			// A member is bound only after the placeholder that it replaces is gone.
			if held := filter(inGroup(a.placeholders, groupOf(member)), isBound); !slices.ContainsFunc(held, isLeaving) {
				asks = append(asks, ask{pod: member, queue: a.queue(), held: held})
			}
		}
	}
	return asks
}
