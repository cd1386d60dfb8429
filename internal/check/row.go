package check

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The verdicts in the table.
const (
	yes               = "yes"
	no                = "no"
	noQuota           = "no quota"
	held              = "held"
	runsElsewhere     = "runs elsewhere"
	ifProvisioned     = "if provisioned"
	quotaOnly         = "quota only"
	notLent           = "not lent"
	fromLowerPriority = "from lower priority"
	notMeasured       = "not measured"
	// notApplicable fills the cells of a row that runs nothing, or has nothing to take back.
	notApplicable = "-"
)

// noLimitFactor says how many times its nodes a quota must be, to be meant as no limit.
const noLimitFactor = 100

// row is one LocalQueue on one flavor.
type row struct {
	local *localQueue
	// queue is nil if there is no such ClusterQueue, and flavor if there is no such flavor.
	queue  *holder
	flavor *flavor
	share
	// siblings are all rows of its LocalQueue.
	siblings []*row
	rules    *namespaceRules
	policy   *policy
	// isRequested reports whether pods ask for a resource themselves.
	isRequested func(corev1.ResourceName) bool
	site        *site

	// nominal and most have each resource of the flavor. Most is what Kueue's rules should give the row while the others are idle.
	nominal, most capacity.Amounts
	// offNodes is set if its pods do not run on the given nodes. It is then what the column Runs says.
	offNodes string
	// counted are the resources of which only the quota is measured, since no node gives them to the row's pods.
	counted sets.Set[corev1.ResourceName]
	// shapes has, for each other resource, the kinds of pod that can ask for it. The first one is the small Job's.
	shapes map[corev1.ResourceName][]shape
	// room is what is free of each of those on the nodes that its pods can reach.
	room capacity.Amounts

	measurements
	failed []report.Finding
}

// measurements are the cells of a row. Each is empty until it is measured.
type measurements struct {
	runs string
	// smalls are the probes that showed it.
	smalls []*probe
	// without are the resources that no Job of the row can ask for, although others run.
	without []corev1.ResourceName

	// promised is the nominal quota, or the part of it that ResourceQuotas give to this LocalQueue.
	promised, guaranteed, borrowing capacity.Amounts
	// limit says what, besides Kueue's quota, ends the borrowing.
	limit string
	// beyond, which may be nil, is the least more that Kueue refused after all of borrowing.
	beyond capacity.Amounts

	contended *contended
	// reclaims has a verdict for the row's own quota, and for that of each Cohort above it. It is not nil once it is measured.
	reclaims []reclaim
}

func (r *row) String() string {
	if r.share.flavor == "" {
		return r.local.String()
	}
	return fmt.Sprintf("%s on the flavor %s", r.local, r.share.flavor)
}

func (r *row) pool(name corev1.ResourceName) pool { return pool{r.share.flavor, name} }

func (r *row) account(name corev1.ResourceName) *account { return r.queue.account(r.pool(name)) }

// quotaAt is the position of a resource's nominal quota.
func (r *row) quotaAt(name corev1.ResourceName) yamlfile.Pos { return r.queue.quotaAt(r.pool(name)) }

func (r *row) covers(name corev1.ResourceName) bool {
	_, has := r.nominal[name]
	return has
}

// hasQuota reports whether the row can get anything. A number of pods alone is nothing, unless the flavor has no other resource.
func (r *row) hasQuota() bool {
	return len(withoutZeros(only(r.most, func(name corev1.ResourceName) bool { return name != corev1.ResourcePods || len(r.most) == 1 }))) > 0
}

// isMeasurable reports whether the row got work admitted, so that the other columns can be measured.
func (r *row) isMeasurable() bool {
	return slices.Contains([]string{yes, runsElsewhere, ifProvisioned, quotaOnly}, r.runs)
}

func (r *row) isHeld() bool {
	return isStopped(r.local.spec.StopPolicy) || r.queue != nil && isStopped(r.queue.spec.StopPolicy)
}

func isStopped(policy string) bool { return policy != "" && policy != "None" }

// hasTopology reports whether Kueue places the row's pods itself, and so admits no more than the nodes hold.
func (r *row) hasTopology() bool {
	return r.flavor != nil && r.flavor.spec.TopologyName != "" && !r.flavor.flat
}

// isNoLimit reports whether a quota is so large that it is meant not to limit anything.
func (r *row) isNoLimit(name corev1.ResourceName, quota int64) bool {
	if r.policy.ignores(name) || quota >= maxAmount/2 || name == corev1.ResourcePods && quota >= math.MaxInt32 {
		return true
	}
	size := r.site.sizeOf(r.flavor)[name]
	return r.offNodes == "" && size > 0 && quota/noLimitFactor >= size
}

// limited drops from some quotas those that are no limit, and those that the row cannot use.
func (r *row) limited(quotas capacity.Amounts) capacity.Amounts {
	return only(quotas, func(name corev1.ResourceName) bool {
		return !r.isNoLimit(name, quotas[name]) && !slices.Contains(r.without, name)
	})
}

// isLike reports whether two rows that both run must get the same.
func (r *row) isLike(other *row) bool {
	return r.queue == other.queue && r.flavor == other.flavor && slices.Equal(r.without, other.without) &&
		(r.rules == other.rules || r.rules.isEmpty() && other.rules.isEmpty())
}

// fail notes a problem of this row. Rows that fail at one place for one reason share a line of the output.
func (r *row) fail(id string, at yamlfile.Pos, format string, args ...any) {
	addFinding(&r.failed, id, at, format, args...)
}

// rowsOn returns a row for each LocalQueue and flavor. A LocalQueue that has no flavor gets one row.
func (c *configuration) rowsOn(s *site) (rows []*row) {
	for _, local := range c.localQueues {
		queue := c.clusterQueues[local.spec.ClusterQueue]
		shares := []share{{}}
		if queue != nil && len(queue.shares) > 0 {
			shares = queue.shares
		}
		siblings := make([]*row, len(shares))
		for i, share := range shares {
			siblings[i] = &row{
				local: local, queue: queue, flavor: c.flavors[share.flavor], share: share, siblings: siblings,
				rules: c.rulesOf(local.namespace), policy: &c.policy, isRequested: c.isRequested, site: s,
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
	r.nominal, r.most, r.counted = capacity.Amounts{}, capacity.Amounts{}, sets.New[corev1.ResourceName]()
	if r.flavor != nil {
		r.offNodes = c.whyOffNodes(r.queue, r.flavor)
	}
	for _, quota := range r.quotas {
		name := quota.Name
		r.nominal[name] = wholeUnits(name, r.account(name).nominal)
		r.most[name] = wholeUnits(name, ledger(nil).available(r.account(name)))
		if name == corev1.ResourcePods || !isBasic(name) && r.offNodes == "" && !c.onNodes.Has(name) || r.offNodes != "" && !c.isRequested(name) {
			r.counted.Insert(name)
		}
	}
}
