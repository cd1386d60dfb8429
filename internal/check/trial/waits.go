package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// judgeBesideLiveWork tries a workload that runs on the empty cluster, and then brings back the work that it has evicted.
func (b *bench) judgeBesideLiveWork(ctx context.Context, w *Workload, onEmpty Outcome) (Outcome, error) {
	if ahead := b.waitingAhead(onEmpty); len(ahead) > 0 {
		outcome := because(Waits, yamlfile.Pos{}, "the ClusterQueue %s is StrictFIFO, and %s came first", onEmpty.clusterQueue, shortList(ahead))
		outcome.Assumptions = onEmpty.Assumptions
		return outcome, nil
	}
	outcome, err := b.judgeIn(ctx, w, b.chosen[w])
	if err != nil {
		return Outcome{}, err
	}
	if outcome.Verdict == Never {
		outcome.Verdict = Waits
	}
	evicted := b.evicted
	if b.evicted = nil; len(evicted) > 0 {
		err = cmp.Or(b.shrinkResourceQuotas(ctx), b.copyAll(ctx, evicted))
	}
	return outcome, err
}

// waitingAhead names the cluster's pending work that a workload cannot overtake.
func (b *bench) waitingAhead(of Outcome) (names []string) {
	if text(b.get(clusterQueueKind, "", of.clusterQueue), "spec", "queueingStrategy") != "StrictFIFO" {
		return nil
	}
	for _, other := range b.live.waiting {
		if other.priority >= of.priority && text(b.get(localQueueKind, other.namespace, other.localQueue), "spec", "clusterQueue") == of.clusterQueue {
			names = append(names, other.name)
		}
	}
	return names
}

// waitsForQuota names the quota that Kueue's words find short, and the work that holds it.
func (s *submission) waitsForQuota(words string) Outcome {
	var parts []string
	root := s.rootOf(s.to.clusterQueue)
	for _, match := range lacksUnused.FindAllStringSubmatch(words, -1) {
		short := quota{flavor: match[2], resource: match[1]}
		var own, others []string
		for _, o := range s.live.occupants {
			if o.workload == nil {
				continue
			}
			amount, holds := usageOf(o.workload)[short]
			if holder := fmt.Sprintf("%s (%s)", o.name, &amount); holds && o.clusterQueue() == s.to.clusterQueue {
				own = append(own, holder)
			} else if holds && s.rootOf(o.clusterQueue()) == root {
				others = append(others, holder)
			}
		}
		if part := fmt.Sprintf("%s, held by %s", short, shortList(slices.Concat(own, others))); len(own)+len(others) > 0 && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return because(Waits, yamlfile.Pos{}, "%s", s.takenRoom(func(*room) bool { return true }))
	}
	return because(Waits, yamlfile.Pos{}, "it needs %s", strings.Join(parts, "; and "))
}

// waitsForRoom names the work on the nodes that a pod may use.
func (s *submission) waitsForRoom(pod *corev1.Pod, nodes []capacity.Node) string {
	usable := map[string]bool{}
	for _, node := range nodes {
		usable[node.Labels[corev1.LabelHostname]] = capacity.Excludes(node.Node, pod) == ""
	}
	return s.takenRoom(func(r *room) bool { return usable[r.hostname] })
}

func (s *submission) takenRoom(isInTheWay func(*room) bool) string {
	holders := slices.DeleteFunc(slices.Clone(s.live.occupants), func(o *occupant) bool { return !slices.ContainsFunc(o.rooms, isInTheWay) })
	if len(holders) == 0 {
		return "the cluster's work leaves no room for it"
	}
	return "the room on its nodes is taken by " + namesOf(holders)
}

func namesOf(occupants []*occupant) string {
	var names []string
	for _, o := range occupants {
		names = append(names, o.name)
	}
	return shortList(names)
}

// shortList joins the first few names, and counts the rest.
func shortList(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
