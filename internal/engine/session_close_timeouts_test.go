package engine

import (
	"testing"

	apiruntime "k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestASecondWaitOnAClusterThatIsThrownAway(t *testing.T) {
	const stuck = "Queue q is stuck\n  Queue q has the finalizers"
	steps := func(finalizer string) string {
		return "apply: {QUEUE, metadata: {name: q, finalizers: [" + finalizer + "]}}\nCHECK"
	}
	// releaseLate has the controller release the queue once the first wait is over.
	releaseLate := func(info report.Cluster) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			f.info = info
			f.dynamic.PrependReactor("list", "queues", func(action clienttesting.Action) (bool, apiruntime.Object, error) {
				if len(f.callsTo("await removal of Queue")) > 1 {
					_ = f.dynamic.Tracker().Delete(action.GetResource(), "", "q")
				}
				return false, nil, nil
			})
		}
	}
	runRows(t, map[string]row{
		"lets a controller of Kubernetes catch up": {steps: steps("kueue.x-k8s.io/resource-in-use"), prepare: releaseLate(report.Cluster{})},
		"still ends":                     {steps: steps("kueue.x-k8s.io/resource-in-use"), mistake: "which is the profile's timeouts.teardown"},
		"is not for any finalizer":       {steps: steps("example.com/hold"), prepare: releaseLate(report.Cluster{}), mistake: stuck},
		"is not for an existing cluster": {steps: steps("kueue.x-k8s.io/resource-in-use"), prepare: releaseLate(report.Cluster{Existing: true}), mistake: stuck},
	})
}
