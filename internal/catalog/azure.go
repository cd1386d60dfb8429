package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

func init() {
	register(6, &component.Component{
		Name: "azure", CostsMoney: true, Model: capi.Azure, APIs: []kube.Kind{capi.AzureCluster}, Prepare: prepareAzure,
		Params: map[string]any{"azure": map[string]any{
			"standaloneTemplate": "azure-standalone-cp-1-0-45", "identity": "azure-cluster-identity",
			"subscriptionID": "", "location": "westus", "vmSize": "Standard_A4_v2",
		}},
	})
}

// prepareAzure creates nothing: the identity, with the cloud configuration that belongs to it, is the user's.
func prepareAzure(ctx context.Context, scene *hook.Scene) error {
	if scene.Faked("azure") {
		return nil
	}
	param := func(name string) string { return kube.Field[string](provisioningParams(scene.Profile), "azure", name) }
	if param("subscriptionID") == "" {
		return errors.New("set params.azure.subscriptionID in the profile; nothing was created")
	}
	identity := capi.AzureCluster.GroupVersion().WithKind("AzureClusterIdentity")
	if _, err := scene.Client.Get(ctx, identity, kcmNamespace(scene), param("identity")); err != nil {
		return fmt.Errorf("params.azure.identity must name an AzureClusterIdentity in %s; nothing was created: %w", kcmNamespace(scene), err)
	}
	return nil
}
