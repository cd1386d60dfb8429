package install

import (
	"context"
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Component applies a component's objects, and waits until its Deployments are rolled out and it works.
func Component(ctx context.Context, client *kube.Client, c *component.Component, p profile.Profile, run string, objects []*kube.Object) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeouts.Install.Time())
	defer cancel()
	progress.Say("installing %s %s", c.Name, c.Profile.Version)
	defer progress.Waitingf("waiting until %s works", c.Name)()
	err := Apply(ctx, client, c.Profile.Namespace, objects)
	for _, object := range objects {
		if err == nil && object.GroupVersionKind() == kube.Deployment {
			err = AwaitRollout(ctx, client, object)
		}
	}
	if err == nil {
		err = AwaitWorks(ctx, client, c, p, run)
	}
	if err != nil {
		return fmt.Errorf("installing %s: %w", c.Name, err)
	}
	return nil
}

// AwaitRollout waits until all of a Deployment's pods are of its latest template, and ready.
func AwaitRollout(ctx context.Context, client *kube.Client, deployment *kube.Object) error {
	return client.Await(ctx, kube.ScopeOf(deployment), func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "", fmt.Errorf("there is no %s", kube.Describe(deployment))
		}
		status := func(name string) int64 { return kube.Field[int64](found[0], "status", name) }
		wanted := kube.Field[int64](found[0], "spec", "replicas")
		if status("observedGeneration") < found[0].GetGeneration() || status("replicas") != wanted || status("updatedReplicas") != wanted || status("readyReplicas") != wanted {
			return fmt.Sprintf("%s has %d of %d pods ready", kube.Describe(deployment), status("readyReplicas"), wanted), nil
		}
		return "", nil
	})
}

// AwaitWorks tries the component's own probe until it succeeds.
func AwaitWorks(ctx context.Context, client *kube.Client, c *component.Component, p profile.Profile, run string) error {
	if c.Works == nil {
		return nil
	}
	probe := component.Probe{Client: client, Profile: p, Namespace: p.LeaseNamespace, Labels: map[string]string{kube.RunLabel: run}}
	return kube.Retry(ctx, func() error { return c.Works(ctx, probe) })
}

// AwaitDNS waits until the cluster's DNS Service has a ready endpoint.
func AwaitDNS(ctx context.Context, client *kube.Client) error {
	defer progress.Waitingf("waiting for the cluster's DNS")()
	scope := kube.Scope{
		Kind: kube.KindOf("discovery.k8s.io/v1", "EndpointSlice"), Namespace: metav1.NamespaceSystem, Labels: discoveryv1.LabelServiceName + "=kube-dns",
	}
	return client.Await(ctx, scope, func(found []*kube.Object) (string, error) {
		for _, object := range found {
			slice, err := kube.Typed[discoveryv1.EndpointSlice](object)
			if err != nil || slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready }) {
				return "", err
			}
		}
		return "the Service kube-dns has no ready endpoint", nil
	})
}
