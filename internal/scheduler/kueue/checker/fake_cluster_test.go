package checker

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
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// fakeCluster stands in for Kueue and the scheduler, so that the measurements can be tested without a cluster.
// The tests in selftest run the same measurements against the real ones.
type fakeCluster struct {
	*measurement
	freeNodes []capacity.Node
	used      kueue.Usage
	// charges has the charges of each admitted probe, and placed has its pods.
	charges   map[*probe]map[*kueue.Quota]int64
	placed    map[*probe][]placedPod
	submitted int

	// override may change whether a Workload is admitted. conditions has the Active condition of objects by name, and the default is true.
	override   func(p *probe, fits bool) bool
	conditions map[string]metav1.Condition
	// shareOffset is added to each weighted share, and interruptAt ends the check at that Workload.
	shareOffset int64
	interruptAt int
}

type placedPod struct {
	node     capacity.Node
	requests capacity.Amounts
}

func (f *fakeCluster) admit(p *probe) {
	f.charges[p] = p.charges()
	for a, amount := range f.charges[p] {
		f.used.Add(a, amount)
	}
}

func (f *fakeCluster) submitWorkloads(_ context.Context, probes ...*probe) error {
	for _, p := range probes {
		if f.submitted++; f.submitted == f.interruptAt {
			return context.Canceled
		}
		p.admitted, p.pendingReason = p.fits(f.used), ""
		if f.override != nil {
			p.admitted = f.override(p, p.admitted)
		}
		if p.admitted {
			f.admit(p)
		} else {
			p.pendingReason = "insufficient unused quota"
		}
	}
	return nil
}

// submitPreemptor follows Kueue's classic preemption: work may preempt borrowers outside a subtree only if it fits that subtree's quota.
func (f *fakeCluster) submitPreemptor(ctx context.Context, preemptor *probe, admitted []*probe) (victims []*probe, _ error) {
	if err := f.submitWorkloads(ctx, preemptor); err != nil || preemptor.admitted {
		return nil, err
	}
	queue := preemptor.row.queue
	owner := queue
	for owner != nil && len(borrowedBy(preemptor, owner)) > 0 {
		owner = owner.Parent
	}
	policy := queue.Spec.Preemption.ReclaimWithinCohort
	if owner == nil || policy != "Any" && (policy != "LowerPriority" || preemptor.priority == 0) {
		return nil, nil
	}
	for _, p := range slices.Backward(admitted) {
		if !preemptor.fits(f.used) && !owner.Contains(p.row.queue) {
			victims = append(victims, p)
			_ = f.remove(ctx, p)
		}
	}
	return victims, f.submitWorkloads(ctx, preemptor)
}

func (f *fakeCluster) submitJobs(_ context.Context, probes []*probe) (map[*probe]outcome, error) {
	outcomes := map[*probe]outcome{}
	for _, p := range probes {
		result := outcome{placed: make([]int64, len(p.sets))}
		if result.Message = f.whyNotAdmitted(p); result.Message != "" {
			result.By = kueue.Title
		} else {
			f.admit(p)
			for i, set := range p.sets {
				for result.placed[i] < set.count && f.place(p, set, &result) {
					result.placed[i]++
				}
			}
		}
		outcomes[p] = result
	}
	return outcomes, nil
}

func (f *fakeCluster) whyNotAdmitted(p *probe) string {
	r := p.row
	if r.queue == nil {
		return "ClusterQueue doesn't exist"
	}
	selector, _ := metav1.LabelSelectorAsSelector(r.queue.Spec.NamespaceSelector)
	switch {
	case f.inactive[r.queue] != "":
		return "ClusterQueue is inactive"
	case r.local.isUnmanaged:
		return "nothing"
	case !selector.Matches(f.labelsOf(r.local.Namespace)):
		return "workload namespace doesn't match ClusterQueue selector"
	case p.sets[0].shape.mixesTopology():
		return "Flavor does not support TopologyAwareScheduling"
	case !p.fits(f.used):
		return "insufficient quota"
	}
	return ""
}

// place builds the pod as Kueue and the API server would, and so does not rely on what the check has worked out about its nodes.
func (f *fakeCluster) place(p *probe, set podSet, result *outcome) bool {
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
		if f.profile.Simulation.ToleratesDevices() && amount > 0 {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists})
		}
	}
	inNamespace := capacity.Sum(set.requests)
	for other, pods := range f.placed {
		for _, each := range pods {
			if other.row.local.Namespace == p.row.local.Namespace {
				inNamespace.Add(each.requests, 1)
			}
		}
	}
	for name, total := range p.row.rules.total {
		if inNamespace[name] > total {
			result.By, result.Message = quote.JobController, "exceeded quota"
			return false
		}
	}
	best, refusals := capacity.Place(f.freeNodes, pod)
	if best < 0 {
		result.By, result.Message = quote.Scheduler, fmt.Sprint(slices.Sorted(maps.Keys(refusals)))
		return false
	}
	f.freeNodes[best].Free.Add(capacity.Requests(pod), -1)
	f.placed[p] = append(f.placed[p], placedPod{f.freeNodes[best], capacity.Requests(pod)})
	return true
}

func (f *fakeCluster) remove(_ context.Context, probes ...*probe) error {
	for _, p := range probes {
		for a, amount := range f.charges[p] {
			f.used.Add(a, -amount)
		}
		for _, pod := range f.placed[p] {
			pod.node.Free.Add(pod.requests, 1)
		}
		delete(f.charges, p)
		delete(f.placed, p)
	}
	return nil
}

// runLocalShareTests gives each slot to the LocalQueue that has used the least for its weight.
func (*fakeCluster) runLocalShareTests(_ context.Context, tests []*localShareTest) error {
	for _, t := range tests {
		usage := func(p *participant) float64 {
			if weight := kueue.Weight(p.local.spec.FairSharing.Weight); p.admitted < p.submitted && weight > 0 {
				return float64(p.admitted) / weight
			}
			return math.Inf(1)
		}
		for _, p := range t.participants {
			p.admitted = 0
		}
		for range t.slots {
			slices.MinFunc(t.participants, func(a, b *participant) int { return cmp.Compare(usage(a), usage(b)) }).admitted++
		}
	}
	return nil
}

func (f *fakeCluster) patchQueue(_ context.Context, queue string, _ map[string]any) error {
	delete(f.conditions, queue)
	return nil
}

func (*fakeCluster) waitForAll(context.Context, time.Duration, int, func(int) bool) error { return nil }

func (f *fakeCluster) activeCondition(_ kube.Kind, name string) metav1.Condition {
	if condition, isGiven := f.conditions[name]; isGiven {
		return condition
	}
	return metav1.Condition{Status: metav1.ConditionTrue}
}

func (f *fakeCluster) queueStatus(queue string, _ ...string) int64 {
	share := f.clusterQueues[queue].Share(f.used, nil, 0).Reported()
	if share >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(share) + f.shareOffset
}

// setup is the input of a check.
type setup struct {
	objects string
	// nodes and pools are lists in YAML, as in a profile.
	nodes, pools string
	// config is Kueue's Configuration, and accepted the profile's acceptedFindings.
	config, accepted string
	// prepare may change the fake.
	prepare func(*fakeCluster)
}

func decodeInto(t require.TestingT, text string, target any) {
	if text != "" {
		node, err := yamlfile.ReadOne("given", strings.NewReader("value: "+text))
		require.NoError(t, err)
		require.NoError(t, node.Get("value").Decode(target))
	}
}

// measure runs a check against the fake.
func (s setup) measure(t require.TestingT) *measurement {
	if s.config != "" {
		s.objects += "---\n{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, " + s.config + "}\n"
	}
	documents, err := yamlfile.Read("f", strings.NewReader(s.objects))
	require.NoError(t, err)
	input := check.Input{Documents: documents}
	decodeInto(t, s.nodes, &input.Nodes)
	decodeInto(t, s.pools, &input.Pools)
	settings, err := profile.Default().Overlay("profile", "", strings.NewReader("acceptedFindings: {"+s.accepted+"}"), nil)
	require.NoError(t, err)
	settings.Components = map[string]profile.Component{}
	r, err := prepare(input, settings)
	require.NoError(t, err)
	require.Empty(t, r.Problems)

	var nodes []*corev1.Node
	for i, group := range r.profile.Simulation.Nodes {
		nodes = append(nodes, sim.NewNode(fmt.Sprint("node-", i), group))
	}
	for _, queue := range r.clusterQueues {
		r.applied = append(r.applied, kube.NewObject(kueue.ClusterQueue, "", queue.Name))
	}
	f := &fakeCluster{measurement: r, freeNodes: capacity.Nodes(nodes, nil), used: kueue.Usage{}, charges: map[*probe]map[*kueue.Quota]int64{}, placed: map[*probe][]placedPod{}}
	if s.prepare != nil {
		s.prepare(f)
	}
	if err := r.measureOn(context.Background(), f, capacity.Nodes(nodes, nil)); f.interruptAt == 0 {
		require.NoError(t, err)
		r.isComplete = true
	}
	r.fillReport()
	return r
}

// column returns one cell of each row, with short names for the devices.
func (r *measurement) column(cell func(report.QueueRow) string) []string {
	return lists.Map(r.Report.Queues.Rows, func(row report.QueueRow) string { return strings.ReplaceAll(cell(row), "x.io/", "") })
}

// The functions below write objects on one line each, so that a test can count lines.

func object(kind, metadata, spec string) string {
	version := kueue.Group + "/v1beta2"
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
				} else if resource := corev1.ResourceName(name); capacity.IsDevice(resource) && !capacity.IsBytes(resource) {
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
