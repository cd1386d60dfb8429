// Package actions has the explorer's actions and properties for Kueue. It shares no code with Kueue's fake, because it checks that fake too.
package actions

import (
	"math/rand/v2"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// Stack explores Jobs in up to three queues, which share up to two flavors of CPU.
var Stack = explore.Stack{
	Component: "kueue", Lanes: 24, Length: 16,
	// Kueue and the Job controller each batch changes for a second before they act.
	Quiet: 1500 * time.Millisecond, Grace: 8 * time.Second,
	Generate: generate, Disruptions: disruptions, Check: check,
	Kinds: []kube.Kind{kueue.ResourceFlavor, kueue.ClusterQueue, kueue.LocalQueue, kueue.Workload, kube.Job},
	Facts: []explore.Fact{
		{Kind: kube.Job, About: "end", Value: "[condition(self, 'Complete'), condition(self, 'Failed')]"},
		{Kind: kube.Job, About: "suspension", Value: "self.spec.suspend"},
		// Each flavor gives its pods a toleration with its name.
		{Kind: kube.Job, About: "flavor", Value: "self.spec.template.spec.?tolerations.orValue([]).filter(t, t.key == 'example.com/flavor').map(t, t.value)"},
		{Kind: kube.Job, About: "start time", Value: "self.?status.?startTime.orValue('')", Unique: true},
	},
}

func disruptions(random *rand.Rand) []explore.Action {
	actions := []explore.Action{explore.TimePasses(), explore.RestartOf("kueue", nil)}
	// The simulation cannot fail a node, so the fake is not compared with the real Kueue after this disruption.
	if random.IntN(6) == 0 {
		actions = append(actions, explore.NodeFailure()...)
	}
	return actions
}
