package check

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// reportLenders fails each Cohort or lending queue whose quota of a flavor could not be used in full.
func (r *round) reportLenders() {
	left := slices.DeleteFunc(slices.Clone(r.promises), func(p *promise) bool { return p.isOwn })
	for len(left) > 0 {
		first := left[0]
		isSame := func(p *promise) bool { return p.holder == first.holder && p.row.flavor == first.row.flavor }
		promises := slices.DeleteFunc(slices.Clone(left), func(p *promise) bool { return !isSame(p) })
		for _, p := range promises {
			if lacking := p.got.Lacks(p.amounts); lacking != "" {
				r.reportShortfall(p.row, promises, lacking)
				break
			}
		}
		left = slices.DeleteFunc(left, isSame)
	}
}

// reportShortfall words why the promises of one holder and flavor lack a resource. Of is a row through which they lack it.
func (r *round) reportShortfall(of *row, promises []*promise, lacking corev1.ResourceName) {
	first := promises[0]
	var got, promised capacity.Amounts
	for _, p := range promises {
		got, promised = sum(got, p.got), sum(promised, p.amounts)
	}
	// The ID names all that lacks, so that accepting a lack of CPU does not hide a later lack of GPUs.
	short := only(promised, func(name corev1.ResourceName) bool { return got[name] < promised[name] })
	id := findingID("guarantee", first.holder.name, of.share.flavor, joinNames(resourcesOf(short), "+"))
	at, reason := first.holder.quotaAt(of.pool(lacking)), r.reasons[first.row]
	if !first.isOwn {
		reason = r.reasons[of]
	}
	var hint string
	isCertain := true
	switch limit := first.limits[lacking]; {
	case of.rules.quota != nil && (limit == limitResourceQuota || strings.Contains(reason.reason, "exceeded quota")):
		at, hint = of.rules.quota.at("spec.hard"), fmt.Sprintf(", because the %s allows less than the quota at %s", of.rules.quota, at)
	case limit == limitTransformation && ledger(nil).affordable(of, capacity.Amounts{lacking: promised[lacking]})[lacking] < promised[lacking]:
		hint = ", because a transformation also charges it to another quota, which is too small for that"
	case limit == limitTransformation:
		hint, isCertain = ", because it is also charged to a quota that it shares with others, and that is used up", false
	case r.mayGetNodes(of):
		hint, isCertain = r.whyNoRoom(of, lacking)+"\n  the rest was taken to be provisioned on demand; "+poolRemedy, false
	default:
		hint = r.whyNoRoom(of, lacking)
	}
	subject, text := "the "+of.String(), fmt.Sprintf("cannot use the whole nominal quota, and gets %s%s%s", describePart(got, promised), hint, reason)
	if !first.isOwn {
		subject = fmt.Sprintf("the queues that borrow the flavor %s from the %s", of.share.flavor, first.holder.document)
		if first.holder == of.queue {
			subject = fmt.Sprintf("the LocalQueues that divide the flavor %s of the %s", of.share.flavor, first.holder.document)
		}
		text = strings.Replace(text, "the whole nominal quota, and gets", "its whole nominal quota, and get", 1)
	}
	switch {
	case !isCertain:
		r.warnf("unsure-"+id, at, "%s %s", subject, text)
	case first.isOwn:
		of.fail(id, at, "%s", text)
	default:
		r.failf(id, at, "%s %s", subject, text)
	}
}

// mayGetNodes reports whether an autoscaler adds nodes for a row's pods, and no profile has said how many at most.
func (r *round) mayGetNodes(of *row) bool {
	return slices.ContainsFunc(of.siblings, func(other *row) bool {
		return (other == of || other.group != of.group) && other.flavor != nil && r.hasCheck(of.queue, other.share.flavor, provisioningController) && !r.hasPoolFor(other.flavor)
	})
}

// whyNoRoom lists the promises on a row's nodes. It is empty unless they are more than the nodes have.
// It leaves out those that could use other nodes too, if the rest are too much already.
func (r *round) whyNoRoom(of *row, lacking corev1.ResourceName) string {
	room, isOnNodes := of.room[lacking]
	if !isOnNodes {
		return ""
	}
	confined, overlapping := r.promisesOn(of.reachFor(lacking), lacking)
	for _, promises := range [][]*promise{confined, overlapping} {
		var promised int64
		for _, p := range promises {
			promised += p.amounts[lacking]
		}
		if promised > room {
			return fmt.Sprintf(", because its nodes have %s %s, and %s are promised on them:\n    %s",
				quantityText(lacking, room), lacking, quantityText(lacking, promised), strings.Join(listPromises(promises, lacking), "\n    "))
		}
	}
	return ""
}

// promisesOn returns the promises of a resource that can use only some nodes, and those that can use any of them.
func (r *round) promisesOn(nodes []capacity.Node, name corev1.ResourceName) (confined, overlapping []*promise) {
	hosts := sets.New[string]()
	for _, node := range nodes {
		hosts.Insert(hostOf(node))
	}
	// Rows with one flavor and the same room reach the same nodes, so those are looked at once.
	type reached struct {
		flavor *flavor
		room   int64
	}
	roomAmong := map[reached]int64{}
	for _, p := range r.promises {
		if p.onNodes()[name] == 0 {
			continue
		}
		key := reached{p.row.flavor, p.row.room[name]}
		if _, isKnown := roomAmong[key]; !isKnown {
			roomAmong[key] = 0
			for _, node := range p.row.reachFor(name) {
				if hosts.Has(hostOf(node)) {
					roomAmong[key] += wholeUnits(name, node.Free[name])
				}
			}
		}
		if roomAmong[key] == key.room {
			confined = append(confined, p)
		}
		if roomAmong[key] == key.room || roomAmong[key] > 0 {
			overlapping = append(overlapping, p)
		}
	}
	return confined, overlapping
}

// listPromises returns a line for each quota, up to a limit.
func listPromises(promises []*promise, name corev1.ResourceName) (lines []string) {
	const mostLines = 10
	var firsts []*promise
	amounts := map[*account]int64{}
	for _, p := range promises {
		quota := p.holder.account(p.row.pool(name))
		if amounts[quota] == 0 {
			firsts = append(firsts, p)
		}
		amounts[quota] += p.amounts[name]
	}
	for _, p := range firsts[:min(len(firsts), mostLines)] {
		lines = append(lines, fmt.Sprintf("%s to %s at %s", quantityText(name, amounts[p.holder.account(p.row.pool(name))]), p.holder.name, p.holder.quotaAt(p.row.pool(name))))
	}
	if len(firsts) > mostLines {
		lines = append(lines, fmt.Sprintf("and the rest to %d more", len(firsts)-mostLines))
	}
	return lines
}
