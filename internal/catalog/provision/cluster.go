package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// ClusterCreated waits for the Cluster, its Machines and its control plane, and then for a volume and a load balancer inside it.
func (v *Validators) ClusterCreated(ctx context.Context, scene *component.Scene) error {
	var args creationArgs
	if err := readArgs(scene, &args); err != nil {
		return err
	}
	s, err := v.subjectOf(ctx, scene, clusterArgs{args.Cluster, args.Host}, creationLimit)
	if err != nil {
		return err
	}
	if err := s.awaitUnlessHopeless(ctx, func(p parts) (string, error) { return p.notYetUp(), nil }); err != nil {
		return err
	}
	workload, err := s.reach(ctx, s.Cluster)
	if err != nil {
		return err
	}
	probes := &probes{subject: s, workload: workload}
	if err = probes.bindVolume(ctx); err == nil {
		err = probes.getAddress(ctx)
	}
	if err == nil && args.KeepProbes {
		if err = probes.keep(ctx); err == nil {
			return nil
		}
	}
	return errors.Join(err, probes.remove(context.WithoutCancel(ctx)))
}

// awaitUnlessHopeless waits for a stage of creation.
func (s *subject) awaitUnlessHopeless(ctx context.Context, judge func(parts) (missing string, err error)) error {
	appeared := false
	return s.await(ctx, func() (string, error) {
		p, err := s.read(ctx)
		if err != nil {
			return "", err
		}
		if appeared && p.cluster == nil {
			return "", component.Failf("gave up: Cluster %s was deleted", s.Cluster)
		}
		appeared = p.cluster != nil
		if err := p.hopeless(); err != nil {
			return "", err
		}
		return judge(p)
	})
}

// ClusterDeleted waits until the Cluster and all its parts are gone. The volume of a kept probe must go before them.
func (v *Validators) ClusterDeleted(ctx context.Context, scene *component.Scene) error {
	s, err := v.subject(ctx, scene, deletionLimit)
	if err != nil {
		return err
	}
	return s.await(ctx, func() (string, error) {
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

// MarkInfrastructureReady does what Cluster API leaves to whoever manages a cluster's infrastructure from outside.
func (v *Validators) MarkInfrastructureReady(ctx context.Context, scene *component.Scene) error {
	const managedBy = "cluster.x-k8s.io/managed-by"
	s, err := v.subject(ctx, scene, controllersLimit)
	if err != nil {
		return err
	}
	var infrastructure *kube.Object
	err = s.awaitUnlessHopeless(ctx, func(p parts) (string, error) {
		if infrastructure = p.infrastructure; infrastructure == nil {
			return fmt.Sprintf("there is no Cluster %s with an infrastructure object", s.Cluster), nil
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	if _, external := infrastructure.GetAnnotations()[managedBy]; !external {
		return fmt.Errorf("%s has no annotation %s, so only its provider may call it ready", title(infrastructure), managedBy)
	}
	_, err = s.manager.Merge(ctx, infrastructure, map[string]any{"status": map[string]any{"ready": true}}, "status")
	return err
}
