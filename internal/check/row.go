package check

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The verdicts in the table.
const (
	yes               = "yes"
	no                = "no"
	noQuota           = "no quota"
	notLent           = "not lent"
	fromLowerPriority = "from lower priority"
	notMeasured       = "not measured"
	// notApplicable fills the cells of a row that runs nothing, or has nothing to take back.
	notApplicable = "-"
)

// row is one LocalQueue on one flavor.
type row struct {
	local *localQueue
	// queue is nil if there is no such ClusterQueue, and flavor if there is no such flavor.
	queue  *holder
	flavor *flavor
	share
	rules *namespaceRules
	// nominal has each resource that a probe can ask for, also those without quota.
	nominal capacity.Amounts
	// nodes are those on which its pods may run.
	nodes []capacity.Node
	// template is a pod of this row that asks for nothing.
	template corev1.PodTemplateSpec

	runs, takesBack string
	// guaranteed and borrowing are nil until they are measured.
	guaranteed, borrowing capacity.Amounts
	// limit says what, besides Kueue's quota, ends the borrowing.
	limit string
	// beyond, which may be nil, is the least more that Kueue refused after all of borrowing.
	beyond capacity.Amounts
	// lent and claim are the probes that showed that it takes its quota back.
	lent   []*probe
	claim  *probe
	failed []report.Finding
}

func (r *row) String() string {
	if r.share.flavor == "" {
		return r.local.String()
	}
	return fmt.Sprintf("%s on the flavor %s", r.local, r.share.flavor)
}

func (r *row) pool(name corev1.ResourceName) pool {
	return pool{flavor: r.share.flavor, resource: name}
}

// quotaAt is the position of a resource's nominal quota.
func (r *row) quotaAt(name corev1.ResourceName) yamlfile.Pos {
	i := slices.IndexFunc(r.quotas, func(q resourceQuota) bool { return q.Name == name })
	return r.queue.at(fmt.Sprintf("%s.resources[%d].nominalQuota", r.field, i))
}

// mostByQuota is what Kueue's rules should give it while the others are idle.
func (r *row) mostByQuota() capacity.Amounts {
	most := capacity.Amounts{}
	for name := range r.nominal {
		most[name] = r.pool(name).available(r.queue) / unitOf(name) * unitOf(name)
	}
	return most
}

// room is what is free on its nodes together.
func (r *row) room() capacity.Amounts { return capacity.TotalFree(r.nodes) }

func (r *row) hasTopology() bool { return r.flavor != nil && r.flavor.spec.TopologyName != "" }

// isRequested reports whether pods ask for a resource themselves.
func (c *configuration) isRequested(name corev1.ResourceName) bool {
	return name != corev1.ResourcePods && !c.derived.Has(name) && (name == corev1.ResourceCPU || isBytes(name) || strings.Contains(string(name), "/"))
}

// rowsOn returns a row for each LocalQueue and flavor. A LocalQueue that has no flavor gets one row.
func (c *configuration) rowsOn(nodes []capacity.Node, settings profile.Profile) (rows []*row) {
	for _, local := range c.localQueues {
		queue := c.clusterQueues[local.spec.ClusterQueue]
		shares := []share{{}}
		if queue != nil && len(queue.shares) > 0 {
			shares = queue.shares
		}
		for _, share := range shares {
			r := &row{local: local, queue: queue, flavor: c.flavors[share.flavor], share: share, rules: c.rulesOf(local.namespace), nominal: capacity.Amounts{}}
			for _, quota := range share.quotas {
				if c.isRequested(quota.Name) {
					r.nominal[quota.Name] = r.pool(quota.Name).nominal(queue) / unitOf(quota.Name) * unitOf(quota.Name)
				}
			}
			r.template = c.templateOf(r, settings)
			r.nodes = r.usable(nodes)
			rows = append(rows, r)
		}
	}
	return rows
}

// templateOf tolerates what a team must know of: the taints that the flavor names, and those of the profile.
func (c *configuration) templateOf(r *row, settings profile.Profile) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
		NodeSelector: settings.NodeSelector, Tolerations: slices.Clone(settings.Tolerations),
		Containers: []corev1.Container{{
			Name: "probe", Image: settings.Images["base"], Command: []string{"sleep", "infinity"}, SecurityContext: settings.SecurityContext(false),
		}},
	}}
	if r.flavor == nil {
		return template
	}
	taints := slices.Clone(r.flavor.spec.NodeTaints)
	for _, other := range r.queue.shares {
		if f := c.flavors[other.flavor]; f != nil && f.marked && (f == r.flavor || other.group != r.group) {
			taints = append(taints, corev1.Taint{Key: markerKey, Value: markerValue(f.name)})
		}
	}
	for _, taint := range taints {
		template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	if r.hasTopology() {
		template.Annotations = map[string]string{kueueGroup + "/podset-unconstrained-topology": "true"}
	}
	return template
}

func (r *row) usable(nodes []capacity.Node) []capacity.Node {
	if r.flavor == nil {
		return nil
	}
	selector := labels.Merge(r.template.Spec.NodeSelector, r.flavor.spec.NodeLabels)
	usable := capacity.Usable(nodes, selector, slices.Concat(r.template.Spec.Tolerations, r.flavor.spec.Tolerations))
	return slices.DeleteFunc(usable, func(node capacity.Node) bool { return !sets.KeySet(node.Labels).HasAll(r.flavor.levels...) })
}

// fail notes a problem of this row. Rows that fail at one place for one reason share a line of the output.
func (r *row) fail(at yamlfile.Pos, format string, args ...any) {
	addFinding(&r.failed, "", at, format, args...)
}
