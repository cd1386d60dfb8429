package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// clusterCreated waits for the Cluster, its Machines and its control plane, and then for a volume and a load balancer inside it.
func (v *validators) clusterCreated(ctx context.Context, scene *hook.Scene) error {
	var args struct {
		Cluster    string `json:"cluster"`
		Host       string `json:"host,omitempty"`
		KeepProbes bool   `json:"keepProbes,omitempty"`
	}
	if err := readArgs(scene, &args); err != nil {
		return err
	}
	s, err := v.newClusterCheck(ctx, scene, clusterArgs{args.Cluster, args.Host}, creationTimeout)
	if err != nil {
		return err
	}
	if err := s.waitForCreation(ctx, func(p parts) (string, error) { return p.notYetUp(), nil }); err != nil {
		return err
	}
	workload, err := s.connect(ctx, s.Cluster)
	if err != nil {
		return err
	}
	probes := &probes{clusterCheck: s, workload: workload}
	err = probes.bindVolume(ctx)
	if err == nil {
		err = probes.getAddress(ctx)
	}
	if err == nil && args.KeepProbes {
		err = probes.keep(ctx)
		if err == nil {
			return nil
		}
	}
	// The probes are removed after a failure too.
	return errors.Join(err, probes.remove(context.WithoutCancel(ctx)))
}

// waitForCreation waits until the condition reports nothing missing. It gives up early if the cluster fails or is deleted.
func (s *clusterCheck) waitForCreation(ctx context.Context, condition func(parts) (missing string, err error)) error {
	appeared := false
	return s.waitFor(ctx, func() (string, error) {
		p, err := s.read(ctx)
		if err != nil {
			return "", err
		}
		if appeared && p.cluster == nil {
			return "", hook.Failf("gave up: Cluster %s was deleted", s.Cluster)
		}
		appeared = p.cluster != nil
		if err := p.terminalFailure(); err != nil {
			return "", err
		}
		return condition(p)
	})
}

// clusterDeleted waits until the Cluster and all its parts are gone. If keepProbes left a volume, that volume must be deleted first.
func (v *validators) clusterDeleted(ctx context.Context, scene *hook.Scene) error {
	s, err := v.checkFromArgs(ctx, scene, deletionTimeout)
	if err != nil {
		return err
	}
	return s.waitFor(ctx, func() (string, error) {
		p, err := s.read(ctx)
		if err == nil && !p.existed && p.notYetGone() == "" {
			err = fmt.Errorf("this proves nothing, because no validator ever saw a Cluster %s; check the name, or delete with wait: false", s.Cluster)
		}
		if err == nil {
			err = s.checkKeptVolume(ctx, p.notYetGone() == "")
		}
		return p.notYetGone(), err
	})
}

// markInfrastructureReady sets status.ready on an externally managed infrastructure object.
// Cluster API leaves that to whoever manages the object.
func (v *validators) markInfrastructureReady(ctx context.Context, scene *hook.Scene) error {
	const managedBy = "cluster.x-k8s.io/managed-by"
	s, err := v.checkFromArgs(ctx, scene, controllersTimeout)
	if err != nil {
		return err
	}
	var infrastructure *kube.Object
	err = s.waitForCreation(ctx, func(p parts) (string, error) {
		infrastructure = p.infrastructure
		if infrastructure == nil {
			return fmt.Sprintf("there is no Cluster %s with an infrastructure object", s.Cluster), nil
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	if _, external := infrastructure.GetAnnotations()[managedBy]; !external {
		return fmt.Errorf("%s has no annotation %s, so only its provider may mark it ready", title(infrastructure), managedBy)
	}
	_, err = s.manager.Merge(ctx, infrastructure, map[string]any{"status": map[string]any{"ready": true}}, "status")
	return err
}
