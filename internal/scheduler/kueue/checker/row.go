package checker

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The verdicts that only Kueue's table has.
const (
	runsElsewhere     = "runs elsewhere"
	ifProvisioned     = "if provisioned"
	quotaOnly         = "quota only"
	fromLowerPriority = "from lower priority"
)

// A quota counts as unlimited if it is at least noLimitFactor times what its nodes have.
const noLimitFactor = 100

// row is one LocalQueue on one flavor.
type row struct {
	local *localQueue
	// queue is nil if the ClusterQueue does not exist, and flavor is nil if the flavor does not.
	queue  *member
	flavor *flavor
	kueue.FlavorQuotas
	// siblings has all rows of the same LocalQueue, including this row.
	siblings []*row
	rules    *namespaceRules
	policy   *policy
	// isRequested reports whether pods request a resource by name.
	isRequested func(corev1.ResourceName) bool
	nodes       *nodeIndex

	// nominal and maxQuota have an entry for each resource of the flavor. maxQuota includes all that the row may borrow while other queues are idle.
	nominal, maxQuota capacity.Amounts
	// whyNotScheduled is the text for the "Runs" column if the row's pods do not run on the given nodes. Otherwise it is empty.
	whyNotScheduled string
	// quotaOnly are the resources that no node supplies to the row's pods, so that only their quota is measured.
	quotaOnly sets.Set[corev1.ResourceName]
	// shapes has, for each resource that nodes supply, the shapes of the pods that can request it. The small Job uses the first shape.
	shapes map[corev1.ResourceName][]shape
	// room is how much of each resource in shapes is free on the eligible nodes.
	room capacity.Amounts

	measurements
	failed []report.Finding
}

// measurements are the cells of a row. Each is empty until it is measured.
type measurements struct {
	runs string
	// smallJobs are the probes that measured the "Runs" column.
	smallJobs []*probe
	// unusable are the devices whose small Job failed, although another Job of the row ran.
	unusable []corev1.ResourceName

	// entitled is the nominal quota, or the part of it that ResourceQuotas give to this LocalQueue.
	entitled, guaranteed, borrowing capacity.Amounts
	// limit names what limits the borrowing, other than Kueue's quota.
	limit string
	// nextRefused is the smallest amount that Kueue refused after admitting the amounts in borrowing. It may be nil.
	nextRefused capacity.Amounts

	contention *contentionResult
	// reclaims has a verdict for the row's own quota, and for that of each Cohort above it. It is nil until it is measured.
	reclaims []reclaim
}

func (r *row) String() string {
	if r.FlavorName == "" {
		return r.local.String()
	}
	return fmt.Sprintf("%s on the flavor %s", r.local, r.FlavorName)
}

func (r *row) flavorResource(name corev1.ResourceName) kueue.FlavorResource {
	return kueue.FlavorResource{Flavor: r.FlavorName, Resource: name}
}

func (r *row) quota(name corev1.ResourceName) *kueue.Quota {
	return r.queue.Quota(r.flavorResource(name))
}

// quotaAt is the position of a resource's nominal quota.
func (r *row) quotaAt(name corev1.ResourceName) yamlfile.Pos {
	return quotaPos(r.queue, r.flavorResource(name))
}

func (r *row) covers(name corev1.ResourceName) bool {
	_, has := r.nominal[name]
	return has
}

// hasQuota reports whether the row can get anything. A quota for pods counts only if the flavor has no other resource.
func (r *row) hasQuota() bool {
	return len(capacity.WithoutZeros(capacity.Only(r.maxQuota, func(name corev1.ResourceName) bool { return name != corev1.ResourcePods || len(r.maxQuota) == 1 }))) > 0
}

// isMeasurable reports whether the row got work admitted, so that the other columns can be measured.
func (r *row) isMeasurable() bool {
	return slices.Contains([]string{check.Yes, runsElsewhere, ifProvisioned, quotaOnly}, r.runs)
}

func (r *row) isHeld() bool {
	return isStopped(r.local.spec.StopPolicy) || r.queue != nil && isStopped(r.queue.Spec.StopPolicy)
}

func isStopped(policy string) bool { return policy != "" && policy != "None" }

// hasTopology reports whether Kueue places the row's pods itself, and so admits no more than the nodes hold.
func (r *row) hasTopology() bool {
	return r.flavor != nil && r.flavor.spec.TopologyName != "" && !r.flavor.dropsTopology
}

// isUnlimited reports whether a quota is ignored by Kueue, or is so large that it is not meant as a limit.
func (r *row) isUnlimited(name corev1.ResourceName, quota int64) bool {
	if r.policy.ignores(name) || quota >= kueue.MaxAmount/2 || name == corev1.ResourcePods && quota >= math.MaxInt32 {
		return true
	}
	size := r.nodes.sizeOf(r.flavor)[name]
	return r.whyNotScheduled == "" && size > 0 && quota/noLimitFactor >= size
}

// limited returns the given quotas, except those that are unlimited and those that the row cannot use.
func (r *row) limited(quotas capacity.Amounts) capacity.Amounts {
	return capacity.Only(quotas, func(name corev1.ResourceName) bool {
		return !r.isUnlimited(name, quotas[name]) && !slices.Contains(r.unusable, name)
	})
}

// isLike reports whether two measurable rows must have the same results, so that only one of them needs probes.
func (r *row) isLike(other *row) bool {
	return r.queue == other.queue && r.flavor == other.flavor && slices.Equal(r.unusable, other.unusable) &&
		(r.rules == other.rules || r.rules.isEmpty() && other.rules.isEmpty())
}

// fail records a problem of this row. Rows that fail at the same position for the same reason share one line of the output.
func (r *row) fail(id string, at yamlfile.Pos, format string, args ...any) {
	check.AddFinding(&r.failed, id, at, format, args...)
}

// rowsOn returns a row for each LocalQueue and flavor. A LocalQueue that has no flavor gets one row.
func (c *configuration) rowsOn(s *nodeIndex) (rows []*row) {
	for _, local := range c.localQueues {
		queue := c.clusterQueues[local.spec.ClusterQueue]
		entries := []kueue.FlavorQuotas{{}}
		if queue != nil && len(queue.Flavors) > 0 {
			entries = queue.Flavors
		}
		siblings := make([]*row, len(entries))
		for i, entry := range entries {
			siblings[i] = &row{
				local: local, queue: queue, flavor: c.flavors[entry.FlavorName], FlavorQuotas: entry, siblings: siblings,
				rules: c.rulesOf(local.Namespace), policy: &c.policy, isRequested: c.isRequested, nodes: s,
			}
			c.readQuotas(siblings[i])
		}
		for _, r := range siblings {
			r.findShapes()
		}
		for _, r := range siblings {
			r.findRoom()
		}
		rows = append(rows, siblings...)
	}
	return rows
}

func (c *configuration) readQuotas(r *row) {
	r.nominal, r.maxQuota, r.quotaOnly = capacity.Amounts{}, capacity.Amounts{}, sets.New[corev1.ResourceName]()
	if r.flavor != nil {
		r.whyNotScheduled = c.whyNotScheduled(r.queue, r.flavor)
	}
	for _, quota := range r.Resources {
		name := quota.Name
		r.nominal[name] = capacity.WholeUnits(name, r.quota(name).Nominal)
		r.maxQuota[name] = capacity.WholeUnits(name, r.quota(name).Max())
		if name == corev1.ResourcePods || !capacity.IsBasic(name) && r.whyNotScheduled == "" && !c.onNodes.Has(name) || r.whyNotScheduled != "" && !c.isRequested(name) {
			r.quotaOnly.Insert(name)
		}
	}
}
