package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// detection is the result of looking for a component on a cluster. An error, such as a 403, never means that the component is missing.
type detection struct {
	version, missing string
	// servesAPI is set if the cluster serves the component's kinds, even if its Deployments are not where the profile says.
	servesAPI bool
	err       error
}

func detect(ctx context.Context, client *kube.Client, c *component.Component) detection {
	for _, api := range c.APIs {
		if served, err := client.Serves(api.GroupVersionKind()); !served {
			return detection{missing: fmt.Sprintf("the cluster has no %s in %s", api.Kind, api.APIVersion), err: err}
		}
	}
	f := detection{version: "unknown", servesAPI: len(c.APIs) > 0}
	for index, controller := range c.Controllers {
		deployment, err := client.AppsV1().Deployments(controller.Namespace).Get(ctx, controller.Deployment, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			f.missing = fmt.Sprintf("the cluster has no Deployment %s/%s; if it lives elsewhere, set components.%s in the profile", controller.Namespace, controller.Deployment, c.Name)
			return f
		case err != nil:
			return detection{err: fmt.Errorf("cannot tell whether %s is installed: %w", c.Name, err)}
		case *deployment.Spec.Replicas == 0 && deployment.Labels[undo.ChangedByLabel] == "":
			// It is not an error if another run scaled the Deployment down, because this run waits until the other run has restored it.
			return detection{err: fmt.Errorf("the Deployment %s/%s is scaled to 0", deployment.Namespace, deployment.Name)}
		case index == 0:
			f.version = install.MainContainer(&deployment.Spec.Template).Image
		}
	}
	return f
}
