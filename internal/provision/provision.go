// Package provision has the hooks of scenarios that create clusters with kcm and Cluster API. They prepare the cloud's
// credentials, check that a cluster came up and went away, and remove what is left. The checks work with any provider.
package provision

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi/inner"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Hooks returns the hooks for one run, by their names in component.yaml.
func Hooks() hook.Registry {
	clusters := &validators{connect: kube.FromSecret}
	return hook.Registry{
		"kcm-clusters": {
			Prepare: prepareKCM, Dismantle: removeClusters, CleanupTime: removalRounds * roundTimeout,
			Validators: map[string]hook.Validator{
				"controllers-ready":         controllersReady,
				"copy-template":             copyTemplate,
				"cluster-created":           clusters.clusterCreated,
				"cluster-deleted":           clusters.clusterDeleted,
				"mark-infrastructure-ready": clusters.markInfrastructureReady,
			},
		},
		"workload-clusters": {Reaches: inner.Address},
		"aws-identity":      {Prepare: prepareAWS, CleanupTime: purgeTime},
		"azure-identity":    {Prepare: prepareAzure},
	}
}

// validators implements the validators for clusters, and holds the state that they share between the steps of a scenario.
type validators struct {
	connect func(*corev1.Secret) (*kube.Client, error)
	// memories has a *memory for each clusterKey.
	memories sync.Map
}

type clusterKey struct{ scenario, host, cluster string }

// memory is the state that the validators of one scenario keep about one cluster.
type memory struct {
	// last is the Cluster as a validator last read it. Its references are used to find the objects that remain after the Cluster is deleted.
	last *kube.Object
	// kept is the volume that keepProbes left in the cluster, or nil.
	kept *keptVolume
}

// param returns a parameter of the profile, or the zero value.
func param[T any](scene *hook.Scene, path ...string) T {
	return kube.Field[T](&kube.Object{Object: scene.Profile.Params}, path...)
}

// readArgs decodes the step's `with`. An unknown key is an error.
func readArgs(scene *hook.Scene, into any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(scene.Args, into, true); err != nil {
		return fmt.Errorf("with: %w", err)
	}
	return nil
}
