package checker

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// nodeGroupLabel puts a node into a group, to which the plugin nodegroup can tie a queue.
const nodeGroupLabel = "volcano.sh/nodegroup-name"

// inventNodes returns nodes that hold exactly what the queues deserve, or the largest capability if that is more. On larger ones nobody would need to reclaim.
func (m *measurement) inventNodes() []profile.NodeGroup {
	const devicesPerNode, usualCount, maxCount = 8, 2, 16
	total, count := capacity.Amounts{}, int64(usualCount)
	for name := range capacity.Only(m.named(), capacity.IsRequestable) {
		total[name] = neededBy(lists.Filter(m.rules.Queues, func(q *volcano.Queue) bool { return q.Parent == nil }), name)
		// Nobody can borrow a guarantee, so a queue that borrows or is promised nothing needs room beyond them.
		guaranteed := lists.Sum(m.rules.Queues, func(q *volcano.Queue) int64 { return q.Guarantee[name] })
		if total[name] <= guaranteed || slices.ContainsFunc(m.rows, func(r *row) bool { return r.Deserved[name] == 0 }) {
			total[name] = max(total[name], guaranteed*2)
		}
		for _, q := range m.rules.Queues {
			total[name] = max(total[name], q.Capability[name])
		}
		if strings.Contains(string(name), "/") {
			count = max(count, min(capacity.DivideUp(total[name], devicesPerNode), maxCount))
		}
	}
	size := capacity.Amounts{corev1.ResourceCPU: 16_000, corev1.ResourceMemory: 64 << 30, corev1.ResourcePods: 110}
	for name, amount := range capacity.WithoutZeros(total) {
		step := max(capacity.RoundStep(name), capacity.UnitOf(name))
		size[name] = capacity.DivideUp(amount, count*step) * step
	}
	var required []string
	for _, d := range m.sources {
		required = append(required, lists.Map(d.Get("spec", "affinity", "nodeGroupAffinity", "requiredDuringSchedulingIgnoredDuringExecution").List(), (*yamlfile.Node).Text)...)
	}
	group := profile.NodeGroup{Count: int(count), Allocatable: size.ResourceList()}
	return append([]profile.NodeGroup{group}, lists.Map(lists.Unique(required), func(name string) profile.NodeGroup {
		group.Labels = map[string]string{nodeGroupLabel: name}
		return group
	})...)
}

// neededBy sums what some queues are promised, together with their children.
func neededBy(queues []*volcano.Queue, name corev1.ResourceName) int64 {
	return lists.Sum(queues, func(q *volcano.Queue) int64 {
		return max(q.Deserved[name], q.Guarantee[name], neededBy(q.Children, name))
	})
}
