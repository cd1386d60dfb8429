package features

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

func check(earlier, later explore.Snapshot) (violations []explore.Violation, _ error) {
	before, err := read(earlier)
	if err != nil {
		return nil, err
	}
	now, err := read(later)
	if err != nil {
		return nil, err
	}
	for _, k := range now.allWork() {
		violations = slices.Concat(violations, now.checkPods(k, before.workNamed(k.name)), now.checkProgress(k))
	}
	for _, queue := range now.Of(kueue.ClusterQueue) {
		violations = slices.Concat(violations, now.checkQuota(queue, before), now.checkStatus(queue), now.checkWaiting(queue))
	}
	return slices.Concat(violations, now.checkRequests()), nil
}

func expectRunning(name, work string, count *scenario.Number) explore.Step {
	step := explore.Expect(name, podsOf(work).Status("phase", string(corev1.PodRunning)), "!has(self.metadata.deletionTimestamp)")
	step.Count = count
	return step
}

// checkPods checks that the pods that really run stay within what their work is charged. old is the same work at the last rest.
func (w *world) checkPods(k, old work) []explore.Violation {
	running, kind := k.running(), string(kindOfWork(k.name))
	charged, chargedPods := chargeOf(k.workloads)
	if int64(len(running)) > chargedPods {
		name := fmt.Sprintf("at most %d pods of %s run, because no more are charged", chargedPods, k.name)
		return explore.Broken(explore.Safety, "uncharged-pods-of-"+kind, expectRunning(name, k.name, scenario.Between(0, int(chargedPods))))
	}
	isAdmitted := func(k work) bool {
		return slices.ContainsFunc(k.workloads, func(wl *workload) bool { return wl.is("Admitted") })
	}
	if before := len(old.running()); len(running) > before && !isAdmitted(k) {
		name := fmt.Sprintf("no more pods of %s start, because it is not admitted", k.name)
		return explore.Broken(explore.Safety, "starts-unadmitted-"+kind, expectRunning(name, k.name, scenario.Between(0, before)))
	}
	// A pod gets its defaults, overhead and claims when it is created. Kueue does not charge admitted work again if those have changed by then.
	if len(old.workloads) > 0 && isAdmitted(old) && slices.ContainsFunc(k.workloads, (*workload).dependsOnOtherObjects) {
		return nil
	}
	requested, paid := capacity.Sum(lists.Map(running, w.requestsOf)...), capacity.Amounts{}
	for key, amount := range charged {
		paid[key.Resource] += amount
	}
	lacking := paid.Lacks(requested)
	if lacking == "" {
		return nil
	}
	largest := capacity.Quantity(lacking, slices.Max(lists.Map(running, func(pod *corev1.Pod) int64 { return w.requestsOf(pod)[lacking] })))
	proof := explore.Expect(fmt.Sprintf("%s is charged the %s of %s that its pod takes", k.name, largest.String(), lacking), workloadsOf(k.name), fmt.Sprintf(
		"!condition(self, 'Finished') && (!self.?status.?admission.hasValue() || "+
			"self.status.admission.podSetAssignments.exists(a, milli(a.?resourceUsage[?'%s'].orValue('0')) >= a.count * %d))", lacking, largest.MilliValue(),
	))
	proof.Count = scenario.NumberOf(len(k.workloads))
	return explore.Broken(explore.Safety, "undercharged-"+causeOf(k.workloads[0], lacking), proof)
}

func (wl *workload) dependsOnOtherObjects() bool {
	spec := wl.Spec.PodSets[0].Template.Spec
	return spec.RuntimeClassName != nil || len(spec.ResourceClaims) > 0 || len(spec.Containers[0].Resources.Requests) == 0
}

// causeOf names the part of a pod that was probably not charged.
func causeOf(wl *workload, lacking corev1.ResourceName) string {
	switch spec := wl.Spec.PodSets[0].Template.Spec; {
	case lacking == deviceResource:
		return "devices"
	case spec.RuntimeClassName != nil:
		return "overhead"
	case len(spec.Containers[0].Resources.Limits) > 0:
		return "limit"
	case len(spec.Containers[0].Resources.Requests) == 0:
		return "default"
	}
	return "requests"
}

// checkQuota looks only at charges that have grown, because work goes on running when its quota is lowered.
func (w *world) checkQuota(queue *kube.Object, before *world) []explore.Violation {
	own, tree := []*kube.Object{queue}, w.treeOf(queue)
	used, _ := chargeOf(w.holdersIn(queue))
	usedBefore, _ := chargeOf(before.holdersIn(queue))
	usedInTree, _ := chargeOf(w.holdersIn(tree...))
	nominal, mayBorrow, inTree := quotasOf(own, "nominalQuota"), quotasOf(own, "borrowingLimit"), quotasOf(tree, "nominalQuota")
	for _, key := range used.keys() {
		most := used[key] + inTree[key] - usedInTree[key]
		// A queue keeps what it does not lend, however much the others use.
		if _, keepsSome := quotasOf(own, "lendingLimit")[key]; keepsSome {
			most = max(most, nominal[key])
		}
		if limit, hasLimit := mayBorrow[key]; hasLimit {
			most = min(most, nominal[key]+limit)
		}
		if most = max(most, usedBefore[key]); used[key] > most {
			quantity := capacity.Quantity(key.Resource, most)
			name := fmt.Sprintf("the queue %s holds at most %s of %s", explore.PlannedName(queue.GetName()), quantity.String(), key.Resource)
			// The last action is part of this finding's name, because any defect of admission can end here.
			return []explore.Violation{{Property: explore.Safety, Rule: "over-quota", Proof: expectReserved(name, queue, key, "<=", most)}}
		}
	}
	return nil
}

// expectReserved returns a proof that compares what a ClusterQueue reports for a flavor with an amount.
func expectReserved(name string, queue *kube.Object, key kueue.FlavorResource, operator string, amount int64) explore.Step {
	quantity := capacity.Quantity(key.Resource, amount)
	return explore.Expect(name, global(kueue.ClusterQueue, explore.PlannedName(queue.GetName())), fmt.Sprintf(
		"sum(self.status.?flavorsReservation.orValue([]).filter(f, f.name == id + '-%s').map(f, sum(f.resources.filter(r, r.name == '%s').map(r, milli(r.total))))) %s %d",
		explore.PlannedName(key.Flavor), key.Resource, operator, quantity.MilliValue(),
	))
}

// checkStatus compares a ClusterQueue's status with the Workloads that hold its quota.
func (w *world) checkStatus(queue *kube.Object) []explore.Violation {
	short, holders := explore.PlannedName(queue.GetName()), w.holdersIn(queue)
	name := fmt.Sprintf("the status of the ClusterQueue %s is true to its Workloads", short)
	if queue.GetDeletionTimestamp() != nil && len(holders) == 0 {
		return explore.Broken(explore.Progress, "unused-queue-stays", explore.ExpectCount("the ClusterQueue "+short+" is gone", 0, global(kueue.ClusterQueue, short), ""))
	}
	admitted := lists.Filter(holders, func(wl *workload) bool { return wl.is("Admitted") })
	if count := func(field string) int { return int(kube.Field[int64](queue, "status", field)) }; count("reservingWorkloads") != len(holders) || count("admittedWorkloads") != len(admitted) {
		right := global(kueue.ClusterQueue, short).Status("reservingWorkloads", len(holders)).Status("admittedWorkloads", len(admitted))
		return explore.Broken(explore.Accounting, "queue-miscounts-workloads", explore.Expect(name, right, ""))
	}
	used, _ := chargeOf(holders)
	reported := amountsOf(kube.Entries(queue, "status", "flavorsReservation"), "total")
	for _, key := range reported.keys() {
		if reported[key] != used[key] {
			return explore.Broken(explore.Accounting, "queue-miscounts-usage", expectReserved(name, queue, key, "==", used[key]))
		}
	}
	return nil
}
