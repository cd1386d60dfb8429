package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// tryWithLiveWork tries a workload again with the copy of the cluster's work in place. It then restores the copies that were evicted.
func (r *runner) tryWithLiveWork(ctx context.Context, w *Workload, onEmpty Outcome) (Outcome, error) {
	if ahead := r.waitingAhead(onEmpty); len(ahead) > 0 {
		outcome := because(Waits, yamlfile.Pos{}, "the ClusterQueue %s is StrictFIFO, and %s came first", onEmpty.clusterQueue, shortList(ahead))
		outcome.Assumptions = onEmpty.Assumptions
		return outcome, nil
	}
	outcome, err := r.tryIn(ctx, w, r.chosen[w])
	if err != nil {
		return Outcome{}, err
	}
	if outcome.Verdict == Never {
		outcome.Verdict = Waits
	}
	evicted := r.evicted
	if r.evicted = nil; len(evicted) > 0 {
		err = cmp.Or(r.shrinkResourceQuotas(ctx), r.copyAll(ctx, evicted))
	}
	return outcome, err
}

// waitingAhead returns the names of the pending work in the user's cluster that a workload must wait behind in a StrictFIFO queue.
func (r *runner) waitingAhead(of Outcome) (names []string) {
	if text(r.get(kueue.ClusterQueue, "", of.clusterQueue), "spec", "queueingStrategy") != "StrictFIFO" {
		return nil
	}
	for _, other := range r.live.pending {
		if other.priority >= of.priority && text(r.get(kueue.LocalQueue, other.namespace, other.localQueue), "spec", "clusterQueue") == of.clusterQueue {
			names = append(names, other.name)
		}
	}
	return names
}

// waitsForQuota returns a Waits outcome that names the quota that Kueue's message says is lacking, and the work that holds it.
func (s *submission) waitsForQuota(message string) Outcome {
	var parts []string
	queues := kueue.ReadTrees(s.list(kueue.ClusterQueue), s.list(kueue.Cohort))
	for _, match := range lacksUnused.FindAllStringSubmatch(message, -1) {
		short := kueue.FlavorResource{Flavor: match[2], Resource: corev1.ResourceName(match[1])}
		var own, others []string
		for _, work := range s.live.running {
			if work.workload == nil {
				continue
			}
			amount, holds := reserved(work.workload)[short]
			if parent := fmt.Sprintf("%s (%s)", work.name, &amount); holds && work.clusterQueue() == s.to.clusterQueue {
				own = append(own, parent)
			} else if holds && queues[s.to.clusterQueue].Root().Contains(queues[work.clusterQueue()]) {
				others = append(others, parent)
			}
		}
		if part := fmt.Sprintf("%s, held by %s", short, shortList(slices.Concat(own, others))); len(own)+len(others) > 0 && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return because(Waits, yamlfile.Pos{}, "%s", s.takenRoom(func(*nodeUsage) bool { return true }))
	}
	return because(Waits, yamlfile.Pos{}, "it needs %s", strings.Join(parts, "; and "))
}

// waitsForRoom returns a reason that names the running work on the nodes that a pod may use.
func (s *submission) waitsForRoom(pod *corev1.Pod) string {
	return s.takenRoom(func(used *nodeUsage) bool {
		node := s.byHostname[used.hostname]
		return node != nil && capacity.Excludes(node, pod) == ""
	})
}

func (s *submission) takenRoom(isInTheWay func(*nodeUsage) bool) string {
	inTheWay := lists.Filter(s.live.running, func(work *runningWork) bool { return slices.ContainsFunc(work.nodes, isInTheWay) })
	if len(inTheWay) == 0 {
		return "the cluster's work leaves no room for it"
	}
	return "the room on its nodes is taken by " + namesOf(inTheWay)
}

func namesOf(running []*runningWork) string {
	return shortList(lists.Map(running, func(work *runningWork) string { return work.name }))
}

// shortList joins the first few names, and counts the rest.
func shortList(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
