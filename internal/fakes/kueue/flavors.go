package kueue

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// claim is a Workload as the scheduler sees it.
type claim struct {
	workload *workload
	ledger   *ledger
	priority int32
	// arrival and admittedAt only order claims.
	arrival, admittedAt int64
	requests            []request
	// held is set while the claim holds quota, and leaving once it has been evicted.
	held    usage
	leaving bool
}

// request is what one pod set asks for in all.
type request struct {
	name    string
	count   int32
	amounts capacity.Amounts
	pod     *corev1.PodSpec
}

// fit says how well a request suits a flavor. Larger is better.
type fit int

const (
	noFit fit = iota
	byPreempting
	byBorrowing
	withinQuota
)

// assignment is a flavor for each resource of each request.
type assignment struct {
	fit     fit
	flavors []map[corev1.ResourceName]string
	usage   usage
	// whyNot is set for noFit and byPreempting.
	whyNot string
}

// planner makes the scheduler's decisions. It writes nothing.
type planner struct {
	flavors map[string]flavorSpec
	has     faulty
}

func (p planner) assign(c *claim) assignment {
	result := assignment{fit: withinQuota, usage: usage{}}
	for _, r := range c.requests {
		chosen := map[corev1.ResourceName]string{}
		for _, group := range c.ledger.spec.ResourceGroups {
			wanted := capacity.Amounts{}
			for _, name := range group.CoveredResources {
				if amount, ok := r.amounts[name]; ok {
					wanted[name] = amount
				}
			}
			if len(wanted) == 0 {
				continue
			}
			flavor, how := p.chooseFlavor(c, r.pod, group, wanted, result.usage)
			for name, amount := range wanted {
				chosen[name] = flavor
				result.usage[slot{flavor, name}] += amount
			}
			if result.fit = min(result.fit, how); how <= byPreempting {
				result.whyNot = fmt.Sprintf("couldn't assign flavors to pod set %s: insufficient unused quota, or no flavor suits its pods", r.name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(r.amounts)) {
			if _, covered := chosen[name]; !covered && name != corev1.ResourcePods && r.amounts[name] > 0 {
				return assignment{whyNot: fmt.Sprintf("couldn't assign flavors to pod set %s: resource %s unavailable in ClusterQueue", r.name, name)}
			}
		}
		result.flavors = append(result.flavors, chosen)
	}
	return result
}

func (p planner) chooseFlavor(c *claim, pod *corev1.PodSpec, group resourceGroup, wanted capacity.Amounts, taken usage) (string, fit) {
	best, bestFit := "", noFit
	search := c.ledger.spec.FlavorFungibility
	for i, flavor := range group.Flavors {
		if i > 0 && p.has(firstFlavorOnly) {
			break
		}
		if !p.suits(flavor.Name, pod, group) {
			continue
		}
		total := usage{}
		for name, amount := range wanted {
			total[slot{flavor.Name, name}] = amount + taken[slot{flavor.Name, name}]
		}
		how := p.fitOf(c, total)
		if how == withinQuota || how == byBorrowing && search.WhenCanBorrow != "TryNextFlavor" || how == byPreempting && search.WhenCanPreempt == "MayStopSearch" {
			return flavor.Name, how
		}
		if how > bestFit {
			best, bestFit = flavor.Name, how
		}
	}
	return best, bestFit
}

func (p planner) fitOf(c *claim, wanted usage) fit {
	switch fits := c.ledger.fits(wanted); {
	case fits && c.ledger.wouldBorrow(wanted):
		return byBorrowing
	case fits, p.has(ignoreQuota):
		return withinQuota
	case len(p.victims(c, wanted)) > 0:
		return byPreempting
	}
	return noFit
}

// suits reports whether a pod could run on the flavor's nodes. Only labels that the group's flavors set count.
func (p planner) suits(name string, pod *corev1.PodSpec, group resourceGroup) bool {
	flavor := p.flavors[name]
	if !capacity.Tolerates(slices.Concat(pod.Tolerations, flavor.Tolerations), flavor.NodeTaints) {
		return false
	}
	irrelevant := func(key string) bool {
		return !slices.ContainsFunc(group.Flavors, func(f flavorQuotas) bool { _, ok := p.flavors[f.Name].NodeLabels[key]; return ok })
	}
	selector := maps.Clone(pod.NodeSelector)
	maps.DeleteFunc(selector, func(key, _ string) bool { return irrelevant(key) })
	affinity := pod.Affinity.DeepCopy()
	if affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
		for i := range terms {
			terms[i].MatchFields = nil
			terms[i].MatchExpressions = slices.DeleteFunc(terms[i].MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return irrelevant(r.Key) })
			if len(terms[i].MatchExpressions) == 0 {
				affinity = nil
			}
		}
	}
	node := &corev1.Node{}
	node.Labels = flavor.NodeLabels
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(selector, affinity).Match(node)
	return matches
}
