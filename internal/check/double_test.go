package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// double stands in for Kueue and the scheduler, so that the logic of the measurements can be tested without a cluster.
// The tests in selftest hold the same logic to the real ones.
type double struct {
	*Result
	cluster []capacity.Node
	used    ledger
	// holding has the charges of each admitted probe, and placed has its pods.
	holding map[*probe]map[*account]int64
	placed  map[*probe][]placedPod
	asked   int

	// overrule, if it is set, may change the verdict on a Workload. Conditions has those that are not simply true, by name.
	overrule   func(p *probe, fits bool) bool
	conditions map[string]metav1.Condition
	// shareOffset is added to each weighted share, and interruptAt ends the check at that Workload.
	shareOffset int64
	interruptAt int
}

type placedPod struct {
	node     capacity.Node
	requests capacity.Amounts
}

func (d *double) admit(p *probe) {
	d.holding[p] = p.charges()
	for a, amount := range d.holding[p] {
		d.used.add(a, amount)
	}
}

func (d *double) ask(_ context.Context, probes ...*probe) error {
	for _, p := range probes {
		if d.asked++; d.asked == d.interruptAt {
			return context.Canceled
		}
		p.admitted, p.refusal = d.used.fits(p), ""
		if d.overrule != nil {
			p.admitted = d.overrule(p, p.admitted)
		}
		if p.admitted {
			d.admit(p)
		} else {
			p.refusal = "insufficient unused quota"
		}
	}
	return nil
}

// claim follows Kueue's classic preemption: only work that stays within the quota of a subtree takes from borrowers outside it.
func (d *double) claim(ctx context.Context, claim *probe, held []*probe) (victims []*probe, _ error) {
	if err := d.ask(ctx, claim); err != nil || claim.admitted {
		return nil, err
	}
	queue := claim.row.queue
	owner := queue
	for owner != nil && len(borrowedBy(claim, owner)) > 0 {
		owner = owner.parent
	}
	policy := queue.spec.Preemption.ReclaimWithinCohort
	if owner == nil || policy != "Any" && (policy != "LowerPriority" || claim.priority == 0) {
		return nil, nil
	}
	for _, p := range slices.Backward(held) {
		if !d.used.fits(claim) && !owner.contains(p.row.queue) {
			victims = append(victims, p)
			_ = d.withdraw(ctx, p)
		}
	}
	return victims, d.ask(ctx, claim)
}

func (d *double) run(_ context.Context, probes []*probe) (map[*probe]outcome, error) {
	outcomes := map[*probe]outcome{}
	for _, p := range probes {
		result := outcome{placed: make([]int64, len(p.sets))}
		if result.reason = d.whyNotAdmitted(p); result.reason != "" {
			result.by = byKueue
		} else {
			d.admit(p)
			for i, set := range p.sets {
				for result.placed[i] < set.count && d.place(p, set, &result) {
					result.placed[i]++
				}
			}
		}
		outcomes[p] = result
	}
	return outcomes, nil
}

func (d *double) whyNotAdmitted(p *probe) string {
	r := p.row
	if r.queue == nil {
		return "ClusterQueue doesn't exist"
	}
	selector, _ := metav1.LabelSelectorAsSelector(r.queue.spec.NamespaceSelector)
	switch {
	case d.broken[r.queue] != "":
		return "ClusterQueue is inactive"
	case r.local.isUnmanaged:
		return "nothing"
	case !selector.Matches(d.labelsOf(r.local.namespace)):
		return "workload namespace doesn't match ClusterQueue selector"
	case p.sets[0].shape.mixesTopology():
		return "Flavor does not support TopologyAwareScheduling"
	case !d.used.fits(p):
		return "insufficient quota"
	}
	return ""
}

// place builds the pod as Kueue and the API server would, and so does not rely on what the check has worked out about its nodes.
func (d *double) place(p *probe, set podSet, result *outcome) bool {
	if set.shape.isOffNodes() {
		return true
	}
	pod := &corev1.Pod{Spec: set.template("probe").Spec}
	pod.Spec.NodeSelector = map[string]string{}
	for name, amount := range set.requests {
		if owner := set.shape.rowOf(name); owner != nil && amount > 0 {
			maps.Copy(pod.Spec.NodeSelector, owner.flavor.spec.NodeLabels)
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, owner.flavor.spec.Tolerations...)
		}
		if d.profile.Simulation.ToleratesDevices() && amount > 0 {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists})
		}
	}
	inNamespace := sum(set.requests)
	for other, pods := range d.placed {
		for _, each := range pods {
			if other.row.local.namespace == p.row.local.namespace {
				inNamespace.Add(each.requests, 1)
			}
		}
	}
	for name, total := range p.row.rules.total {
		if inNamespace[name] > total {
			result.by, result.reason = byJobController, "exceeded quota"
			return false
		}
	}
	best, refusals := capacity.Place(d.cluster, pod)
	if best < 0 {
		result.by, result.reason = byScheduler, fmt.Sprint(slices.Sorted(maps.Keys(refusals)))
		return false
	}
	d.cluster[best].Free.Add(capacity.Requests(pod), -1)
	d.placed[p] = append(d.placed[p], placedPod{d.cluster[best], capacity.Requests(pod)})
	return true
}

func (d *double) withdraw(_ context.Context, probes ...*probe) error {
	for _, p := range probes {
		for a, amount := range d.holding[p] {
			d.used.add(a, -amount)
		}
		for _, pod := range d.placed[p] {
			pod.node.Free.Add(pod.requests, 1)
		}
		delete(d.holding, p)
		delete(d.placed, p)
	}
	return nil
}

// race gives each place to the entrant that has used the least for its weight.
func (*double) race(_ context.Context, races []*race) error {
	for _, r := range races {
		usage := func(e *entrant) float64 {
			if weight := weightOf(e.local.spec.FairSharing.Weight); e.wins < e.submits && weight > 0 {
				return float64(e.wins) / weight
			}
			return math.Inf(1)
		}
		for _, e := range r.entrants {
			e.wins = 0
		}
		for range r.places {
			slices.MinFunc(r.entrants, func(a, b *entrant) int { return cmp.Compare(usage(a), usage(b)) }).wins++
		}
	}
	return nil
}

func (d *double) patchQueue(_ context.Context, queue string, _ map[string]any) error {
	delete(d.conditions, queue)
	return nil
}

func (*double) awaitAll(context.Context, time.Duration, int, func(int) bool) error { return nil }

func (d *double) condition(_ kube.Kind, name, _ string) metav1.Condition {
	if condition, isGiven := d.conditions[name]; isGiven {
		return condition
	}
	return metav1.Condition{Status: metav1.ConditionTrue}
}

func (d *double) queueStatus(queue string, _ ...string) int64 {
	share := lendables{}.shareOf(d.used, d.clusterQueues[queue], nil, 0).reported()
	if share >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(share) + d.shareOffset
}

// setup is the input of a check.
type setup struct {
	objects string
	// nodes and pools are lists in YAML, as in a profile.
	nodes, pools string
	// config is Kueue's Configuration, and accepted the profile's acceptedFindings.
	config, accepted string
	// prepare may change the double.
	prepare func(*double)
}

func decodeInto(t require.TestingT, text string, target any) {
	if text != "" {
		node, err := yamlfile.ReadOne("given", strings.NewReader("value: "+text))
		require.NoError(t, err)
		require.NoError(t, node.Get("value").Decode(target))
	}
}

// measure runs a check against the double.
func (s setup) measure(t require.TestingT) *Result {
	if s.config != "" {
		s.objects += "---\n{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, " + s.config + "}\n"
	}
	documents, err := yamlfile.Read("f", strings.NewReader(s.objects))
	require.NoError(t, err)
	input := Input{Documents: documents}
	decodeInto(t, s.nodes, &input.Nodes)
	decodeInto(t, s.pools, &input.Pools)
	settings, err := profile.Default().Overlay("profile", "", strings.NewReader("acceptedFindings: {"+s.accepted+"}"), nil)
	require.NoError(t, err)
	settings.Components = map[string]profile.Component{}
	r, err := prepare(input, settings)
	require.NoError(t, err)
	require.Empty(t, r.problems)

	var nodes []*corev1.Node
	for i, group := range r.profile.Simulation.Nodes {
		nodes = append(nodes, sim.NewNode(fmt.Sprint("node-", i), group))
	}
	for _, queue := range r.clusterQueues {
		r.applied = append(r.applied, kube.NewObject(clusterQueueKind, "", queue.name))
	}
	d := &double{Result: r, cluster: capacity.Nodes(nodes, nil), used: ledger{}, holding: map[*probe]map[*account]int64{}, placed: map[*probe][]placedPod{}}
	if s.prepare != nil {
		s.prepare(d)
	}
	if err := r.measureOn(context.Background(), d, capacity.Nodes(nodes, nil)); d.interruptAt == 0 {
		require.NoError(t, err)
		r.isComplete = true
	}
	r.fillReport()
	return r
}

// column returns one cell of each row, with short names for the devices.
func (r *Result) column(cell func(report.QueueRow) string) (cells []string) {
	for _, row := range r.Report.Queues.Rows {
		cells = append(cells, strings.ReplaceAll(cell(row), "x.io/", ""))
	}
	return cells
}

// The functions below write objects on one line each, so that a test can count lines.

func object(kind, metadata, spec string) string {
	version := kueueGroup + "/v1beta2"
	if slices.Contains([]string{"Namespace", "LimitRange", "ResourceQuota"}, kind) {
		version = "v1"
	}
	return fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", version, kind, metadata, spec)
}

func flavorOf(name, spec string) string { return object("ResourceFlavor", name, spec) }

// groups turns "f cpu=4 gpu=2,borrowingLimit:1 | g cpu=1 gpu=0 & h efa=1" into resource groups. | is between flavors, and & between groups.
// A resource that Kubernetes does not know gets the prefix x.io/, unless it begins with a dot.
func groups(text string) string {
	var all []string
	for group := range strings.SplitSeq(text, "&") {
		var flavors []string
		for each := range strings.SplitSeq(group, "|") {
			words := strings.Fields(each)
			var quotas []string
			for _, word := range words[1:] {
				name, quota, _ := strings.Cut(word, "=")
				if plain, isPlain := strings.CutPrefix(name, "."); isPlain {
					name = plain
				} else if resource := corev1.ResourceName(name); isDevice(resource) && !isBytes(resource) {
					name = "x.io/" + name
				}
				quotas = append(quotas, fmt.Sprintf("{name: %s, nominalQuota: %s}", name, strings.ReplaceAll(quota, ":", ": ")))
			}
			flavors = append(flavors, fmt.Sprintf("{name: %s, resources: [%s]}", words[0], strings.Join(quotas, ", ")))
		}
		all = append(all, "{flavors: ["+strings.Join(flavors, ", ")+"]}")
	}
	return "resourceGroups: [" + strings.Join(all, ", ") + "]"
}

func clusterQueue(name, quotas string, fields ...string) string {
	return object("ClusterQueue", name, strings.Join(append(fields, groups(quotas)), ", "))
}

// team is three lines: a ClusterQueue, its LocalQueue and its Namespace.
func team(name, quotas string, fields ...string) string {
	return clusterQueue(name, quotas, append(fields, "namespaceSelector: {}")...) +
		object("LocalQueue", "main, namespace: "+name, "clusterQueue: "+name) + object("Namespace", name, "")
}

func cohort(name, quotas string, fields ...string) string {
	return object("Cohort", name, strings.Join(append(fields, groups(quotas)), ", "))
}
