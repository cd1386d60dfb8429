package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
)

// prepareAzure only checks the profile, because the user creates the AzureClusterIdentity and its cloud configuration.
func prepareAzure(ctx context.Context, scene *hook.Scene) error {
	if scene.Faked("azure") {
		return nil
	}
	if param[string](scene, "azure", "subscriptionID") == "" {
		return errors.New("set params.azure.subscriptionID in the profile; nothing was created")
	}
	identity := capi.AzureCluster.GroupVersion().WithKind("AzureClusterIdentity")
	if _, err := scene.Client.Get(ctx, identity, kcmNamespace(scene), param[string](scene, "azure", "identity")); err != nil {
		return fmt.Errorf("params.azure.identity must name an AzureClusterIdentity in %s; nothing was created: %w", kcmNamespace(scene), err)
	}
	return nil
}
