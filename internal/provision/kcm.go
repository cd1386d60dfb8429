package provision

import (
	"context"
	"errors"
	"slices"
	"time"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

const kcm = "kcm"

const (
	// removalRounds is the number of rounds in removeClusters, and roundTimeout is the time limit for each round.
	removalRounds = 4
	roundTimeout  = 30 * time.Minute
)

func kcmNamespace(scene *hook.Scene) string {
	if scene.Faked(kcm) {
		return capi.SystemNamespace(scene.Namespace)
	}
	return scene.Profile.Components[kcm].Namespace
}

func prepareKCM(ctx context.Context, scene *hook.Scene) error {
	if !scene.Faked(kcm) {
		return nil
	}
	// Nothing deletes this namespace. It lasts as long as the control plane.
	system := kube.NewObject(kube.Namespace, "", kcmNamespace(scene))
	system.SetLabels(scene.Labels)
	_, err := scene.Client.Create(ctx, system)
	return err
}

// removeClusters deletes a scenario's clusters in rounds, each of which removes what nothing else depends on. It runs before the namespace is deleted, because
// a cluster needs its Credential and its host until the cluster is gone.
func removeClusters(ctx context.Context, scene *hook.Scene) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deployments := kube.Scope{Kind: capi.ClusterDeployment, Namespace: scene.Namespace}
	credentials := kube.Scope{Kind: capi.Credential, Namespace: scene.Namespace}
	regions := kube.Scope{Kind: capi.Region, Labels: kube.ScenarioLabel + "=" + scene.ID}
	all, err := scene.Client.List(ctx, credentials)
	if err != nil {
		return err
	}
	regional := map[string]bool{}
	for _, credential := range all {
		regional[credential.GetName()] = kube.Field[string](credential, "spec", "region") != ""
	}
	remove := func(scope kube.Scope, keep func(*kube.Object) bool) error {
		list := func() ([]*kube.Object, error) {
			found, err := scene.Client.List(ctx, scope)
			return slices.DeleteFunc(found, func(object *kube.Object) bool { return keep(object) || origin.IsWrittenByOthers(object) }), err
		}
		deleted, err := list()
		for _, object := range deleted {
			err = errors.Join(err, scene.Client.Delete(ctx, object), skipCleanup(ctx, scene, object))
		}
		if err != nil || len(deleted) == 0 {
			return err
		}
		return scene.Wait(ctx, roundTimeout, func() (string, error) {
			left, err := list()
			if len(left) > 0 {
				return kube.Describe(left[0]) + " is still there", err
			}
			return "", err
		})
	}
	none := func(*kube.Object) bool { return false }
	// A round that fails does not stop the later ones, since each cluster that stays costs money.
	problems := [removalRounds]error{
		remove(deployments, func(d *kube.Object) bool { return !regional[kube.Field[string](d, "spec", "credential")] }),
		remove(credentials, func(c *kube.Object) bool { return !regional[c.GetName()] }),
		remove(regions, none),
		remove(deployments, none),
	}
	return errors.Join(problems[:]...)
}

// skipCleanup turns off cleanupOnDeletion for a cluster that never came up. The manager would otherwise wait for its API server forever.
func skipCleanup(ctx context.Context, scene *hook.Scene, deployment *kube.Object) error {
	if !kube.Field[bool](deployment, "spec", "cleanupOnDeletion") || match.Condition(deployment.Object, "Ready") {
		return nil
	}
	_, err := scene.Client.Merge(ctx, deployment, map[string]any{"spec": map[string]any{"cleanupOnDeletion": false}})
	return ctrlclient.IgnoreNotFound(err)
}
