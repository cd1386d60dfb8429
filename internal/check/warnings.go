package check

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// warnOfTheRarelyMeant looks for what is legal, and mostly a slip.
func (r *Result) warnOfTheRarelyMeant() {
	for _, each := range r.rows {
		r.warnOfRow(each)
	}
	for _, queue := range byName(r.clusterQueues) {
		r.warnOfQueue(queue)
	}
	for _, f := range byName(r.flavors) {
		usesFlavor := func(h *holder) bool {
			return slices.ContainsFunc(h.shares, func(s share) bool { return s.flavor == f.name })
		}
		if !slices.ContainsFunc(byName(r.clusterQueues), usesFlavor) {
			r.warnf("", f.Pos, "no ClusterQueue uses the %s", f.document)
		}
	}
}

func (r *Result) warnOfRow(of *row) {
	switch of.takesBack {
	case no:
		r.warnf("", of.queue.at("spec.preemption.reclaimWithinCohort"),
			"the %s lends its quota of %s, and cannot take it back until the borrowers' work ends; see preemption.reclaimWithinCohort", of.queue.document, of.share.flavor)
	case fromLowerPriority:
		r.warnf("", of.queue.at("spec.preemption.reclaimWithinCohort"),
			"the %s lends its quota of %s, and takes it back only from work of lower priority", of.queue.document, of.share.flavor)
	}
	if of.runs == yes && len(of.failed) == 0 && !of.hasTopology() {
		if lacking := of.room().Lacks(of.mostByQuota()); lacking != "" {
			r.warnf("", of.quotaAt(lacking), "by borrowing, the %s is admitted %s %s of %s, and those nodes have only %s; the rest would wait as pods", of.queue.document,
				quantityText(lacking, of.mostByQuota()[lacking]), lacking, of.share.flavor, quantityText(lacking, of.room()[lacking]))
		}
	}
}

func (r *Result) warnOfQueue(queue *holder) {
	cohort, field := queue.parentName()
	if cohort != "" && len(queue.parent.children) == 1 && queue.parent.document == nil {
		r.warnf("", queue.at(field), "the %s is alone in the cohort %q, so it neither borrows nor lends%s", queue.document, cohort, suggestion(cohort, slices.Sorted(maps.Keys(r.cohorts))))
	}
	if !r.hasLocalQueue(queue) {
		if cohort == "" {
			r.warnf("", queue.Pos, "no LocalQueue leads to the %s, and it is in no cohort, so nobody can use its quota", queue.document)
		}
		return
	}
	uncovered := sets.New("cpu", "memory")
	for _, share := range queue.shares {
		for _, quota := range share.quotas {
			uncovered.Delete(string(quota.Name))
		}
	}
	resources := kube.Field[map[string]any](&kube.Object{Object: r.profile.Components["kueue"].Settings}, "config", "resources")
	if len(uncovered) > 0 && resources["excludeResourcePrefixes"] == nil && resources["quotaCheckStrategy"] == nil {
		r.warnf("", queue.at("spec.resourceGroups"), "the %s does not cover %s, so a Job that asks for any waits for ever", queue.document, strings.Join(sets.List(uncovered), " or "))
	}
}
