package cluster

import (
	"context"

	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func (s *worldSandbox) CheckLookup(lookup hook.Lookup) error {
	return s.World.CheckLookup(lookup)
}

// CheckLookup judges by the fakes of a local cluster. Other shared clusters have none.
func (s *sharedSandbox) CheckLookup(lookup hook.Lookup) error {
	if !s.cluster.info.Simulated {
		return nil
	}
	var writers sim.Writers
	for _, name := range s.requirements.Needs {
		if fake, isFake := s.cluster.controllers[name].(*fakeController); isFake {
			writers.Fakes = append(writers.Fakes, fake.model)
		} else {
			writers.RealComponents = true
		}
	}
	writers.Fakes = append(writers.Fakes, s.cluster.coreFakes...)
	if !s.cluster.fakeKubernetes {
		writers.Real = fakekubernetes.ControlPlane
	}
	return writers.Check(lookup)
}

// Yield has nothing to do, because controllers on the wall's clock act whenever they like.
func (*sharedSandbox) Yield(context.Context) error { return nil }
