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

// CheckLookup returns an error if a lookup reads something that the local cluster's fakes do not model. Other shared clusters have no fakes.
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

// adviseBeyondNodes returns the error of the local cluster's simulated nodes instead of refusal, if they do not model the lookup either.
// The scenario then needs --run-pods or a real cluster.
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

// Yield does nothing, because controllers that run in real time do not wait for the scenario.
func (*sharedSandbox) Yield(context.Context) error { return nil }
