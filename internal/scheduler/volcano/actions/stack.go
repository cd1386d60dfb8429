// Package actions has the explorer's actions and properties for Volcano. The properties compare the pods that really run with the queues and the
// statuses, so they need no model of a plugin.
package actions

import (
	"math/rand/v2"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

var (
	priorityClassKind = kube.KindOf("scheduling.k8s.io/v1", "PriorityClass")
	commandKind       = kube.KindOf("bus.volcano.sh/v1alpha1", "Command")
)

// Installed explores Volcano as it is installed, which neither preempts nor reclaims.
var Installed = stackWith(nil)

// Evicting explores Volcano with the plugin capacity, preemption and reclaim. All plugins are in one tier, because the first tier that finds a victim decides alone.
var Evicting = stackWith(func([]explore.Lane) explore.Step {
	plugins := []fields{
		{"name": "priority"}, {"name": "gang", "enablePreemptable": false, "enableReclaimable": false},
		{"name": "conformance"}, {"name": "predicates"}, {"name": volcano.Capacity}, {"name": "nodeorder"},
	}
	return explore.Step{Name: "Volcano starts with preemption and reclaim", Start: volcano.Name, With: fields{
		"replaceConfig": true, "config": fields{"actions": "enqueue, allocate, backfill, reclaim, preempt", "tiers": []fields{{"plugins": plugins}}},
	}}
})

func stackWith(configure func([]explore.Lane) explore.Step) *explore.Stack {
	restart := explore.RestartOf(volcano.Name, nil)
	return &explore.Stack{
		Component: volcano.Name, Real: true, Configure: configure, Lanes: 12, Length: 16,
		// The scheduler has a cycle of one second, and a Job takes a few from its submission until its pods run.
		Quiet: 3 * time.Second, Grace: 15 * time.Second,
		Generate:    generate,
		Disruptions: func(*rand.Rand) []explore.Action { return []explore.Action{restart, explore.TimePasses(), restart} },
		Check: func(before, now explore.Snapshot) ([]explore.Violation, error) {
			return check(before, now, configure != nil)
		},
		HasTimers: explore.HasOrphans,
		Kinds:     []kube.Kind{volcano.QueueKind, volcano.PodGroup, volcano.Job, kube.Deployment, kube.Pod, kube.Node, priorityClassKind},
		Facts: []explore.Fact{
			{Kind: volcano.Job, About: "phase", Value: "self.?status.?state.?phase.orValue('')", Rule: "job-phase-changes"},
			{Kind: volcano.Job, About: "number of running pods", Value: "self.?status.?running.orValue(0)", Rule: "running-pods-change"},
			{Kind: volcano.Job, About: "retry count", Value: "self.?status.?retryCount.orValue(0)"},
			{Kind: kube.Deployment, About: "number of ready pods", Value: "self.?status.?readyReplicas.orValue(0)", Rule: "serving-changes"},
			{Kind: volcano.QueueKind, About: "state", Value: "self.?status.?state.orValue('')", Rule: "queue-state-changes"},
			{Kind: volcano.PodGroup, About: "scheduling phase", Value: "self.?status.?phase.orValue('')", ByOwner: true, Only: ofJob, Rule: "group-phase-changes"},
		},
	}
}

// ofJob selects the PodGroups whose owner has the same name in each run.
const ofJob = "self.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Job')"
