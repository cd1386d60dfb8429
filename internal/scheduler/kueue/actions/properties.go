package actions

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

func check(earlier, later explore.Snapshot) ([]explore.Violation, error) {
	before, err := read(earlier)
	if err != nil {
		return nil, err
	}
	now, err := read(later)
	if err != nil {
		return nil, err
	}
	return slices.Concat(now.checkAdmissions(before), now.checkPreemptions(before), now.checkJobs(), now.checkWaiting(), now.checkStatuses()), nil
}

func jobNamed(name string) explore.Object { return explore.Named(kube.Job, name).In(explore.Lane{}) }

func mustWait(rule, job, why string) explore.Violation {
	return explore.Violation{Property: explore.Safety, Rule: rule, Proof: explore.Expect(job+" waits, "+why, jobNamed(job).Spec("suspend", true), "")}
}

func mustRun(property explore.Property, rule, job, why string) explore.Violation {
	return explore.Violation{Property: property, Rule: rule, Proof: explore.Expect(job+" runs, "+why, jobNamed(job).Spec("suspend", false), "")}
}

// checkAdmissions looks only at new admissions, because work goes on running when its quota is lowered.
func (w *world) checkAdmissions(before *world) (violations []explore.Violation) {
	for _, work := range lists.Filter(w.workloads, (*workload).holdsQuota) {
		old, q, flavor := named(before.workloads, work.Name), w.queueOf(work), work.flavor()
		switch {
		case old != nil && old.flavor() == flavor, q == nil:
		case !q.isActive():
			violations = append(violations, mustWait("inactive-queue-admits", work.job(), "because its queue is not active"))
		case !w.mayUse(work, flavor):
			violations = append(violations, mustWait("taint-ignored", work.job(), "because it does not tolerate the flavor's taint"))
		case used(w.workIn(q), flavor) > max(w.ceiling(q, flavor), q.quotaOf(flavor).NominalQuota.MilliValue()):
			violations = append(violations, mustWait("over-quota", work.job(), "because its queue has no quota left"))
		}
	}
	return violations
}

// checkPreemptions checks that some Workload was allowed to preempt each victim.
func (w *world) checkPreemptions(before *world) (violations []explore.Violation) {
	for _, victim := range w.workloads {
		old, home := named(before.workloads, victim.Name), w.queueOf(victim)
		if old == nil || !old.holdsQuota() || victim.preemptions() == old.preemptions() || home == nil {
			continue
		}
		// Include the work admitted since the earlier snapshot, because it may have made the queue a borrower.
		most := used(before.workIn(before.queueOf(old)), old.flavor()) + used(lists.Filter(w.workIn(home), func(work *workload) bool {
			earlier := named(before.workloads, work.Name)
			return earlier == nil || earlier.flavor() != work.flavor()
		}), old.flavor())
		borrowed := most > home.quotaOf(old.flavor()).NominalQuota.MilliValue()
		mayPreempt := func(other *workload) bool {
			q, isHigher := w.queueOf(other), other.Spec.Priority > victim.Spec.Priority
			if q == home {
				return isHigher && q.Spec.Preemption.WithinClusterQueue == "LowerPriority"
			}
			return borrowed && slices.Contains(w.peers(home), q) &&
				(q.Spec.Preemption.ReclaimWithinCohort == "Any" || isHigher && q.Spec.Preemption.ReclaimWithinCohort == "LowerPriority")
		}
		if !slices.ContainsFunc(w.workloads, mayPreempt) {
			violations = append(violations, mustRun(explore.Safety, "preempted-against-policy", victim.job(), "because no policy lets anything preempt it"))
		}
	}
	return violations
}

// checkJobs checks that each Job agrees with its Workload.
func (w *world) checkJobs() (violations []explore.Violation) {
	for _, job := range w.jobs {
		owned := lists.Filter(w.workloads, func(work *workload) bool { return work.job() == job.Name && !work.is("Finished") })
		if violation, isBroken := w.checkJob(job, owned); isBroken {
			violations = append(violations, violation)
		}
	}
	for _, work := range w.workloads {
		if !work.is("Finished") && named(w.jobs, work.job()) == nil {
			violations = append(violations, countOfWorkloads("workload-outlives-job", work.job(), 0))
		}
	}
	return violations
}

func (w *world) checkJob(job *batchv1.Job, owned []*workload) (_ explore.Violation, isBroken bool) {
	suspended := job.Spec.Suspend != nil && *job.Spec.Suspend
	switch {
	case explore.HasEnded(job):
		return countOfWorkloads("workload-outlives-job", job.Name, 0), len(owned) > 0
	case len(owned) != 1:
		return countOfWorkloads("not-one-workload", job.Name, 1), true
	case !owned[0].holdsQuota():
		return mustWait("runs-unadmitted", job.Name, "because it is not admitted"), !suspended
	}
	if q := w.queueOf(owned[0]); owned[0].is("Evicted") || q != nil && q.Spec.StopPolicy == "HoldAndDrain" {
		return explore.Violation{Property: explore.Progress, Rule: "eviction-unfinished", Proof: explore.ExpectCount(
			job.Name+" is evicted and gives its quota back", 1, workloadsOf(job.Name).Status("admission", nil), "",
		)}, true
	}
	if suspended {
		return mustRun(explore.Progress, "admitted-but-suspended", job.Name, "because it is admitted"), true
	}
	// A Job ends only after its pods have terminated, and pods on a failed node cannot terminate.
	waitsForPods := ptr.Deref(job.Status.Terminating, 0) > 0
	return explore.Violation{Property: explore.Progress, Rule: "job-does-not-end", Proof: explore.Expect(
		job.Name+" ends", jobNamed(job.Name), "condition(self, 'Complete') || condition(self, 'Failed')",
	)}, explore.EndsByItself(job) && !waitsForPods
}

func workloadsOf(job string) explore.Object {
	return explore.Any(kueue.Workload).Set([]explore.Map{{"name": job}}, "metadata", "ownerReferences")
}

func countOfWorkloads(rule, job string, count int) explore.Violation {
	return explore.Violation{Property: explore.Progress, Rule: rule, Proof: explore.ExpectCount(
		fmt.Sprintf("the number of unfinished Workloads of %s is %d", job, count), count, workloadsOf(job), "!condition(self, 'Finished')",
	)}
}

// checkWaiting checks that no Workload waits if it could start.
func (w *world) checkWaiting() (violations []explore.Violation) {
	for _, q := range lists.Filter(w.clusterQueues, (*clusterQueue).isActive) {
		waiting := lists.Filter(w.workIn(q), (*workload).waits)
		// Skip the queue if a StrictFIFO peer has waiting work, because the first Workload there keeps free quota for itself.
		if len(waiting) == 0 || slices.ContainsFunc(w.peers(q), w.hasStrictHead) {
			continue
		}
		slices.SortStableFunc(waiting, func(a, b *workload) int {
			return cmp.Or(b.Spec.Priority-a.Spec.Priority, a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
		})
		if q.Spec.QueueingStrategy == "StrictFIFO" {
			waiting = waiting[:1]
		}
		for _, work := range waiting {
			if rule, why := w.whyItMustStart(work, q); rule != "" {
				violations = append(violations, mustRun(explore.Progress, rule, work.job(), why))
				break
			}
		}
	}
	return violations
}

func (w *world) hasStrictHead(q *clusterQueue) bool {
	return q.isActive() && q.Spec.QueueingStrategy == "StrictFIFO" && slices.ContainsFunc(w.workIn(q), (*workload).waits)
}

// whyItMustStart returns the rule by which Kueue's documentation promises that the Workload starts, or empty strings if there is none.
func (w *world) whyItMustStart(work *workload, q *clusterQueue) (rule, why string) {
	for _, f := range q.Spec.ResourceGroups[0].Flavors {
		if !w.mayUse(work, f.Name) {
			continue
		}
		nominal, ceiling := f.Resources[0].NominalQuota.MilliValue(), w.ceiling(q, f.Name)
		needed := used(w.workIn(q), f.Name) + work.demand()
		lower := used(lists.Filter(w.workIn(q), func(other *workload) bool { return other.Spec.Priority < work.Spec.Priority }), f.Name)
		lost := slices.ContainsFunc(w.peers(q), func(other *clusterQueue) bool { return w.cannotBeReclaimed(other, f.Name) })
		switch {
		case needed <= ceiling:
			return "waits-though-it-fits", "because there is quota for it"
		case q.Spec.Preemption.WithinClusterQueue == "LowerPriority" && needed-lower <= min(nominal, ceiling):
			rule, why = "does-not-preempt", "because it may preempt work of a lower priority"
		case q.Spec.Preemption.ReclaimWithinCohort == "Any" && needed <= nominal && !lost:
			rule, why = "does-not-reclaim", "because its queue may take its quota back"
		}
	}
	return rule, why
}

// checkStatuses compares the counts in each queue's status with the objects.
func (w *world) checkStatuses() (violations []explore.Violation) {
	for _, q := range w.clusterQueues {
		rule := "cluster-queue-status"
		if q.DeletionTimestamp != nil {
			rule = "terminating-" + rule
		}
		right := corrections(q.Status, w.workIn(q))
		if meta.IsStatusConditionTrue(q.Status.Conditions, "Active") != q.isActive() {
			right["conditions"] = []explore.Map{{"type": "Active", "status": map[bool]string{true: "True", false: "False"}[q.isActive()]}}
		}
		violations = append(violations, wrongStatus(rule, kueue.ClusterQueue, nameInProof(q.Name), right)...)
	}
	for _, q := range w.localQueues {
		own := lists.Filter(w.workloads, func(work *workload) bool { return work.Spec.Queue == q.Name })
		violations = append(violations, wrongStatus("local-queue-status", kueue.LocalQueue, q.Name, corrections(q.Status, own))...)
	}
	return violations
}

// nameInProof returns the name that a cluster-scoped object has when its history runs alone.
func nameInProof(name string) string { return explore.Lane{}.Name(explore.PlannedName(name)) }

// corrections returns the right value of each wrong field of a status.
func corrections(status queueStatus, workloads []*workload) explore.Map {
	right := explore.Map{}
	if waiting := len(lists.Filter(workloads, (*workload).waits)); status.Pending != waiting {
		right["pendingWorkloads"] = waiting
	}
	if holding := len(lists.Filter(workloads, (*workload).holdsQuota)); status.Reserving != holding || status.Admitted != holding {
		right["reservingWorkloads"], right["admittedWorkloads"] = holding, holding
	}
	for _, usage := range status.Usage {
		if total := used(workloads, usage.Name); len(usage.Resources) > 0 && usage.Resources[0].Total.MilliValue() != total {
			right["flavorsUsage"] = []explore.Map{{"name": nameInProof(usage.Name), "resources": []explore.Map{{"total": explore.Millicores(int(total))}}}}
			break
		}
	}
	return right
}

func wrongStatus(rule string, kind kube.Kind, name string, right explore.Map) []explore.Violation {
	if len(right) == 0 {
		return nil
	}
	return []explore.Violation{{Property: explore.Accounting, Rule: rule, Proof: explore.Expect(
		fmt.Sprintf("the status of the %s %s is true to its objects", kind.Kind, explore.PlannedName(name)), explore.Named(kind, name).Set(right, "status"), "",
	)}}
}
