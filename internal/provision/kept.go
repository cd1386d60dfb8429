package provision

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// keptVolume is the volume of a probe that keepProbes left in the cluster. Deleting the cluster must remove it.
type keptVolume struct {
	workload *kube.Client
	name     string
	gone     bool
}

// keep leaves the probes in the cluster, and records their volume for cluster-deleted to check.
func (p *probes) keep(ctx context.Context) error {
	claim, err := p.workload.Get(ctx, kube.PersistentVolumeClaim, probeNamespace, p.Cluster+claimSuffix)
	if err != nil {
		return err
	}
	volumes, err := p.deleteVolumeWithClaim(ctx, claim)
	if err != nil {
		return err
	}
	if len(volumes) == 0 {
		return fmt.Errorf("keepProbes would prove nothing, because the volume of %s was not made for it, and need not go with it", title(claim))
	}
	p.kept = &keptVolume{workload: p.workload, name: volumes[0].GetName()}
	return nil
}

// checkKeptVolume fails if the cluster is gone and no earlier call saw that the kept volume was deleted. Nothing removes the volume's disk once the cluster is
// gone.
func (s *clusterCheck) checkKeptVolume(ctx context.Context, clusterIsGone bool) error {
	volume := s.kept
	if volume == nil || volume.gone {
		return nil
	}
	// Use a short timeout, because a request to an API server that is shutting down can hang.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := volume.workload.Get(ctx, kube.PersistentVolume, "", volume.name)
	volume.gone = apierrors.IsNotFound(err)
	if clusterIsGone && !volume.gone {
		return hook.Failf("the cluster %s is gone, but its PersistentVolume %s was not seen to go first, so its disk may be left", s.Cluster, volume.name)
	}
	return nil
}
