package checker

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// checkQuotas reports a problem for each quota that no real Job can use, and warns about quotas that were measured only with Workloads.
func (r *measurement) checkQuotas() {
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
		r.Warnf(check.FindingID("quota-only"), first, "no pod asks for these resources by name, so their quotas were measured only with Workloads that do, and not on nodes: %s", capacity.JoinNames(quotaOnlyNames, ", "))
	}
}

// checkQuota checks one quota. It returns true if the quota is valid, but no pod requests its resource by name.
func (r *measurement) checkQuota(m *member, fr kueue.FlavorResource) (isQuotaOnly bool) {
	name, at, amount := fr.Resource, quotaPos(m, fr), m.Quota(fr).Nominal
	hasFailedThere := func(each *row) bool {
		return slices.ContainsFunc(each.failed, func(f report.Finding) bool { return f.At == at.String() })
	}
	// Only rows that run on this cluster need nodes. A row that cannot run at all already has a problem reported.
	needsNodes := func(each *row) bool {
		return each.FlavorName == fr.Flavor && each.maxQuota[name] > 0 && m.Root().Contains(each.queue) && (each.runs == check.Yes || each.runs == quotaOnly)
	}
	meant := capacity.UsualName(name)
	switch {
	case name == corev1.ResourceMemory && amount > 0 && amount < capacity.MinMemory && !slices.ContainsFunc(r.rows, hasFailedThere):
		r.Failf(check.FindingID("memory-unit", m.Name, fr.Flavor), at, "the memory quota of the %s is %d bytes, in which no Job can run; give it a unit such as Gi", m.Source, amount)
	case r.policy.ignores(name) && amount > 0:
		r.WarnOnce(check.FindingID("ignored-quota", string(name)), at, "the quota for %s limits nothing, because Kueue's Configuration excludes or replaces that resource", name)
	case capacity.IsBasic(name) || name == corev1.ResourcePods || r.onNodes.Has(name):
	case r.isDerived(name):
		return true
	case r.isRequested(name):
		if amount > 0 && slices.ContainsFunc(r.rows, needsNodes) {
			r.Failf(check.FindingID("not-on-nodes", fr.Flavor, string(name)), at, "no node has %s, so no pod that asks for it can run%s; its quota was measured with Workloads. If only those use it, accept this finding; %s",
				name, check.Suggestion(string(name), strings.Split(capacity.JoinNames(r.onNodes.UnsortedList(), " "), " ")), poolAdvice)
		}
	case meant != "":
		r.Failf(check.FindingID("not-a-resource", string(name)), at,
			"the %s has quota for %q, which no pod can ask for; did you mean %q? If Kueue's Configuration makes it, name that file too", m.Source, name, meant)
	default:
		return true
	}
	return false
}

// checkReplacedQuotas reports a problem if a flavor's transformed quotas add up to more devices than its nodes have. It only compares sums and places no pod,
// because it is not known which devices the teams would request.
func (r *measurement) checkReplacedQuotas() {
	for _, of := range r.rows {
		for _, output := range capacity.Names(of.nominal) {
			if of.runs != check.Yes || !of.quotaOnly.Has(output) || r.hasCheck(of.queue, of.FlavorName, provisioningController) {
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
				r.Failf(check.FindingID("guarantee", of.FlavorName, string(output)), quotaPos(members[0], of.flavorResource(output)), "%s %s of the flavor %s are promised, and the devices of its nodes count as only %s",
					capacity.QuantityText(output, guaranteed), output, of.FlavorName, capacity.QuantityText(output, size))
			}
		}
	}
}
