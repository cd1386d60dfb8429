package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// WaitForRollouts waits for each Deployment among a component's applied objects.
func WaitForRollouts(ctx context.Context, client *kube.Client, namespace string, applied []*kube.Object) error {
	for _, object := range lists.Filter(applied, isDeployment) {
		if err := WaitForRollout(ctx, client, kube.NewObject(kube.Deployment, cmp.Or(object.GetNamespace(), namespace), object.GetName())); err != nil {
			return err
		}
	}
	return nil
}

// WaitForRollout waits until all of a Deployment's pods are of its latest template, and ready.
func WaitForRollout(ctx context.Context, client *kube.Client, deployment *kube.Object) error {
	return client.WaitFor(ctx, kube.ScopeOf(deployment), func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "", fmt.Errorf("there is no %s", kube.Describe(deployment))
		}
		status := func(name string) int64 { return kube.Field[int64](found[0], "status", name) }
		wanted := kube.Field[int64](found[0], "spec", "replicas")
		if status("observedGeneration") < found[0].GetGeneration() || status("replicas") != wanted || status("updatedReplicas") != wanted || status("readyReplicas") != wanted {
			return fmt.Sprintf("%s has %d of %d pods ready%s", kube.Describe(deployment), status("readyReplicas"), wanted, replicaFailure(found[0])), nil
		}
		return "", nil
	})
}

// WaitForDNS waits until the cluster's DNS Service has a ready endpoint.
func WaitForDNS(ctx context.Context, client *kube.Client) error {
	defer progress.Waitingf("waiting for the cluster's DNS")()
	scope := kube.Scope{
		Kind: kube.KindOf("discovery.k8s.io/v1", "EndpointSlice"), Namespace: metav1.NamespaceSystem, Labels: discoveryv1.LabelServiceName + "=kube-dns",
	}
	return client.WaitFor(ctx, scope, func(found []*kube.Object) (string, error) {
		for _, object := range found {
			slice, err := kube.Typed[discoveryv1.EndpointSlice](object)
			if err != nil || slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready }) {
				return "", err
			}
		}
		return "the Service kube-dns has no ready endpoint", nil
	})
}

// replicaFailure returns the reason why a Deployment's pods cannot be created, or "".
func replicaFailure(object *kube.Object) string {
	if failure := kube.ConditionOf(object, string(appsv1.DeploymentReplicaFailure)); failure.Type != "" {
		return ": " + failure.Message
	}
	return ""
}
