package checker

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// reportLenders reports a problem for each Cohort or lending queue whose quota of a flavor could not be used in full.
func (r *round) reportLenders() {
	lent := lists.Filter(r.guarantees, func(g *guarantee) bool { return !g.isOwn })
	for _, guarantees := range lists.Group(lent, isSameQuota) {
		if g := lists.Find(guarantees, func(g *guarantee) bool { return g.got.Lacks(g.amounts) != "" }); g != nil {
			r.reportShortfall(g.row, guarantees, g.got.Lacks(g.amounts))
		}
	}
}

func isSameQuota(a, b *guarantee) bool { return a.owner == b.owner && a.row.flavor == b.row.flavor }

func totalGuaranteed(guarantees []*guarantee, name corev1.ResourceName) int64 {
	return lists.Sum(guarantees, func(g *guarantee) int64 { return g.amounts[name] })
}

// reportShortfall reports why the guarantees of one owner and flavor got too little of a resource. The parameter "of" is one of the affected rows.
func (r *round) reportShortfall(of *row, guarantees []*guarantee, lacking corev1.ResourceName) {
	first := guarantees[0]
	var got, guaranteed capacity.Amounts
	for _, g := range guarantees {
		got, guaranteed = capacity.Sum(got, g.got), capacity.Sum(guaranteed, g.amounts)
	}
	// The ID names every resource that is short, so that accepting a lack of CPU does not hide a later lack of GPUs.
	short := capacity.Only(guaranteed, func(name corev1.ResourceName) bool { return got[name] < guaranteed[name] })
	id := check.FindingID("guarantee", first.owner.Name, of.FlavorName, capacity.JoinNames(capacity.Names(short), "+"))
	at, reason := quotaPos(first.owner, of.flavorResource(lacking)), r.reasons[first.row]
	if !first.isOwn {
		reason = r.reasons[of]
	}
	var hint string
	isCertain := true
	switch limit := first.limits[lacking]; {
	case of.rules.resourceQuota != nil && (limit == limitResourceQuota || strings.Contains(reason.Message, "exceeded quota")):
		at, hint = of.rules.resourceQuota.At("spec.hard"), fmt.Sprintf(", because the %s allows less than the quota at %s", of.rules.resourceQuota, at)
	case limit == limitTransformation && of.affordable(nil, capacity.Amounts{lacking: guaranteed[lacking]})[lacking] < guaranteed[lacking]:
		hint = ", because a transformation also charges it to another quota, which is too small for that"
	case limit == limitTransformation:
		hint, isCertain = ", because it is also charged to a quota that it shares with others, and that is used up", false
	case r.mayGetNodes(of):
		hint, isCertain = r.whyNoRoom(of, lacking)+"\n  the rest was assumed to be provisioned on demand; "+poolAdvice, false
	default:
		hint = r.whyNoRoom(of, lacking)
	}
	subject, text := "the "+of.String(), fmt.Sprintf("cannot use the whole nominal quota, and gets %s%s%s", capacity.DescribePart(got, guaranteed), hint, reason)
	if !first.isOwn {
		subject = fmt.Sprintf("the queues that borrow the flavor %s from the %s", of.FlavorName, first.owner.Source)
		if first.owner == of.queue {
			subject = fmt.Sprintf("the LocalQueues that divide the flavor %s of the %s", of.FlavorName, first.owner.Source)
		}
		text = strings.Replace(text, "the whole nominal quota, and gets", "its whole nominal quota, and get", 1)
	}
	switch {
	case !isCertain:
		r.Warnf("unsure-"+id, at, "%s %s", subject, text)
	case first.isOwn:
		of.fail(id, at, "%s", text)
	default:
		r.Failf(id, at, "%s %s", subject, text)
	}
}

// mayGetNodes reports whether an autoscaler adds nodes for a row's pods, and no profile gives the size of the pool.
func (r *round) mayGetNodes(of *row) bool {
	return slices.ContainsFunc(of.siblings, func(other *row) bool {
		return (other == of || other.Group != of.Group) && other.flavor != nil && r.hasCheck(of.queue, other.FlavorName, provisioningController) && !r.hasPoolFor(other.flavor)
	})
}

// whyNoRoom returns a hint that lists the guarantees on a row's nodes, if they exceed what the nodes have. Otherwise it returns "". It omits guarantees that
// could also use other nodes, if the remaining guarantees already exceed these nodes.
func (r *round) whyNoRoom(of *row, lacking corev1.ResourceName) string {
	room, isOnNodes := of.room[lacking]
	if !isOnNodes {
		return ""
	}
	confined, overlapping := r.guaranteesOn(of.nodesFor(lacking), lacking)
	for _, guarantees := range [][]*guarantee{confined, overlapping} {
		if guaranteed := totalGuaranteed(guarantees, lacking); guaranteed > room {
			return fmt.Sprintf(", because its nodes have %s %s, and %s are promised on them:\n    %s",
				capacity.QuantityText(lacking, room), lacking, capacity.QuantityText(lacking, guaranteed), strings.Join(listGuarantees(guarantees, lacking), "\n    "))
		}
	}
	return ""
}

// guaranteesOn returns the guarantees of a resource that can use only the given nodes, and those that can use at least one of them.
func (r *round) guaranteesOn(nodes []capacity.Node, name corev1.ResourceName) (confined, overlapping []*guarantee) {
	hostnames := sets.New(lists.Map(nodes, hostnameOf)...)
	// Rows with the same flavor and the same room have the same nodes, so compute the overlap once for them.
	type reached struct {
		flavor *flavor
		room   int64
	}
	roomAmong := map[reached]int64{}
	for _, g := range r.guarantees {
		if g.onNodes()[name] == 0 {
			continue
		}
		key := reached{g.row.flavor, g.row.room[name]}
		if _, isKnown := roomAmong[key]; !isKnown {
			roomAmong[key] = 0
			for _, node := range g.row.nodesFor(name) {
				if hostnames.Has(hostnameOf(node)) {
					roomAmong[key] += capacity.WholeUnits(name, node.Free[name])
				}
			}
		}
		if roomAmong[key] == key.room {
			confined = append(confined, g)
		}
		if roomAmong[key] == key.room || roomAmong[key] > 0 {
			overlapping = append(overlapping, g)
		}
	}
	return confined, overlapping
}

// listGuarantees returns a line for each quota, up to a limit.
func listGuarantees(guarantees []*guarantee, name corev1.ResourceName) (lines []string) {
	const maxLines = 10
	quotas := lists.Group(guarantees, isSameQuota)
	for _, same := range quotas[:min(len(quotas), maxLines)] {
		g := same[0]
		lines = append(lines, fmt.Sprintf("%s to %s at %s", capacity.QuantityText(name, totalGuaranteed(same, name)), g.owner.Name, quotaPos(g.owner, g.row.flavorResource(name))))
	}
	if len(quotas) > maxLines {
		lines = append(lines, fmt.Sprintf("and the rest to %d more", len(quotas)-maxLines))
	}
	return lines
}
