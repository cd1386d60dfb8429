package kueue

import (
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// conditionMessages is declared as a missing field, because the fake's messages differ from Kueue's.
const conditionMessages = "status.conditions[].message"

// Reasons of the events about a job.
const (
	createdWorkload  = "CreatedWorkload"
	deletedWorkload  = "DeletedWorkload"
	finishedWorkload = "FinishedWorkload"
	started          = "Started"
)

var (
	queueCounts     = []string{"pendingWorkloads", "reservingWorkloads", "admittedWorkloads"}
	evictionReasons = []string{preempted, deactivated, clusterQueueStopped, localQueueStopped}
)

func writes() []sim.Writes {
	all := []sim.Writes{
		{Kind: ResourceFlavor},
		{
			Kind: ClusterQueue, Status: slices.Concat(queueCounts, []string{"flavorsUsage", "flavorsReservation"}),
			Conditions:    map[string][]string{"Active": {"Ready", stopped, "FlavorNotFound", "Terminating"}},
			MissingFields: []string{conditionMessages},
		},
		{
			// flavorUsage is v1beta1's name for flavorsUsage.
			Kind: LocalQueue, Status: slices.Concat(queueCounts, []string{"flavorsUsage", "flavorUsage", "flavorsReservation"}),
			Conditions:    map[string][]string{"Active": {"Ready", stopped, "ClusterQueueDoesNotExist", "ClusterQueueIsInactive"}},
			MissingFields: []string{conditionMessages},
		},
		workloadWrites(),
	}
	for _, jobs := range integrations {
		all = append(all, sim.Writes{
			Kind: jobs.kind, Events: []string{createdWorkload, deletedWorkload, finishedWorkload, started, stopped},
			MissingEvents: []string{"UpdatedWorkload"},
		})
	}
	return all
}

func workloadWrites() sim.Writes {
	events := []string{quotaReserved, admitted, pending, preempted, "PreemptedWorkload"}
	for _, reason := range evictionReasons {
		events = append(events, "EvictedDueTo"+reason)
	}
	return sim.Writes{
		Kind: Workload, Status: []string{"admission", "reclaimablePods", "schedulingStats"},
		Conditions: map[string][]string{
			quotaReserved: {quotaReserved, pending, inadmissible},
			admitted:      {admitted, "NoReservation"},
			evicted:       slices.Concat(evictionReasons, []string{quotaReserved}),
			preempted:     {"InClusterQueue", "InCohortReclamation", quotaReserved},
			requeued:      slices.Concat(evictionReasons, []string{"Reactivated", "ClusterQueueRestarted", "LocalQueueRestarted"}),
			finished:      {"Succeeded", "Failed"},
			// Kueue sets these only for features that the fake refuses.
			"DeactivationTarget": nil, "BlockedOnPreemptionGates": nil, "WaitingForReplacementPods": nil,
		},
		// v0.19.2 sets PodsReady, and v0.17.8 does not.
		MissingConditions: []string{"PodsReady"},
		MissingFields:     []string{conditionMessages, "spec.podSets[].template.metadata"},
		Events:            events,
	}
}
