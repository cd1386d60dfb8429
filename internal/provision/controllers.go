package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

const providerLabel = "cluster.x-k8s.io/provider"

// controllerArgs are the arguments of controllers-ready. They say which controllers must run.
type controllerArgs struct {
	Namespace string `json:"namespace,omitempty"`
	// Manager is a label selector for the kcm manager's Deployment.
	Manager string `json:"manager,omitempty"`
	// Providers are values of Cluster API's provider label.
	Providers []string `json:"providers,omitempty"`
}

// controllersReady waits until the manager, the wanted providers and any other provider in their namespace are available.
func controllersReady(ctx context.Context, scene *hook.Scene) error {
	var wanted controllerArgs
	if err := readArgs(scene, &wanted); err != nil {
		return err
	}
	wanted.Namespace = cmp.Or(wanted.Namespace, kcmNamespace(scene))
	wanted.Manager = cmp.Or(wanted.Manager, "app.kubernetes.io/name=kcm")
	if wanted.Providers == nil {
		wanted.Providers = lists.Map(param[[]any](scene, kcm, "providers"), func(name any) string { return fmt.Sprint(name) })
	}
	manager, err := labels.Parse(wanted.Manager)
	if err != nil || manager.Empty() || len(wanted.Providers) == 0 {
		return errors.Join(errors.New("controllers-ready needs a selector for the manager, and at least one provider"), err)
	}
	c := newWaiter(scene, controllersTimeout)
	return c.waitFor(ctx, func() (string, error) {
		deployments, err := c.list(ctx, scene.Client, kube.Scope{Kind: kube.Deployment, Namespace: wanted.Namespace})
		return missingController(deployments, manager, wanted), err
	})
}

func missingController(deployments []*kube.Object, manager labels.Selector, wanted controllerArgs) string {
	selectors := []labels.Selector{manager}
	for _, provider := range wanted.Providers {
		selectors = append(selectors, labels.Set{providerLabel: provider}.AsSelector())
	}
	for _, selector := range selectors {
		if !slices.ContainsFunc(deployments, func(d *kube.Object) bool { return selector.Matches(labels.Set(d.GetLabels())) }) {
			return fmt.Sprintf("the namespace %s has no Deployment with %s", wanted.Namespace, selector)
		}
	}
	for _, d := range deployments {
		// One available pod is enough. The count can differ from spec.replicas during a rollout, while the old pods still serve.
		switch {
		case d.GetLabels()[providerLabel] == "" && !manager.Matches(labels.Set(d.GetLabels())):
			// Ignore a Deployment that is neither the manager nor a provider.
		case d.GetDeletionTimestamp() != nil:
			return fmt.Sprintf("Deployment %s is being deleted", d.GetName())
		case kube.Field[int64](d, "status", "availableReplicas") == 0, kube.Field[any](d, "spec", "replicas") == int64(0):
			return fmt.Sprintf("Deployment %s has no available pod", d.GetName())
		}
	}
	return ""
}
