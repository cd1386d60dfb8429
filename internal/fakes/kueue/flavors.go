package kueue

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// workloadInfo is a Workload as the scheduler sees it.
type workloadInfo struct {
	workload *workload
	queue    *queueSnapshot
	priority int32
	// arrival and admittedAt are used only for sorting.
	arrival, admittedAt int64
	requests            []request
	// held is the quota that the Workload holds. An evicted Workload keeps it until its job has stopped.
	held    usage
	evicted bool
	// sticky keeps a preemptor at the head of a BestEffortFIFO queue, so that its victim does not take the freed quota back.
	sticky bool
}

// request is the total that the pods of one pod set request.
type request struct {
	name    string
	count   int32
	amounts capacity.Amounts
	pod     *corev1.PodSpec
}

// fit says how well a request fits into a flavor. Larger is better.
type fit int

const (
	noFit fit = iota
	byPreempting
	byBorrowing
	withinQuota
)

// assignment holds the flavor that was chosen for each resource of each request.
type assignment struct {
	fit     fit
	flavors []map[corev1.ResourceName]string
	usage   usage
	// whyNot explains why the Workload has to wait. It is set if fit is noFit or byPreempting.
	whyNot string
}

// planner makes the scheduler's decisions. It writes nothing.
type planner struct {
	flavors map[string]flavorSpec
	has     hasFault
}

// assign chooses a flavor for each pod set in each resource group. The result's fit is the worst of the choices.
func (p planner) assign(info *workloadInfo) assignment {
	result := assignment{fit: withinQuota, usage: usage{}}
	for _, r := range info.requests {
		if exceedsLimits(r.pod) {
			return assignment{whyNot: "resources validation failed: requests must not exceed its limits"}
		}
		chosen := map[corev1.ResourceName]string{}
		for _, group := range info.queue.spec.ResourceGroups {
			wanted := capacity.Amounts{}
			for _, name := range group.CoveredResources {
				if amount, ok := r.amounts[name]; ok {
					wanted[name] = amount
				}
			}
			if len(wanted) == 0 {
				continue
			}
			flavor, how := p.chooseFlavor(info, r.pod, group, wanted, result.usage)
			for name, amount := range wanted {
				chosen[name] = flavor
				result.usage[flavorResource{flavor, name}] += amount
			}
			result.fit = min(result.fit, how)
			if how <= byPreempting {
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

// chooseFlavor returns the first flavor at which flavorFungibility stops the search, or else the one that fits best. taken is the quota that the
// Workload's earlier pod sets were assigned.
func (p planner) chooseFlavor(info *workloadInfo, pod *corev1.PodSpec, group resourceGroup, wanted capacity.Amounts, taken usage) (string, fit) {
	best, bestFit := "", noFit
	search := info.queue.spec.FlavorFungibility
	for i, flavor := range group.Flavors {
		if i > 0 && p.has(firstFlavorOnly) {
			break
		}
		if !p.suits(flavor.Name, pod) {
			continue
		}
		total := usage{}
		for name, amount := range wanted {
			total[flavorResource{flavor.Name, name}] = amount + taken[flavorResource{flavor.Name, name}]
		}
		how := p.fitOf(info, total)
		if how == withinQuota || how == byBorrowing && search.WhenCanBorrow != "TryNextFlavor" || how == byPreempting && search.WhenCanPreempt == "MayStopSearch" {
			return flavor.Name, how
		}
		if how > bestFit {
			best, bestFit = flavor.Name, how
		}
	}
	return best, bestFit
}

func (p planner) fitOf(info *workloadInfo, wanted usage) fit {
	switch fits := info.queue.fits(wanted); {
	case fits && info.queue.wouldBorrow(wanted):
		return byBorrowing
	case fits, p.has(ignoreQuota):
		return withinQuota
	case len(p.victims(info, wanted)) > 0:
		return byPreempting
	}
	return noFit
}

// suits reports whether a pod could run on the flavor's nodes. The pod's node selector and affinity count
// only for the label keys that the flavor sets.
func (p planner) suits(name string, pod *corev1.PodSpec) bool {
	flavor := p.flavors[name]
	if !capacity.Tolerates(slices.Concat(pod.Tolerations, flavor.Tolerations), flavor.NodeTaints) {
		return false
	}
	irrelevant := func(key string) bool {
		_, set := flavor.NodeLabels[key]
		return !set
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
				// This term now matches every node, and one matching term is enough.
				affinity = nil
			}
		}
	}
	node := &corev1.Node{}
	node.Labels = flavor.NodeLabels
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(selector, affinity).Match(node)
	return matches
}

func exceedsLimits(pod *corev1.PodSpec) bool {
	for _, resources := range resourcesOf(pod) {
		for name, limit := range resources.Limits {
			if limit.Cmp(resources.Requests[name]) < 0 {
				return true
			}
		}
	}
	return false
}

// resourcesOf returns the requests and limits of each container, and of the pod as a whole.
func resourcesOf(pod *corev1.PodSpec) (all []corev1.ResourceRequirements) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		all = append(all, container.Resources)
	}
	if pod.Resources != nil {
		all = append(all, *pod.Resources)
	}
	return all
}
