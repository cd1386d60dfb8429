package volcano

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Root is the queue above all others, and Default is the one for work that names none. Volcano creates both.
const (
	Root    = "root"
	Default = "default"
)

// Spec is the part of a Queue that decides what it gets.
type Spec struct {
	Capability corev1.ResourceList `json:"capability"`
	Deserved   corev1.ResourceList `json:"deserved"`
	Guarantee  struct {
		Resource corev1.ResourceList `json:"resource"`
	} `json:"guarantee"`
	Weight      int64  `json:"weight"`
	Reclaimable *bool  `json:"reclaimable"`
	Parent      string `json:"parent"`
}

// Queue is one queue of a tree.
type Queue struct {
	Name                            string
	Capability, Deserved, Guarantee capacity.Amounts
	Weight                          int64
	IsReclaimable                   bool
	// Parent is nil for a child of Root.
	Parent   *Queue
	Children []*Queue

	parentName string
}

// NewQueue fills in the defaults of Volcano's webhook.
func NewQueue(name string, spec Spec) *Queue {
	return &Queue{
		Name: name, Capability: capacity.Of(spec.Capability), Deserved: capacity.Of(spec.Deserved), Guarantee: capacity.Of(spec.Guarantee.Resource),
		Weight: max(spec.Weight, 1), IsReclaimable: spec.Reclaimable == nil || *spec.Reclaimable, parentName: spec.Parent,
	}
}

// Link sets the parents and children. It leaves out a link that would close a cycle, which Volcano refuses.
func Link(queues []*Queue) {
	for _, q := range queues {
		if parent := lists.Find(queues, func(other *Queue) bool { return other.Name == q.parentName }); parent != nil && !slices.Contains(parent.Lineage(), q) {
			q.Parent, parent.Children = parent, append(parent.Children, q)
		}
	}
}

// Lineage returns a queue and then its ancestors, without Root.
func (q *Queue) Lineage() (lineage []*Queue) {
	for ; q != nil; q = q.Parent {
		lineage = append(lineage, q)
	}
	return lineage
}

// Rules computes what the queues get under a configuration.
type Rules struct {
	Config Config
	// Queues has all but Root.
	Queues []*Queue
	// Total is what all nodes have. Volcano counts those that a pod cannot use too.
	Total capacity.Amounts
}

// Limit returns the most that a queue gets while the others are idle. The others' guarantees stay free.
func (r Rules) Limit(q *Queue, name corev1.ResourceName) int64 {
	if r.Config.QuotaPlugin() == nil {
		return r.Total[name]
	}
	above, peers := r.Total[name], r.Queues
	if r.Config.IsHierarchical() {
		peers = lists.Filter(r.Queues, func(other *Queue) bool { return other.Parent == q.Parent })
		if q.Parent != nil {
			above = r.Limit(q.Parent, name)
		}
	}
	limit := max(above-lists.Sum(peers, func(peer *Queue) int64 { return peer.Guarantee[name] }), 0) + q.Guarantee[name]
	// Volcano takes a capability of no CPU or no memory as no limit.
	if capability, isSet := q.Capability[name]; isSet && (capability > 0 || !capacity.IsBasic(name)) {
		limit = min(limit, capability)
	}
	return min(limit, r.Total[name])
}

// Shares returns what each of some queues is entitled to while all of them want everything.
func (r Rules) Shares(wanting []*Queue, name corev1.ResourceName) map[*Queue]int64 {
	shares := map[*Queue]int64{}
	switch plugin := r.Config.QuotaPlugin(); {
	case plugin.Is(Capacity):
		for _, q := range wanting {
			shares[q] = max(q.Deserved[name], q.Guarantee[name])
		}
	case plugin.Is(Proportion):
		for q, share := range r.byWeight(wanting, name) {
			// Add a little, so that a floating-point error does not round a whole share down.
			shares[q] = int64(share + 1e-3)
		}
	}
	return shares
}

// byWeight divides a resource by weight. What a queue cannot take goes to the others in the next round.
func (r Rules) byWeight(wanting []*Queue, name corev1.ResourceName) map[*Queue]float64 {
	shares, remaining := map[*Queue]float64{}, float64(r.Total[name])
	for open := wanting; len(open) > 0 && remaining > 1e-3; {
		perWeight := remaining / float64(lists.Sum(open, func(q *Queue) int64 { return q.Weight }))
		var next []*Queue
		for _, q := range open {
			limit, old := float64(r.Limit(q, name)), shares[q]
			shares[q] = max(min(old+perWeight*float64(q.Weight), limit), float64(q.Guarantee[name]))
			if remaining -= shares[q] - old; shares[q] < limit {
				next = append(next, q)
			}
		}
		open = next
	}
	return shares
}
