package cluster

import (
	"context"
	"errors"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func (s *worldSandbox) CheckLookup(lookup hook.Lookup) error {
	return adviseBeyondNodes(s.World.CheckLookup(lookup), lookup)
}

// CheckLookup checks a lookup against the fakes of a local cluster. Other shared clusters have none.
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
	return adviseBeyondNodes(writers.Check(lookup), lookup)
}

// adviseBeyondNodes replaces a refusal if the local cluster's simulated nodes would refuse the lookup as well.
// The scenario then needs pods that run their programs, or a cluster.
func adviseBeyondNodes(refusal error, lookup hook.Lookup) error {
	if _, refused := errors.AsType[*hook.Unmodelled](refusal); !refused {
		return refusal
	}
	checkOn := func(nodes []*sim.Model) error {
		return sim.Writers{Fakes: nodes, Real: fakekubernetes.ControlPlane}.Check(lookup)
	}
	byNodes, refused := errors.AsType[*hook.Unmodelled](checkOn(fakekubernetes.Nodes))
	if !refused {
		return refusal
	}
	byNodes.NeedsPods = checkOn(fakekubernetes.NodesBesidePods(driver.NodeName)) == nil
	return byNodes
}

// Yield has nothing to do, because controllers on the wall's clock act whenever they like.
func (*sharedSandbox) Yield(context.Context) error { return nil }
