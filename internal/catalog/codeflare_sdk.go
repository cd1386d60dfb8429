package catalog

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kueue"
	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// These validators repeat the CodeFlare SDK's API requests as the ServiceAccount in with.as. They exist because the matching step verbs have no `as` field.

// sdkCanLook lists what the SDK lists. It retries, because a new Role takes a moment to take effect.
func sdkCanLook(ctx context.Context, scene *hook.Scene) error {
	client, err := sdkClient(scene)
	if err != nil {
		return err
	}
	// The SDK looks for the dashboard among Routes where the cluster has them, and else among Ingresses.
	dashboard := kube.KindOf("route.openshift.io/v1", "Route")
	hasRoutes, err := client.Serves(dashboard)
	if err != nil {
		return err
	}
	if !hasRoutes {
		dashboard = kube.KindOf("networking.k8s.io/v1", "Ingress")
	}
	waiting, cancel := clock.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	_ = kube.Retry(waiting, func() error {
		for _, kind := range []kube.Kind{kueue.LocalQueue, ray.RayCluster, dashboard} {
			if _, err = client.List(ctx, kube.Scope{Kind: kind, Namespace: scene.Namespace}); err != nil {
				break
			}
		}
		return err
	})
	return failIfForbidden(err)
}

// sdkTakesDown deletes the RayCluster that with.name names. It patches the RayCluster first, because the SDK's apply is a patch.
func sdkTakesDown(ctx context.Context, scene *hook.Scene) error {
	name, _ := scene.Args["name"].(string)
	if name == "" {
		return errors.New("with.name must name a RayCluster")
	}
	client, err := sdkClient(scene)
	if err != nil {
		return err
	}
	cluster, err := client.Merge(ctx, kube.NewObject(ray.RayCluster, scene.Namespace, name), map[string]any{})
	if err == nil {
		err = client.Delete(ctx, cluster)
	}
	return failIfForbidden(err)
}

func sdkClient(scene *hook.Scene) (*kube.Client, error) {
	account, _ := scene.Args["as"].(string)
	if account == "" {
		return nil, errors.New("with.as must name a ServiceAccount")
	}
	return scene.Client.As(scene.Namespace, account)
}

func failIfForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return hook.Failf("%v", err)
	}
	return err
}
