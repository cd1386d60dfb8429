package provision

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// keptVolume is that of a probe which stays in its cluster, for the cluster's deletion to remove.
type keptVolume struct {
	workload *kube.Client
	name     string
	gone     bool
}

// keep leaves the probes in the cluster, and has cluster-deleted look after their volume.
func (p *probes) keep(ctx context.Context) error {
	claim, err := p.workload.Get(ctx, claimKind, probeNamespace, p.Cluster+claimSuffix)
	if err != nil {
		return err
	}
	volumes, err := p.releaseVolume(ctx, claim)
	if err != nil {
		return err
	}
	if len(volumes) == 0 {
		return fmt.Errorf("keepProbes would prove nothing, because the volume of %s was not made for it, and need not go with it", title(claim))
	}
	key, kept := p.sighting(), &p.validators.kept
	kept.Store(key, &keptVolume{workload: p.workload, name: volumes[0].GetName()})
	p.scene.AfterTeardown(func(context.Context) error { kept.Delete(key); return nil })
	return nil
}

// checkKeptVolume demands that a kept volume is seen to go, since nothing removes its disk once the cluster has gone.
func (s *subject) checkKeptVolume(ctx context.Context, clusterIsGone bool) error {
	found, _ := s.validators.kept.Load(s.sighting())
	volume, isKept := found.(*keptVolume)
	if !isKept || volume.gone {
		return nil
	}
	// A server that is being shut down may neither answer nor refuse.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := volume.workload.Get(ctx, volumeKind, "", volume.name)
	if volume.gone = apierrors.IsNotFound(err); clusterIsGone && !volume.gone {
		return component.Failf("the cluster %s is gone, but its PersistentVolume %s was not seen to go first, so its disk may be left", s.Cluster, volume.name)
	}
	return nil
}
