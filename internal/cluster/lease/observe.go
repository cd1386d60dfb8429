package lease

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// ObserveLiveRuns is LiveRuns for a caller that must not write. It has no Lease of its own from which to read the API server's clock,
// so it takes a run for dead only after it has watched it stay silent.
func ObserveLiveRuns(ctx context.Context, client *kube.Client) (map[string]bool, error) {
	live, first := map[string]bool{}, map[string]string{}
	began := time.Now()
	err := wait.PollUntilContextCancel(ctx, renewEvery/2, true, func(ctx context.Context) (decided bool, _ error) {
		watched := time.Since(began)
		leases, err := client.List(ctx, runLeases)
		decided = true
		for run, lease := range runsIn(leases) {
			if first[run] == "" {
				first[run] = lease.GetResourceVersion()
			}
			live[run] = live[run] || first[run] != lease.GetResourceVersion()
			decided = decided && (live[run] || watched > min(durationOf(lease), maxSilence))
		}
		return decided, err
	})
	return live, err
}
