package check

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// usualResources maps informal resource names, such as "gpu", to the real ones.
var usualResources = map[string]string{
	"cpu": "cpu", "cpus": "cpu", "memory": "memory", "mem": "memory", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu", "tpu": "google.com/tpu",
}

// checkQuotas reports a problem for each quota that no real Job can use, and warns about quotas that were measured only with Workloads.
func (r *Result) checkQuotas() {
	var first yamlfile.Pos
	var quotaOnlyNames []corev1.ResourceName
	for _, m := range r.members() {
		for _, fr := range m.FlavorResources() {
			if r.checkQuota(m, fr) && !slices.Contains(quotaOnlyNames, fr.Resource) {
				first, quotaOnlyNames = cmp.Or(first, quotaPos(m, fr)), append(quotaOnlyNames, fr.Resource)
			}
		}
	}
	if len(quotaOnlyNames) > 0 {
		r.warnf(findingID("quota-only"), first, "no pod asks for these resources by name, so their quotas were measured only with Workloads that do, and not on nodes: %s", joinNames(quotaOnlyNames, ", "))
	}
}

// checkQuota checks one quota. It returns true if the quota is valid, but no pod requests its resource by name.
func (r *Result) checkQuota(m *member, fr kueue.FlavorResource) (isQuotaOnly bool) {
	// minMemory is the least memory with which a container can start.
	const minMemory = 1 << 20
	name, at, amount := fr.Resource, quotaPos(m, fr), m.Quota(fr).Nominal
	hasFailedThere := func(each *row) bool {
		return slices.ContainsFunc(each.failed, func(f report.Finding) bool { return f.At == at.String() })
	}
	// Only rows that run on this cluster need nodes. A row that cannot run at all already has a problem reported.
	needsNodes := func(each *row) bool {
		return each.FlavorName == fr.Flavor && each.maxQuota[name] > 0 && m.Root().Contains(each.queue) && (each.runs == yes || each.runs == quotaOnly)
	}
	meant := usualResources[strings.ToLower(string(name))]
	switch {
	case name == corev1.ResourceMemory && amount > 0 && amount < minMemory && !slices.ContainsFunc(r.rows, hasFailedThere):
		r.failf(findingID("memory-unit", m.Name, fr.Flavor), at, "the memory quota of the %s is %d bytes, in which no Job can run; give it a unit such as Gi", m.Source, amount)
	case r.policy.ignores(name) && amount > 0:
		r.warnOnce(findingID("ignored-quota", string(name)), at, "the quota for %s limits nothing, because Kueue's Configuration excludes or replaces that resource", name)
	case isBasic(name) || name == corev1.ResourcePods || r.onNodes.Has(name):
	case r.isDerived(name):
		return true
	case r.isRequested(name):
		if amount > 0 && slices.ContainsFunc(r.rows, needsNodes) {
			r.failf(findingID("not-on-nodes", fr.Flavor, string(name)), at, "no node has %s, so no pod that asks for it can run%s; its quota was measured with Workloads. If only those use it, accept this finding; %s",
				name, suggestion(string(name), strings.Split(joinNames(r.onNodes.UnsortedList(), " "), " ")), poolAdvice)
		}
	case meant != "":
		r.failf(findingID("not-a-resource", string(name)), at,
			"the %s has quota for %q, which no pod can ask for; did you mean %q? If Kueue's Configuration makes it, name that file too", m.Source, name, meant)
	default:
		return true
	}
	return false
}

// checkReplacedQuotas reports a problem if a flavor's transformed quotas add up to more devices than its nodes have. It only compares sums and places no pod,
// because it is not known which devices the teams would request.
func (r *Result) checkReplacedQuotas() {
	for _, of := range r.rows {
		for _, output := range resourcesOf(of.nominal) {
			if of.runs != yes || !of.quotaOnly.Has(output) || r.hasCheck(of.queue, of.FlavorName, provisioningController) {
				continue
			}
			var size int64
			for name, charge := range r.policy.replacedBy(output) {
				size += of.nodes.sizeOf(of.flavor)[name] * charge
			}
			if size == 0 {
				continue
			}
			members := slices.DeleteFunc(r.members(), func(m *member) bool {
				nominal := m.Quota(of.flavorResource(output)).Nominal
				return nominal == 0 || nominal/noLimitFactor >= size
			})
			guaranteed := lists.Sum(members, func(m *member) int64 { return m.Quota(of.flavorResource(output)).Nominal })
			if guaranteed > size {
				r.failf(findingID("guarantee", of.FlavorName, string(output)), quotaPos(members[0], of.flavorResource(output)), "%s %s of the flavor %s are promised, and the devices of its nodes count as only %s",
					quantityText(output, guaranteed), output, of.FlavorName, quantityText(output, size))
			}
		}
	}
}
