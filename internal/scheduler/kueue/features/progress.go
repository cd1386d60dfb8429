package features

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// checkProgress checks that Kueue finishes what it has begun for a piece of work.
func (w *world) checkProgress(k work) []explore.Violation {
	// Much waits for a pod that stops slowly.
	if slices.ContainsFunc(k.pods, isStopping) {
		return nil
	}
	kind, holders := kindOfWork(k.name), lists.Filter(k.workloads, (*workload).holdsQuota)
	job := w.Named(kube.Job, k.name)
	hasEnded := job == nil || kube.IsTrue(job, "Complete") || kube.IsTrue(job, "Failed")
	switch isJob := kind == plainJob || kind == elasticJob; {
	case isJob && hasEnded && len(k.workloads) > 0:
		proof := explore.ExpectCount("no unfinished Workload of "+k.name+" is left", 0, workloadsOf(k.name), "!condition(self, 'Finished')")
		return explore.Broken(explore.Progress, "workload-outlives-"+string(kind), proof)
	case slices.ContainsFunc(holders, func(wl *workload) bool { return wl.is("Evicted") }):
		evicted := workloadsOf(k.name).Status("conditions", []fields{{"type": "Evicted", "status": "True"}})
		proof := explore.ExpectCount("the evicted "+k.name+" gives its quota back", 0, evicted, "has(self.status.admission) && !condition(self, 'Finished')")
		return explore.Broken(explore.Progress, "eviction-unfinished-of-"+string(kind), proof)
	}
	// The pods of a Workload that has lost a node wait for its replacement.
	_, mayRun := chargeOf(lists.Filter(holders, func(wl *workload) bool { return wl.is("Admitted") && len(wl.Status.UnhealthyNodes) == 0 }))
	live := lists.Filter(k.pods, isLive)
	ungated := lists.Filter(live, func(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) == 0 })
	switch wanted := min(len(live), int(mayRun)); {
	case mayRun > 0 && job != nil && kube.Field[bool](job, "spec", "suspend"):
		return explore.Broken(explore.Progress, "admitted-but-suspended", explore.Expect(k.name+" runs, because it is admitted", local(kube.Job, k.name).Spec("suspend", false), ""))
	case len(ungated) < wanted:
		proof := explore.Expect(fmt.Sprintf("%d pods of %s have no gate, because they are admitted", wanted, k.name), podsOf(k.name).Spec("schedulingGates", nil),
			"self.status.phase in ['Pending', 'Running']")
		proof.Count = scenario.AtLeast(wanted)
		return explore.Broken(explore.Progress, "admitted-but-gated-"+string(kind), proof)
	}
	return nil
}

// checkWaiting checks that no plain Job waits while there is room for it. It skips each case that would need a model of Kueue's order or limits.
func (w *world) checkWaiting(queue *kube.Object) []explore.Violation {
	tree := w.treeOf(queue)
	hasSelector := len(kube.Field[map[string]any](queue, "spec", "namespaceSelector", "matchLabels")) > 0
	isStrict := func(member *kube.Object) bool {
		return kube.Field[string](member, "spec", "queueingStrategy") == "StrictFIFO" && kube.Field[int64](member, "status", "pendingWorkloads") > 0
	}
	if !kube.IsTrue(queue, "Active") || hasSelector || len(w.Of(limitRangeKind)) > 0 || slices.ContainsFunc(tree, isStrict) || slices.ContainsFunc(w.pods, isStopping) {
		return nil
	}
	for _, wl := range w.workloads {
		entrance := w.Named(kueue.LocalQueue, wl.Spec.Queue)
		if !wl.isPlainAndWaits() || !kube.IsTrue(entrance, "Active") || kube.Field[string](entrance, "spec", "clusterQueue") != queue.GetName() {
			continue
		}
		for _, flavor := range w.Of(kueue.ResourceFlavor) {
			hasTopology := kube.Field[string](flavor, "spec", "topologyName") != ""
			if len(kube.Entries(flavor, "spec", "nodeTaints")) > 0 || !w.hasQuotaFor(wl, queue, flavor.GetName()) || hasTopology && !w.hasRoomFor(wl) {
				continue
			}
			rule := map[bool]string{false: "waits-though-it-has-quota", true: "waits-though-it-has-nodes"}[hasTopology]
			reserved := workloadsOf(wl.work()).Status("conditions", []fields{{"type": "QuotaReserved", "status": "True"}})
			return explore.Broken(explore.Progress, rule, explore.ExpectCount(wl.work()+" gets quota, because there is room for it", 1, reserved, ""))
		}
	}
	return nil
}

// isPlainAndWaits reports whether a Workload is in its queue, and is that of a Job whose demand is just its pods' requests.
func (wl *workload) isPlainAndWaits() bool {
	isQueued := wl.Status.Admission == nil && !wl.is("Finished") && ptr.Deref(wl.Spec.Active, true) && wl.Status.Requeue.At == nil
	return isQueued && wl.DeletionTimestamp == nil && kindOfWork(wl.work()) == plainJob && !wl.dependsOnOtherObjects()
}

func (wl *workload) pod() *corev1.Pod { return &corev1.Pod{Spec: wl.Spec.PodSets[0].Template.Spec} }

// hasQuotaFor reports whether a Workload fits what a queue and its tree leave unused of a flavor. The queue may borrow only if nobody has a limit.
func (w *world) hasQuotaFor(wl *workload, queue *kube.Object, flavor string) bool {
	tree := w.treeOf(queue)
	used, _ := chargeOf(w.holdersIn(queue))
	usedInTree, _ := chargeOf(w.holdersIn(tree...))
	nominal, inTree := quotasOf([]*kube.Object{queue}, "nominalQuota"), quotasOf(tree, "nominalQuota")
	if len(quotasOf(tree, "lendingLimit")) > 0 {
		return false
	}
	mayBorrow := len(quotasOf(tree, "borrowingLimit")) == 0
	for name, each := range w.requestsOf(wl.pod()) {
		key, demand := kueue.FlavorResource{Flavor: flavor, Resource: name}, each*wl.neededPods(wl.Spec.PodSets[0])
		if own, isListed := nominal[key]; !isListed || usedInTree[key]+demand > inTree[key] || !mayBorrow && used[key]+demand > own {
			return false
		}
	}
	return true
}

// hasRoomFor reports whether a Workload's pods fit beside the pods that really are on the history's nodes.
// It returns false while some work has quota for pods that do not run, because Kueue keeps their places.
func (w *world) hasRoomFor(wl *workload) bool {
	set := wl.Spec.PodSets[0]
	if slices.ContainsFunc(w.allWork(), func(k work) bool { _, pods := chargeOf(k.workloads); return pods != int64(len(k.running())) }) {
		return false
	}
	// An edit of the Topology can remove the level of the racks.
	asksForRack := slices.Contains(slices.Collect(maps.Values(set.Template.Annotations)), explore.RackLabel)
	if asksForRack && !slices.ContainsFunc(w.Of(topologyKind), func(t *kube.Object) bool { return len(kube.Entries(t, "spec", "levels")) > 1 }) {
		return false
	}
	pod, room := wl.pod(), map[string]int64{}
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, explore.OwnNodesToleration())
	for _, node := range capacity.Nodes(w.nodes, w.pods) {
		if capacity.Excludes(node.Node, pod) == "" {
			room[node.Labels[set.Topology.Required]] += max(node.Free[corev1.ResourceCPU], 0) / w.requestsOf(pod)[corev1.ResourceCPU]
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(room)), func(pods int64) bool { return pods >= wl.neededPods(set) })
}

// checkRequests checks that a ProvisioningRequest which has no answer yet is what its configuration asks for.
func (w *world) checkRequests() []explore.Violation {
	configs, checks := w.Of(requestConfigKind), w.Of(kueue.AdmissionCheck)
	if len(configs) == 0 || len(checks) == 0 || !kube.IsTrue(checks[0], "Active") {
		return nil
	}
	class, parameters := kube.Field[string](configs[0], "spec", "provisioningClassName"), kube.Field[map[string]any](configs[0], "spec", "parameters")
	for _, request := range w.Of(requestKind) {
		owner := lists.Find(w.workloads, func(wl *workload) bool { return metav1.IsControlledBy(request, wl) })
		waits := owner != nil && owner.holdsQuota() && owner.checkState() == "Pending"
		isCurrent := kube.Field[string](request, "spec", "provisioningClassName") == class && maps.Equal(kube.Field[map[string]any](request, "spec", "parameters"), parameters)
		if waits && !isCurrent && len(kube.Entries(request, "status", "conditions")) == 0 {
			current := anyIn(requestKind).Spec("provisioningClassName", class).Spec("parameters", fields{"zone": parameters["zone"], "tier": parameters["tier"]})
			proof := explore.Expect("a waiting ProvisioningRequest follows its configuration", current, "")
			proof.Count = scenario.AtLeast(len(lists.Filter(w.Of(requestKind), func(other *kube.Object) bool { return other.Object["status"] == nil })))
			return explore.Broken(explore.Progress, "request-outdated", proof)
		}
	}
	return nil
}
