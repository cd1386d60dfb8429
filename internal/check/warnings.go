package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// warnAboutUnusualSettings looks for what is legal, and mostly a mistake. It also names what the table takes for granted.
func (r *Result) warnAboutUnusualSettings() {
	for _, each := range r.rows {
		r.warnAboutAssumptions(each)
		r.warnAboutReclaims(each)
		if each.runs == yes {
			r.warnAboutFlavorChoice(each)
			r.warnAboutRoom(each)
		}
	}
	for _, queue := range byName(r.clusterQueues) {
		r.warnAboutCohort(queue)
	}
	for _, cohort := range byName(r.cohorts) {
		r.warnAboutUnusedQuota(cohort)
	}
	for _, f := range byName(r.flavors) {
		if len(r.usersOf(f)) == 0 {
			r.warnf(findingID("unused-flavor", f.name), f.Pos, "no ClusterQueue uses the %s", f.document)
		}
	}
}

func (r *Result) warnAboutAssumptions(of *row) {
	switch {
	case of.runs == held && isStopped(of.local.spec.StopPolicy):
		r.warnf(findingID("held", of.local.namespace, of.local.name), of.local.at("spec.stopPolicy"), "the %s is held, so it admits nothing and was not measured", of.local.document)
	case of.runs == held:
		r.warnf(findingID("held", of.queue.name), of.queue.at("spec.stopPolicy"), "the %s is held, so it admits nothing and was not measured", of.queue.document)
	case of.runs == runsElsewhere:
		r.warnf(findingID("runs-elsewhere", of.queue.name), of.queue.at(checksField(of.queue.document)),
			"the %s sends its work to other clusters, so only its quota was measured; check those clusters too", of.queue.document)
	case of.runs == ifProvisioned:
		r.warnf(findingID("on-demand", of.queue.name, of.share.flavor), of.flavor.at("spec.nodeLabels"),
			"the nodes of the %s were taken to be provisioned on demand, so only the quota of the %s was measured; %s", of.flavor.document, of.queue.document, poolRemedy)
	}
	if uncovered := of.uncovered(); len(uncovered) > 0 && of.isMeasurable() {
		r.warnf(findingID("uncovered", of.queue.name), of.queue.at("spec.resourceGroups"),
			"the %s does not cover %s, so a Job that asks for any waits for ever", of.queue.document, joinNames(uncovered, " or "))
	}
}

// uncovered returns CPU and memory, as far as Kueue would never admit a Job of the row that asks for them.
func (r *row) uncovered() []corev1.ResourceName {
	return slices.DeleteFunc(slices.Clone(basics), func(name corev1.ResourceName) bool {
		return r.alone().rowOf(name) != nil || r.policy.allowsUncovered(name)
	})
}

func (r *Result) warnAboutReclaims(of *row) {
	for _, each := range of.reclaims {
		id, at := findingID("takes-back", of.queue.name, of.share.flavor), of.queue.at("spec.preemption.reclaimWithinCohort")
		lends := fmt.Sprintf("the %s lends its quota of %s, and", of.queue.document, of.share.flavor)
		if each.owner != of.queue {
			id = findingID(id, each.owner.name)
			lends = fmt.Sprintf("the %s lends its quota of %s, and its %s", each.owner.document, of.share.flavor, of.queue.document)
		}
		mayPreempt := !slices.Contains([]string{"", "Never"}, of.queue.spec.Preemption.ReclaimWithinCohort)
		switch {
		case each.verdict == no && mayPreempt && len(each.borrows) > 0:
			r.warnf(id, of.alone().rowOf(each.borrows[0]).quotaAt(each.borrows[0]),
				"%s cannot take it back, because its Jobs must borrow their %s, and Kueue lets no work that borrows reclaim quota; give it some of its own",
				lends, joinNames(each.borrows, " and "))
		case each.verdict == no:
			r.warnf(id, at, "%s cannot take it back until the borrowers' work ends; see preemption.reclaimWithinCohort", lends)
		case each.verdict == fromLowerPriority:
			r.warnf(id, at, "%s takes it back only from work of lower priority", lends)
		case each.verdict == notMeasured && len(of.failed) == 0:
			r.warnf(findingID("takes-back-not-measured", of.queue.name, of.share.flavor), at,
				"whether the %s takes back its quota of %s was not measured, because its neighbours could not be made to borrow it", of.queue.document, of.share.flavor)
		}
	}
}

// warnAboutFlavorChoice looks for a flavor that the probe reached by choosing, and that an ordinary Job does not.
func (r *Result) warnAboutFlavorChoice(of *row) {
	isPlain := func(other *row) bool { return other.flavor != nil && other.flavor.spec.TopologyName == "" }
	if of.hasTopology() && slices.ContainsFunc(of.siblings, isPlain) {
		r.warnf(findingID("needs-topology-annotation", of.queue.name, of.share.flavor), of.queue.at(of.field+".name"),
			"only a Job with a topology annotation gets the flavor %s of the %s, because the queue also has flavors without a topology", of.share.flavor, of.queue.document)
	}
	for _, name := range of.deviceNames() {
		if of.needsCarrier(name) {
			carriers := slices.DeleteFunc(slices.Clone(of.shapeFor(name).devices), func(device corev1.ResourceName) bool { return device == name })
			r.warnf(findingID("needs-device", of.queue.name, of.share.flavor, string(name)), of.queue.at(of.field),
				"a pod of the %s reaches the nodes with %s only if it also asks for %s", of.queue.document, name, joinNames(carriers, " and "))
		}
		asked, _ := of.alone().with(of, name)
		// Kueue takes the first flavor with quota whose taints the Job tolerates, and does not look at the labels of the other groups' flavors.
		offered := slices.DeleteFunc(asked.completions(), func(s shape) bool {
			return !s.hasQuota() || s.mixesTopology() || slices.ContainsFunc(s.flavors()[1:], func(f *flavor) bool {
				return !capacity.Tolerates(slices.Concat(asked.tolerations(), f.spec.Tolerations), f.spec.NodeTaints)
			})
		})
		if len(offered) > 1 && !offered[0].isPromising() && slices.ContainsFunc(offered, shape.isPromising) {
			other := offered[0].rows[1]
			r.warnf(findingID("flavor-order", of.queue.name, of.share.flavor, other.share.flavor), of.queue.at(other.field+".name"),
				"a Job of the %s that asks for %s of the flavor %s first gets the flavor %s, and no node suits both; it runs only if its nodeSelector rules that flavor out",
				of.queue.document, name, of.share.flavor, other.share.flavor)
		}
	}
}

// warnAboutRoom looks for quota that Kueue gives and the nodes do not have.
func (r *Result) warnAboutRoom(of *row) {
	if len(of.failed) > 0 || of.hasTopology() {
		return
	}
	most := only(of.limited(of.most), func(name corev1.ResourceName) bool { return !of.counted.Has(name) && of.most[name] > of.nominal[name] })
	if lacking := of.room.Lacks(most); lacking != "" {
		r.warnf(findingID("borrows-beyond-nodes", of.queue.name, of.share.flavor), of.quotaAt(lacking),
			"by borrowing, the %s is admitted %s %s of %s, and those nodes have only %s; the rest would wait as pods",
			of.queue.document, quantityText(lacking, most[lacking]), lacking, of.share.flavor, quantityText(lacking, of.room[lacking]))
	}
	for _, name := range resourcesOf(of.room) {
		if !of.isNoLimit(name, of.most[name]) || of.policy.ignores(name) {
			continue
		}
		if i := slices.IndexFunc(r.rows, func(other *row) bool {
			return other.flavor == of.flavor && other.queue != of.queue && other.guaranteed[name] > 0
		}); i >= 0 {
			r.warnf(findingID("no-limit", of.queue.name, of.share.flavor, string(name)), of.quotaAt(name),
				"the %s has no limit on %s, so its pods can take the room that is guaranteed to the %s", of.queue.document, name, r.rows[i].queue.document)
		}
	}
}

func (r *Result) warnAboutCohort(queue *holder) {
	cohort, field := queue.parentName()
	if !r.hasLocalQueue(queue) {
		effect := "it can only lend its quota"
		if cohort == "" {
			effect = "nobody can use its quota"
		}
		r.warnf(findingID("unreachable", queue.name), queue.Pos, "the %s has no namespaceSelector, and so takes no namespace; %s", queue.document, effect)
	}
	if cohort == "" {
		return
	}
	others := slices.DeleteFunc(queue.root().subtree(), func(h *holder) bool { return h == queue || len(h.shares) == 0 })
	sharesPool := func(other *holder) bool {
		return slices.ContainsFunc(other.pools(), func(p pool) bool { return slices.Contains(queue.pools(), p) })
	}
	switch {
	case len(queue.parent.children) == 1 && queue.parent.document == nil:
		r.warnf(findingID("alone-in-cohort", queue.name), queue.at(field),
			"the %s is alone in the cohort %q, so it neither borrows nor lends%s", queue.document, cohort, suggestion(cohort, slices.Sorted(maps.Keys(r.cohorts))))
	case len(others) > 0 && len(queue.shares) > 0 && !slices.ContainsFunc(others, sharesPool):
		var flavors []string
		for _, share := range queue.shares {
			flavors = append(flavors, share.flavor)
		}
		r.warnf(findingID("no-common-flavor", queue.name), queue.at(field),
			"the %s shares no flavor with the rest of the cohort %q, so it neither borrows nor lends; to borrow a flavor, a queue must list it, if need be with a quota of 0, and this one lists only %s",
			queue.document, cohort, strings.Join(flavors, ", "))
	}
}

// warnAboutUnusedQuota looks for quota of a Cohort that no queue of its tree may borrow.
func (r *Result) warnAboutUnusedQuota(cohort *holder) {
	for _, p := range cohort.pools() {
		own := cohort.account(p)
		canBorrow := func(queue *holder) bool {
			_, field := queue.quotaIn(p)
			isReached := cohort.contains(queue) || own.kept < own.subtree
			return r.clusterQueues[queue.name] == queue && field != "" && isReached && ledger(nil).available(queue.account(p)) > queue.account(p).nominal
		}
		if own.nominal > 0 && !slices.ContainsFunc(cohort.root().subtree(), canBorrow) {
			r.warnOnce(findingID("unused-quota", cohort.name, p.flavor), cohort.quotaAt(p), "no ClusterQueue may borrow the %s of the flavor %s that the %s has, so nobody can use it", p.resource, p.flavor, cohort.document)
		}
	}
}
