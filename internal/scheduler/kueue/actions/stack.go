// Package actions has the explorer's actions and properties for Kueue. It shares no code with Kueue's fake, which it judges too.
package actions

import (
	"math/rand/v2"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

const api = "kueue.x-k8s.io/v1beta2"

var (
	flavorKind       = kube.KindOf(api, "ResourceFlavor")
	clusterQueueKind = kube.KindOf(api, "ClusterQueue")
	localQueueKind   = kube.KindOf(api, "LocalQueue")
	workloadKind     = kube.KindOf(api, "Workload")
	jobKind          = kube.KindOf("batch/v1", "Job")
)

// Stack explores Jobs in up to three queues, which share up to two flavors of CPU.
var Stack = explore.Stack{
	Component: "kueue", Lanes: 24, Length: 16,
	// Kueue and the Job controller each gather changes for a second before they act.
	Quiet: 1500 * time.Millisecond, Patience: 8 * time.Second,
	Invent: invent, Disturb: disturb, Judge: judge,
	Kinds: []kube.Kind{flavorKind, clusterQueueKind, localQueueKind, workloadKind, jobKind},
	Facts: []explore.Fact{
		{Kind: jobKind, About: "end", Value: "[condition(self, 'Complete'), condition(self, 'Failed')]"},
		{Kind: jobKind, About: "suspension", Value: "self.spec.suspend"},
		// Each flavor gives its pods a toleration with its name.
		{Kind: jobKind, About: "flavor", Value: "self.spec.template.spec.?tolerations.orValue([]).filter(t, t.key == 'example.com/flavor').map(t, t.value)"},
		{Kind: jobKind, About: "start time", Value: "self.?status.?startTime.orValue('')", Unique: true},
	},
}

func disturb(random *rand.Rand) []explore.Action {
	actions := []explore.Action{explore.RestartOf("kueue")}
	// The simulation has no node failure, so the fake is not compared after one.
	if random.IntN(6) == 0 {
		actions = append(actions, explore.NodeFailure()...)
	}
	return actions
}
