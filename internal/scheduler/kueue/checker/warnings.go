package checker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// warnAboutUnusualSettings warns about settings that are valid but usually a mistake, and about the assumptions behind the table.
func (r *measurement) warnAboutUnusualSettings() {
	for _, each := range r.rows {
		r.warnAboutAssumptions(each)
		r.warnAboutReclaims(each)
		if each.runs == check.Yes {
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
			r.Warnf(check.FindingID("unused-flavor", f.Name), f.Pos, "no ClusterQueue uses the %s", f.Document)
		}
	}
}

func (r *measurement) warnAboutAssumptions(of *row) {
	switch {
	case of.runs == check.Held && isStopped(of.local.spec.StopPolicy):
		r.Warnf(check.FindingID("held", of.local.Namespace, of.local.Name), of.local.At("spec.stopPolicy"), "the %s is held, so it admits nothing and was not measured", of.local.Document)
	case of.runs == check.Held:
		r.Warnf(check.FindingID("held", of.queue.Name), of.queue.Source.At("spec.stopPolicy"), "the %s is held, so it admits nothing and was not measured", of.queue.Source)
	case of.runs == runsElsewhere:
		r.Warnf(check.FindingID("runs-elsewhere", of.queue.Name), checksPos(of.queue),
			"the %s sends its work to other clusters, so only its quota was measured; check those clusters too", of.queue.Source)
	case of.runs == ifProvisioned:
		r.Warnf(check.FindingID("on-demand", of.queue.Name, of.FlavorName), of.flavor.At("spec.nodeLabels"),
			"the nodes of the %s were assumed to be provisioned on demand, so only the quota of the %s was measured; %s", of.flavor.Document, of.queue.Source, poolAdvice)
	}
	if uncovered := of.uncovered(); len(uncovered) > 0 && of.isMeasurable() {
		r.Warnf(check.FindingID("uncovered", of.queue.Name), of.queue.Source.At("spec.resourceGroups"),
			"the %s does not cover %s, so a Job that asks for any waits for ever", of.queue.Source, capacity.JoinNames(uncovered, " or "))
	}
}

// uncovered returns CPU, memory or both, if the queue does not cover them. Kueue never admits a Job that requests an uncovered resource.
func (r *row) uncovered() []corev1.ResourceName {
	return slices.DeleteFunc(slices.Clone(capacity.Basics), func(name corev1.ResourceName) bool {
		return r.alone().rowOf(name) != nil || r.policy.allowsUncovered(name)
	})
}

func (r *measurement) warnAboutReclaims(of *row) {
	for _, each := range of.reclaims {
		id, at := check.FindingID("takes-back", of.queue.Name, of.FlavorName), of.queue.Source.At("spec.preemption.reclaimWithinCohort")
		lends := fmt.Sprintf("the %s lends its quota of %s, and", of.queue.Source, of.FlavorName)
		if each.owner != of.queue {
			id = check.FindingID(id, each.owner.Name)
			lends = fmt.Sprintf("the %s lends its quota of %s, and its %s", each.owner.Source, of.FlavorName, of.queue.Source)
		}
		mayPreempt := !slices.Contains([]string{"", "Never"}, of.queue.Spec.Preemption.ReclaimWithinCohort)
		switch {
		case each.verdict == check.No && mayPreempt && len(each.borrows) > 0:
			r.Warnf(id, of.alone().rowOf(each.borrows[0]).quotaAt(each.borrows[0]),
				"%s cannot take it back, because its Jobs must borrow their %s, and work that borrows may not reclaim quota; give it some of its own",
				lends, capacity.JoinNames(each.borrows, " and "))
		case each.verdict == check.No:
			r.Warnf(id, at, "%s cannot take it back until the borrowers' work ends; see preemption.reclaimWithinCohort", lends)
		case each.verdict == fromLowerPriority:
			r.Warnf(id, at, "%s takes it back only from work of lower priority", lends)
		case each.verdict == check.NotMeasured && len(of.failed) == 0:
			r.Warnf(check.FindingID("takes-back-not-measured", of.queue.Name, of.FlavorName), at,
				"whether the %s takes back its quota of %s was not measured, because the other queues could not be made to borrow it", of.queue.Source, of.FlavorName)
		}
	}
}

// warnAboutFlavorChoice warns if an ordinary Job would not get the flavor that the probe selected through the marker taint.
func (r *measurement) warnAboutFlavorChoice(of *row) {
	isPlain := func(other *row) bool { return other.flavor != nil && other.flavor.spec.TopologyName == "" }
	if of.hasTopology() && slices.ContainsFunc(of.siblings, isPlain) {
		r.Warnf(check.FindingID("needs-topology-annotation", of.queue.Name, of.FlavorName), of.queue.Source.At(of.Path+".name"),
			"only a Job with a topology annotation gets the flavor %s of the %s, because the queue also has flavors without a topology", of.FlavorName, of.queue.Source)
	}
	for _, name := range of.deviceNames() {
		if of.needsOtherDevice(name) {
			otherDevices := slices.DeleteFunc(slices.Clone(of.shapeFor(name).devices), func(device corev1.ResourceName) bool { return device == name })
			r.Warnf(check.FindingID("needs-device", of.queue.Name, of.FlavorName, string(name)), of.queue.Source.At(of.Path),
				"a pod of the %s reaches the nodes with %s only if it also asks for %s", of.queue.Source, name, capacity.JoinNames(otherDevices, " and "))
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
			r.Warnf(check.FindingID("flavor-order", of.queue.Name, of.FlavorName, other.FlavorName), of.queue.Source.At(other.Path+".name"),
				"a Job of the %s that asks for %s of the flavor %s first gets the flavor %s, and no node suits both; it runs only if its nodeSelector rules that flavor out",
				of.queue.Source, name, of.FlavorName, other.FlavorName)
		}
	}
}

// warnAboutRoom warns if Kueue can admit more work than the nodes can hold.
func (r *measurement) warnAboutRoom(of *row) {
	if len(of.failed) > 0 || of.hasTopology() {
		return
	}
	most := capacity.Only(of.limited(of.maxQuota), func(name corev1.ResourceName) bool {
		return !of.quotaOnly.Has(name) && of.maxQuota[name] > of.nominal[name]
	})
	if lacking := of.room.Lacks(most); lacking != "" {
		r.Warnf(check.FindingID("borrows-beyond-nodes", of.queue.Name, of.FlavorName), of.quotaAt(lacking),
			"by borrowing, the %s is admitted %s %s of %s, and those nodes have only %s; the rest would wait as pods",
			of.queue.Source, capacity.QuantityText(lacking, most[lacking]), lacking, of.FlavorName, capacity.QuantityText(lacking, of.room[lacking]))
	}
	for _, name := range capacity.Names(of.room) {
		if !of.isUnlimited(name, of.maxQuota[name]) || of.policy.ignores(name) {
			continue
		}
		if i := slices.IndexFunc(r.rows, func(other *row) bool {
			return other.flavor == of.flavor && other.queue != of.queue && other.guaranteed[name] > 0
		}); i >= 0 {
			r.Warnf(check.FindingID("no-limit", of.queue.Name, of.FlavorName, string(name)), of.quotaAt(name),
				"the %s has no limit on %s, so its pods can take the room that is guaranteed to the %s", of.queue.Source, name, r.rows[i].queue.Source)
		}
	}
}

func (r *measurement) warnAboutCohort(queue *member) {
	cohort, field := queue.ParentName()
	if !r.hasLocalQueue(queue) {
		effect := "it can only lend its quota"
		if cohort == "" {
			effect = "nobody can use its quota"
		}
		r.Warnf(check.FindingID("unreachable", queue.Name), queue.Source.Pos, "the %s has no namespaceSelector, and so takes no namespace; %s", queue.Source, effect)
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
		r.Warnf(check.FindingID("alone-in-cohort", queue.Name), queue.Source.At(field),
			"the %s is alone in the cohort %q, so it neither borrows nor lends%s", queue.Source, cohort, check.Suggestion(cohort, slices.Sorted(maps.Keys(r.cohorts))))
	case len(others) > 0 && len(queue.Flavors) > 0 && !slices.ContainsFunc(others, hasCommonQuota):
		flavors := lists.Map(queue.Flavors, func(entry kueue.FlavorQuotas) string { return entry.FlavorName })
		r.Warnf(check.FindingID("no-common-flavor", queue.Name), queue.Source.At(field),
			"the %s shares no flavor with the rest of the cohort %q, so it neither borrows nor lends; to borrow a flavor, a queue must list it, if need be with a quota of 0, and this one lists only %s",
			queue.Source, cohort, strings.Join(flavors, ", "))
	}
}

// warnAboutUnusedQuota warns about quota of a Cohort that no queue of its tree may borrow.
func (r *measurement) warnAboutUnusedQuota(cohort *member) {
	for _, fr := range cohort.FlavorResources() {
		own := cohort.Quota(fr)
		canBorrow := func(queue *member) bool {
			_, field := queue.QuotaSpec(fr)
			mayBorrow := cohort.Contains(queue) || own.Lendable() > 0
			return r.clusterQueues[queue.Name] == queue && field != "" && mayBorrow && queue.Quota(fr).Max() > queue.Quota(fr).Nominal
		}
		if own.Nominal > 0 && !slices.ContainsFunc(cohort.Root().Subtree(), canBorrow) {
			r.WarnOnce(check.FindingID("unused-quota", cohort.Name, fr.Flavor), quotaPos(cohort, fr), "no ClusterQueue may borrow the %s of the flavor %s that the %s has, so nobody can use it", fr.Resource, fr.Flavor, cohort.Source)
		}
	}
}
