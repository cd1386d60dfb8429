package mcad

import (
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func writes(wrapperKind, subtreeKind kube.Kind) []sim.Writes {
	return []sim.Writes{
		{
			Kind: wrapperKind, Status: []string{"state", "queuejobstate", "canrun", "systempriority", "controllerfirsttimestamp"},
			Conditions: map[string][]string{
				"Init":         nil,
				"Queueing":     {"AwaitingHeadOfLine"},
				"HeadOfLine":   {"FrontOfQueue."},
				backoff:        {"AppWrapperNotRunnable.", "quota limit exceeded"},
				"Dispatched":   {"AppWrapperRunnable"},
				holdCompletion: {"SomeItemsCompleted"},
				completed:      {"PodsCompleted"},
				failed:         {"ItemCreationFailure."},
				// MCAD sets this only under minAvailable, which the fake refuses.
				"PreemptCandidate": nil,
			},
			// MCAD sets this condition only sometimes.
			MissingConditions: []string{running},
			MissingFields:     []string{"status.conditions[].message"},
		},
		// MCAD never writes to a QuotaSubtree, so an empty status is correct.
		{Kind: subtreeKind, Status: []string{"children", "totalAllocation"}},
	}
}
