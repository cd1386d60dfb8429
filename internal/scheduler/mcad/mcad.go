// Package mcad has the explorer's actions and properties for MCAD's quota trees, in the API of v1.36.0 and later.
package mcad

import (
	"math/rand/v2"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

var (
	wrapperKind = kube.KindOf("workload.codeflare.dev/v1beta1", "AppWrapper")
	subtreeKind = kube.KindOf("quota.codeflare.dev/v1alpha1", "QuotaSubtree")
	// restartTimeout is short, because a controller that exits at its start never becomes ready.
	restartTimeout = scenario.DurationOf(30 * time.Second)
)

// Stack explores AppWrappers under one tree, which has a root and three leaves.
var Stack = explore.Stack{
	// Use one lane, because a quota tree applies to all AppWrappers of the cluster.
	Component: "mcad", Lanes: 1, Length: 9,
	// The back-off period is one second, and each AppWrapper that waits stalls all others for that long.
	Quiet: 2 * time.Second, Grace: 10 * time.Second,
	Generate: generate, Check: check,
	Disruptions: func(random *rand.Rand) []explore.Action {
		return []explore.Action{explore.RestartOf("mcad", restartTimeout)}[:explore.Pick(random, 0, 1, 1)]
	},
	Kinds: []kube.Kind{wrapperKind, subtreeKind},
	Facts: []explore.Fact{{Kind: wrapperKind, About: "admission", Value: "self.?status.?canrun.orValue(false)"}},
}
