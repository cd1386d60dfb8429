package mcad

import "github.com/seatrial-k8s/seatrial/internal/sim"

const (
	upstream = "project-codeflare/multi-cluster-app-dispatcher"
	inLatest = "present in v1.40.0"
)

// Bugs of real releases.
var (
	exitOnUnlabelled = &sim.Fault{
		Name: "exit-on-unlabelled", Upstream: upstream + "#409",
		Description: "The controller exits whenever it starts with quota on while an unlabelled AppWrapper runs.",
	}
	noDefaultLeaf = &sim.Fault{
		Name: "no-default-leaf", Upstream: upstream + "#396",
		Description: "An AppWrapper without a quota label waits instead of using the leaf default.",
	}
	defaultInOneTree = &sim.Fault{
		Name: "default-in-one-tree", Upstream: upstream + "#407",
		Description: "An AppWrapper that is labelled for only some of the trees waits instead of using default in the others.",
	}
	completedKeepsQuota = &sim.Fault{
		Name: "completed-keeps-quota", Upstream: upstream + "#372",
		Description: "A Completed AppWrapper keeps its quota.",
	}
	duplicateOnRetry = &sim.Fault{
		Name: "duplicate-on-retry", Upstream: upstream + "#370",
		Description: "A refused AppWrapper stays registered with the quota manager, so every retry fails as a duplicate.",
	}
	capacityBeforeQuota = &sim.Fault{
		Name: "capacity-before-quota", Upstream: upstream + "#556",
		Description: "Capacity is checked before quota, so on a full cluster an owner never evicts a borrower.",
	}
	hardParentBlocksReclaim = &sim.Fault{
		Name: "hard-parent-blocks-reclaim", Upstream: upstream + "#382",
		Description: "Under a hard inner node, a leaf cannot reclaim what its sibling borrowed.",
	}
	lateTreeChargesNothing = &sim.Fault{
		Name: "late-tree-charges-nothing", Upstream: inLatest,
		Description: "AppWrappers that ran before a tree existed are not charged to it until a restart.",
	}
	restartHidesBorrowers = &sim.Fault{
		Name: "restart-hides-borrowers", Upstream: inLatest,
		Description: "A restart allocates each borrower on its own leaf, so that no owner can reclaim from it.",
	}
	waiterLosesCharge = &sim.Fault{
		Name: "waiter-loses-charge", Upstream: inLatest,
		Description: "An AppWrapper that was once refused loses its charge one back-off period after it starts.",
	}
	exitOnIncompleteTree = &sim.Fault{
		Name: "exit-on-incomplete-tree", Upstream: inLatest,
		Description: "The controller exits if a tree lacks its root or a parent when it starts.",
	}
	exitOnMissingLeaf = &sim.Fault{
		Name: "exit-on-missing-leaf", Upstream: inLatest,
		Description: "The controller exits if a running AppWrapper's leaf is missing when it starts.",
	}
)

// Artificial bugs, which test the guarantees that no real bug has broken.
var (
	ignoreQuota          = &sim.Fault{Name: "ignore-quota", Description: "Every AppWrapper that fits the cluster's free capacity is admitted."}
	ignoreCapacity       = &sim.Fault{Name: "ignore-capacity", Description: "An AppWrapper is admitted though the cluster has too little free capacity for it."}
	neverComplete        = &sim.Fault{Name: "never-complete", Description: "An AppWrapper stays Running after its items have completed."}
	forgetUsage          = &sim.Fault{Name: "forget-usage-on-restart", Description: "Work that was admitted before a restart no longer counts against the quota."}
	chargeCompleted      = &sim.Fault{Name: "charge-completed-on-restart", Description: "A restart charges Completed AppWrappers again."}
	evictOnRestart       = &sim.Fault{Name: "evict-on-restart", Description: "A restart evicts admitted work and admits it a second time."}
	staleTree            = &sim.Fault{Name: "stale-tree", Description: "Subtrees are read only when the controller starts."}
	evictOverQuota       = &sim.Fault{Name: "evict-over-quota", Description: "Running work is evicted when a tree allows less than it takes."}
	ignorePriority       = &sim.Fault{Name: "ignore-priority", Description: "An AppWrapper never preempts one of lower priority."}
	unknownLeafIsDefault = &sim.Fault{Name: "unknown-leaf-is-default", Description: "A label that names no leaf is taken for default."}
)

var faults = []*sim.Fault{
	exitOnUnlabelled, noDefaultLeaf, defaultInOneTree, completedKeepsQuota, duplicateOnRetry, capacityBeforeQuota, hardParentBlocksReclaim,
	lateTreeChargesNothing, restartHidesBorrowers, waiterLosesCharge, exitOnIncompleteTree, exitOnMissingLeaf,
	ignoreQuota, ignoreCapacity, neverComplete, forgetUsage, chargeCompleted, evictOnRestart, staleTree, evictOverQuota, ignorePriority, unknownLeafIsDefault,
}
