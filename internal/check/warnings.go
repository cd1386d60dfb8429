package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// warnAboutUnusualSettings warns about settings that are valid but usually a mistake, and about the assumptions behind the table.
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
		r.warnf(findingID("held", of.queue.Name), of.queue.Source.at("spec.stopPolicy"), "the %s is held, so it admits nothing and was not measured", of.queue.Source)
	case of.runs == runsElsewhere:
		r.warnf(findingID("runs-elsewhere", of.queue.Name), checksPos(of.queue),
			"the %s sends its work to other clusters, so only its quota was measured; check those clusters too", of.queue.Source)
	case of.runs == ifProvisioned:
		r.warnf(findingID("on-demand", of.queue.Name, of.FlavorName), of.flavor.at("spec.nodeLabels"),
			"the nodes of the %s were assumed to be provisioned on demand, so only the quota of the %s was measured; %s", of.flavor.document, of.queue.Source, poolAdvice)
	}
	if uncovered := of.uncovered(); len(uncovered) > 0 && of.isMeasurable() {
		r.warnf(findingID("uncovered", of.queue.Name), of.queue.Source.at("spec.resourceGroups"),
			"the %s does not cover %s, so a Job that asks for any waits for ever", of.queue.Source, joinNames(uncovered, " or "))
	}
}

// uncovered returns CPU, memory or both, if the queue does not cover them. Kueue never admits a Job that requests an uncovered resource.
func (r *row) uncovered() []corev1.ResourceName {
	return slices.DeleteFunc(slices.Clone(basics), func(name corev1.ResourceName) bool {
		return r.alone().rowOf(name) != nil || r.policy.allowsUncovered(name)
	})
}

func (r *Result) warnAboutReclaims(of *row) {
	for _, each := range of.reclaims {
		id, at := findingID("takes-back", of.queue.Name, of.FlavorName), of.queue.Source.at("spec.preemption.reclaimWithinCohort")
		lends := fmt.Sprintf("the %s lends its quota of %s, and", of.queue.Source, of.FlavorName)
		if each.owner != of.queue {
			id = findingID(id, each.owner.Name)
			lends = fmt.Sprintf("the %s lends its quota of %s, and its %s", each.owner.Source, of.FlavorName, of.queue.Source)
		}
		mayPreempt := !slices.Contains([]string{"", "Never"}, of.queue.Spec.Preemption.ReclaimWithinCohort)
		switch {
		case each.verdict == no && mayPreempt && len(each.borrows) > 0:
			r.warnf(id, of.alone().rowOf(each.borrows[0]).quotaAt(each.borrows[0]),
				"%s cannot take it back, because its Jobs must borrow their %s, and work that borrows may not reclaim quota; give it some of its own",
				lends, joinNames(each.borrows, " and "))
		case each.verdict == no:
			r.warnf(id, at, "%s cannot take it back until the borrowers' work ends; see preemption.reclaimWithinCohort", lends)
		case each.verdict == fromLowerPriority:
			r.warnf(id, at, "%s takes it back only from work of lower priority", lends)
		case each.verdict == notMeasured && len(of.failed) == 0:
			r.warnf(findingID("takes-back-not-measured", of.queue.Name, of.FlavorName), at,
				"whether the %s takes back its quota of %s was not measured, because the other queues could not be made to borrow it", of.queue.Source, of.FlavorName)
		}
	}
}

// warnAboutFlavorChoice warns if an ordinary Job would not get the flavor that the probe selected through the marker taint.
func (r *Result) warnAboutFlavorChoice(of *row) {
	isPlain := func(other *row) bool { return other.flavor != nil && other.flavor.spec.TopologyName == "" }
	if of.hasTopology() && slices.ContainsFunc(of.siblings, isPlain) {
		r.warnf(findingID("needs-topology-annotation", of.queue.Name, of.FlavorName), of.queue.Source.at(of.Path+".name"),
			"only a Job with a topology annotation gets the flavor %s of the %s, because the queue also has flavors without a topology", of.FlavorName, of.queue.Source)
	}
	for _, name := range of.deviceNames() {
		if of.needsOtherDevice(name) {
			otherDevices := slices.DeleteFunc(slices.Clone(of.shapeFor(name).devices), func(device corev1.ResourceName) bool { return device == name })
			r.warnf(findingID("needs-device", of.queue.Name, of.FlavorName, string(name)), of.queue.Source.at(of.Path),
				"a pod of the %s reaches the nodes with %s only if it also asks for %s", of.queue.Source, name, joinNames(otherDevices, " and "))
		}
		requested, _ := of.alone().with(of, name)
		// Kueue takes the first flavor with quota whose taints the Job tolerates, and does not look at the labels of the other groups' flavors.
		offered := slices.DeleteFunc(requested.withBasics(), func(s shape) bool {
			return !s.hasQuota() || s.mixesTopology() || slices.ContainsFunc(s.flavors()[1:], func(f *flavor) bool {
				return !capacity.Tolerates(slices.Concat(requested.tolerations(), f.spec.Tolerations), f.spec.NodeTaints)
			})
		})
		if len(offered) > 1 && !offered[0].shouldRun() && slices.ContainsFunc(offered, shape.shouldRun) {
			other := offered[0].rows[1]
			r.warnf(findingID("flavor-order", of.queue.Name, of.FlavorName, other.FlavorName), of.queue.Source.at(other.Path+".name"),
				"a Job of the %s that asks for %s of the flavor %s first gets the flavor %s, and no node suits both; it runs only if its nodeSelector rules that flavor out",
				of.queue.Source, name, of.FlavorName, other.FlavorName)
		}
	}
}

// warnAboutRoom warns if Kueue can admit more work than the nodes can hold.
func (r *Result) warnAboutRoom(of *row) {
	if len(of.failed) > 0 || of.hasTopology() {
		return
	}
	most := only(of.limited(of.maxQuota), func(name corev1.ResourceName) bool {
		return !of.quotaOnly.Has(name) && of.maxQuota[name] > of.nominal[name]
	})
	if lacking := of.room.Lacks(most); lacking != "" {
		r.warnf(findingID("borrows-beyond-nodes", of.queue.Name, of.FlavorName), of.quotaAt(lacking),
			"by borrowing, the %s is admitted %s %s of %s, and those nodes have only %s; the rest would wait as pods",
			of.queue.Source, quantityText(lacking, most[lacking]), lacking, of.FlavorName, quantityText(lacking, of.room[lacking]))
	}
	for _, name := range resourcesOf(of.room) {
		if !of.isUnlimited(name, of.maxQuota[name]) || of.policy.ignores(name) {
			continue
		}
		if i := slices.IndexFunc(r.rows, func(other *row) bool {
			return other.flavor == of.flavor && other.queue != of.queue && other.guaranteed[name] > 0
		}); i >= 0 {
			r.warnf(findingID("no-limit", of.queue.Name, of.FlavorName, string(name)), of.quotaAt(name),
				"the %s has no limit on %s, so its pods can take the room that is guaranteed to the %s", of.queue.Source, name, r.rows[i].queue.Source)
		}
	}
}

func (r *Result) warnAboutCohort(queue *member) {
	cohort, field := queue.ParentName()
	if !r.hasLocalQueue(queue) {
		effect := "it can only lend its quota"
		if cohort == "" {
			effect = "nobody can use its quota"
		}
		r.warnf(findingID("unreachable", queue.Name), queue.Source.Pos, "the %s has no namespaceSelector, and so takes no namespace; %s", queue.Source, effect)
	}
	if cohort == "" {
		return
	}
	others := slices.DeleteFunc(queue.Root().Subtree(), func(m *member) bool { return m == queue || len(m.Flavors) == 0 })
	hasCommonQuota := func(other *member) bool {
		return slices.ContainsFunc(other.FlavorResources(), func(fr kueue.FlavorResource) bool { return slices.Contains(queue.FlavorResources(), fr) })
	}
	switch {
	case len(queue.Parent.Children) == 1 && queue.Parent.Source == nil:
		r.warnf(findingID("alone-in-cohort", queue.Name), queue.Source.at(field),
			"the %s is alone in the cohort %q, so it neither borrows nor lends%s", queue.Source, cohort, suggestion(cohort, slices.Sorted(maps.Keys(r.cohorts))))
	case len(others) > 0 && len(queue.Flavors) > 0 && !slices.ContainsFunc(others, hasCommonQuota):
		flavors := lists.Map(queue.Flavors, func(entry kueue.FlavorQuotas) string { return entry.FlavorName })
		r.warnf(findingID("no-common-flavor", queue.Name), queue.Source.at(field),
			"the %s shares no flavor with the rest of the cohort %q, so it neither borrows nor lends; to borrow a flavor, a queue must list it, if need be with a quota of 0, and this one lists only %s",
			queue.Source, cohort, strings.Join(flavors, ", "))
	}
}

// warnAboutUnusedQuota warns about quota of a Cohort that no queue of its tree may borrow.
func (r *Result) warnAboutUnusedQuota(cohort *member) {
	for _, fr := range cohort.FlavorResources() {
		own := cohort.Quota(fr)
		canBorrow := func(queue *member) bool {
			_, field := queue.QuotaSpec(fr)
			mayBorrow := cohort.Contains(queue) || own.Lendable() > 0
			return r.clusterQueues[queue.Name] == queue && field != "" && mayBorrow && queue.Quota(fr).Max() > queue.Quota(fr).Nominal
		}
		if own.Nominal > 0 && !slices.ContainsFunc(cohort.Root().Subtree(), canBorrow) {
			r.warnOnce(findingID("unused-quota", cohort.Name, fr.Flavor), quotaPos(cohort, fr), "no ClusterQueue may borrow the %s of the flavor %s that the %s has, so nobody can use it", fr.Resource, fr.Flavor, cohort.Source)
		}
	}
}
