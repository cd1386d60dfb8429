package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// prepareAzure creates nothing: the identity, with the cloud configuration that belongs to it, is the user's.
func prepareAzure(ctx context.Context, scene *hook.Scene) error {
	if scene.Faked("azure") {
		return nil
	}
	param := func(name string) string { return kube.Field[string](paramsOf(scene.Profile), "azure", name) }
	if param("subscriptionID") == "" {
		return errors.New("set params.azure.subscriptionID in the profile; nothing was created")
	}
	identity := capi.AzureCluster.GroupVersion().WithKind("AzureClusterIdentity")
	if _, err := scene.Client.Get(ctx, identity, kcmNamespace(scene), param("identity")); err != nil {
		return fmt.Errorf("params.azure.identity must name an AzureClusterIdentity in %s; nothing was created: %w", kcmNamespace(scene), err)
	}
	return nil
}
