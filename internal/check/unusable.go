package check

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// usualResources has the name that pods ask for, by a word that people write for it.
var usualResources = map[string]string{
	"cpu": "cpu", "cpus": "cpu", "memory": "memory", "mem": "memory", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu", "tpu": "google.com/tpu",
}

// checkQuotas fails a quota that no real Job can use. The probes cannot ask for such a one, or can get by on borrowing.
func (r *Result) checkQuotas() {
	for _, h := range slices.Concat(byName(r.cohorts), byName(r.clusterQueues)) {
		for _, share := range h.shares {
			for i, quota := range share.quotas {
				r.checkQuota(h, h.at(fmt.Sprintf("%s.resources[%d].nominalQuota", share.field, i)), quota)
			}
		}
	}
}

func (r *Result) checkQuota(h *holder, at yamlfile.Pos, quota resourceQuota) {
	// No container starts with less memory.
	const leastMemory = 1 << 20
	hasFailedThere := func(each *row) bool { return len(each.failed) > 0 && each.failed[0].At == at.String() }
	meant := usualResources[strings.ToLower(string(quota.Name))]
	switch amount := amountOf(quota.Name, quota.NominalQuota); {
	case quota.Name == corev1.ResourceMemory && amount > 0 && amount < leastMemory && !slices.ContainsFunc(r.rows, hasFailedThere):
		r.refusef(at, "the memory quota of the %s is %d bytes, in which no Job can run; give it a unit such as Gi", h.document, amount)
	case r.isRequested(quota.Name) || quota.Name == corev1.ResourcePods:
	case meant != "" && !r.derived.Has(quota.Name):
		r.refusef(at, "the %s has quota for %q, which no pod can ask for; did you mean %q? If Kueue's Configuration makes it, name that file too", h.document, quota.Name, meant)
	default:
		r.warnf("", at, "the quota for %s was not measured, because no pod asks for that itself", quota.Name)
	}
}
