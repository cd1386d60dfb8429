// Package yunikorn is the fake of Apache YuniKorn's scheduler, in its default configuration: one queue for each namespace.
package yunikorn

import (
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Model describes the fake. Fields is empty, because the fake default scheduler already declares which fields of a pod are modelled.
var Model = &sim.Model{
	Name: "yunikorn", ComparedWith: "YuniKorn 1.9.0",
	Watches:     []kube.Kind{kube.Pod, kube.Node, kube.Namespace, kube.ConfigMap},
	RefusedUses: []string{customConfigMaps, namespaceAnnotations, schedulerNameRewrite, podPriorities, nodeReservations, otherPodMetadata, conflictingNames},
	Writes:      writes,
	Faults: []*sim.Fault{
		forgetBoundPlaceholders, startPartialGangOnRestart, resetTimeout, orphanPlaceholders, skipFirstSizeCheck, forgetUsage,
		reserveAgain, scheduleBeforeRecount,
	},
	Start: start,
}

var writes = []sim.Writes{{
	Kind:          kube.Pod,
	Conditions:    map[string][]string{"PodScheduled": {"Unschedulable"}},
	Events:        []string{gangEvent, "ApplicationFailed", "Scheduled", "PodBindSuccessful"},
	MissingEvents: []string{"Scheduling", "Informational", "PodUnschedulable", "TaskCompleted", "TaskRejected", "TaskFailed"},
	// The admission controller adds these annotations.
	MissingFields: []string{"status.message", "metadata.annotations[" + domain + "user.info]", "metadata.annotations[" + domain + "allow-preemption]"},
}}

var (
	forgetBoundPlaceholders = &sim.Fault{
		Name: "forget-bound-placeholders", Upstream: "YUNIKORN-1597",
		Description: "Placeholders that were bound before a restart do not count, so the gang never starts.",
	}
	startPartialGangOnRestart = &sim.Fault{
		Name: "start-partial-gang-on-restart", Upstream: "YUNIKORN-1197",
		Description: "After a restart, one bound placeholder is enough to start the gang's pods.",
	}
	resetTimeout = &sim.Fault{
		Name: "reset-timeout-on-restart", Upstream: "YUNIKORN-1155",
		Description: "A restart loses the time that a gang has waited, and gives it the default timeout.",
	}
	orphanPlaceholders = &sim.Fault{
		Name: "orphan-placeholders", Upstream: "YUNIKORN-521",
		Description: "Placeholders have no owner, and outlive their deleted gang.",
	}
	skipFirstSizeCheck = &sim.Fault{
		Name: "skip-first-size-check", Upstream: "YUNIKORN-578",
		Description: "The first gang in a namespace's queue is accepted though it exceeds the quota.",
	}
	forgetUsage = &sim.Fault{
		Name: "forget-usage-on-restart", Upstream: "yunikorn-core pull request 82",
		Description: "Pods that were bound before a restart no longer count against their queue.",
	}
	reserveAgain = &sim.Fault{
		Name: "reserve-again-on-restart", Upstream: "present in 1.9.0",
		Description: "After a restart, a gang that is already running gets new placeholders.",
	}
	scheduleBeforeRecount = &sim.Fault{
		Name: "schedule-before-recount", Upstream: "present in 1.9.0",
		Description: "After a restart, waiting pods are scheduled before the running ones count against their queue again.",
	}
)
