package ray

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// EndRedisCleanups makes KubeRay's Redis clean-up pods succeed at once, until ctx ends.
// KubeRay keeps a deleted RayCluster with GCS fault tolerance until such a pod has ended, and simulated pods do not run their programs.
func EndRedisCleanups(ctx context.Context, client *kube.Client) {
	scope := kube.Scope{Kind: kube.Pod, Labels: "ray.io/node-type=redis-cleanup"}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// After an error, such as a pod that is already gone, the watch starts again.
		_ = client.WaitFor(ctx, scope, func(pods []*kube.Object) (string, error) { return "watching", endPods(ctx, client, pods) })
	}, time.Second)
}
