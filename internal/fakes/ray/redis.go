package ray

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// EndRedisCleanups lets the pods that would clean up Redis succeed at once, until ctx ends.
// KubeRay holds a deleted RayCluster with GCS fault tolerance until such a pod has ended, and none runs its program here.
func EndRedisCleanups(ctx context.Context, client *kube.Client) {
	scope := kube.Scope{Kind: kube.Pod, Labels: "ray.io/node-type=redis-cleanup"}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// An error, such as a pod that is gone already, only starts the watch again.
		_ = client.Await(ctx, scope, func(pods []*kube.Object) (string, error) { return "watching", endPods(ctx, client, pods) })
	}, time.Second)
}
