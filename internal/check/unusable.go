package check

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// usualResources has the name that pods ask for, by a word that people write for it.
var usualResources = map[string]string{
	"cpu": "cpu", "cpus": "cpu", "memory": "memory", "mem": "memory", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu", "tpu": "google.com/tpu",
}

// checkQuotas fails a quota that no real Job can use, and names each one that was measured only with Workloads.
func (r *Result) checkQuotas() {
	var first yamlfile.Pos
	var counted []corev1.ResourceName
	for _, h := range r.holders() {
		for _, p := range h.pools() {
			if r.checkQuota(h, p) && !slices.Contains(counted, p.resource) {
				first, counted = cmp.Or(first, h.quotaAt(p)), append(counted, p.resource)
			}
		}
	}
	if len(counted) > 0 {
		r.warnf(findingID("quota-only"), first, "no pod asks for these resources by name, so their quotas were measured only with Workloads that do, and not on nodes: %s", joinNames(counted, ", "))
	}
}

// checkQuota reports whether a quota is sound, and yet one that no pod names.
func (r *Result) checkQuota(h *holder, p pool) (isQuotaOnly bool) {
	// No container starts with less memory.
	const leastMemory = 1 << 20
	name, at, amount := p.resource, h.quotaAt(p), h.account(p).nominal
	hasFailedThere := func(each *row) bool {
		return slices.ContainsFunc(each.failed, func(f report.Finding) bool { return f.At == at.String() })
	}
	// A row that runs nothing has its own failure, and one that is held or runs elsewhere needs no nodes.
	needsNodes := func(each *row) bool {
		return each.share.flavor == p.flavor && each.most[name] > 0 && h.root().contains(each.queue) && (each.runs == yes || each.runs == quotaOnly)
	}
	meant := usualResources[strings.ToLower(string(name))]
	switch {
	case name == corev1.ResourceMemory && amount > 0 && amount < leastMemory && !slices.ContainsFunc(r.rows, hasFailedThere):
		r.failf(findingID("memory-unit", h.name, p.flavor), at, "the memory quota of the %s is %d bytes, in which no Job can run; give it a unit such as Gi", h.document, amount)
	case r.policy.ignores(name) && amount > 0:
		r.warnOnce(findingID("ignored-quota", string(name)), at, "the quota for %s limits nothing, because Kueue's Configuration excludes or replaces that resource", name)
	case isBasic(name) || name == corev1.ResourcePods || r.onNodes.Has(name):
	case r.isDerived(name):
		return true
	case r.isRequested(name):
		if amount > 0 && slices.ContainsFunc(r.rows, needsNodes) {
			r.failf(findingID("not-on-nodes", p.flavor, string(name)), at, "no node has %s, so no pod that asks for it can run%s; its quota was measured with Workloads. If only those use it, accept this finding; %s",
				name, suggestion(string(name), strings.Split(joinNames(r.onNodes.UnsortedList(), " "), " ")), poolRemedy)
		}
	case meant != "":
		r.failf(findingID("not-a-resource", string(name)), at,
			"the %s has quota for %q, which no pod can ask for; did you mean %q? If Kueue's Configuration makes it, name that file too", h.document, name, meant)
	default:
		return true
	}
	return false
}
