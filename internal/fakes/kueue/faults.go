package kueue

import "github.com/seatrial-k8s/seatrial/internal/sim"

var (
	ignoreQuota = &sim.Fault{Name: "ignore-quota", Description: "Every Workload is admitted, whatever quota is left."}
	skipSuspend = &sim.Fault{Name: "skip-suspend", Description: "The webhook lets a queued job start before it is admitted."}
	neverResume = &sim.Fault{Name: "never-resume", Description: "A job stays suspended after its Workload is admitted."}

	failedKeepsQuota     = &sim.Fault{Name: "failed-job-keeps-quota", Description: "The Workload of a failed job never finishes, so it keeps its quota."}
	deletedKeepsQuota    = &sim.Fault{Name: "deleted-job-keeps-quota", Description: "The Workload of a deleted job keeps its finalizer and its quota."}
	ignoreBorrowingLimit = &sim.Fault{Name: "ignore-borrowing-limit", Description: "A queue borrows past its borrowingLimit."}
	ignoreLendingLimit   = &sim.Fault{Name: "ignore-lending-limit", Description: "A queue lends past its lendingLimit."}
	neverReclaim         = &sim.Fault{Name: "never-reclaim", Description: "A queue waits for the quota that it lent instead of taking it back."}
	preemptHighestFirst  = &sim.Fault{Name: "preempt-highest-first", Description: "Of the possible victims, the one with the highest priority goes first."}
	dropVictim           = &sim.Fault{Name: "drop-victim", Description: "An evicted Workload is never queued again."}
	overtakeStrictHead   = &sim.Fault{Name: "overtake-strict-head", Description: "Under StrictFIFO, a later Workload passes a head that does not fit."}
	blockBehindHead      = &sim.Fault{Name: "block-behind-head", Description: "Under BestEffortFIFO, a head that does not fit blocks those behind it."}
	firstFlavorOnly      = &sim.Fault{Name: "first-flavor-only", Description: "No flavor after the first is tried."}
	dropNodeLabels       = &sim.Fault{Name: "drop-node-labels", Description: "The assigned flavor's node labels do not reach the job's pods."}
	admitWhileStopped    = &sim.Fault{Name: "admit-while-stopped", Description: "A queue with a stop policy keeps admitting."}
	skipDrain            = &sim.Fault{Name: "skip-drain", Description: "HoldAndDrain leaves admitted work running."}
	loseEarlyWorkload    = &sim.Fault{Name: "lose-early-workload", Description: "A Workload that is older than its LocalQueue is never queued."}
	staleQuota           = &sim.Fault{Name: "stale-quota", Description: "A change to a ClusterQueue's quota has no effect."}
	forgetUsage          = &sim.Fault{Name: "forget-usage-on-restart", Description: "Work that was admitted before a restart no longer counts against the quota."}
	evictOnRestart       = &sim.Fault{Name: "evict-on-restart", Description: "A restart evicts admitted work and admits it a second time."}

	forgetSubmitter     = &sim.Fault{Name: "forget-submitter", Description: "The pod that submits a RayJob takes no quota."}
	overlookRayClusters = &sim.Fault{
		Name: "overlook-rayclusters", Description: "A RayCluster runs without ever being admitted.",
		Upstream: "the CodeFlare operator's own tests passed this way until May 2024",
	}
)

var faults = []*sim.Fault{
	ignoreQuota, skipSuspend, neverResume, failedKeepsQuota, deletedKeepsQuota, ignoreBorrowingLimit, ignoreLendingLimit, neverReclaim,
	preemptHighestFirst, dropVictim, overtakeStrictHead, blockBehindHead, firstFlavorOnly, dropNodeLabels, admitWhileStopped, skipDrain,
	loseEarlyWorkload, staleQuota, forgetUsage, evictOnRestart, forgetSubmitter, overlookRayClusters,
}
