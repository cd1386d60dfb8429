package check

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Work is what is done on a cluster that has a configuration.
type Work func(context.Context, *engine.Session, report.Cluster) error

// Staged is a configuration that was read as for a check, for a caller that submits its own work. Each problem in it is an error.
type Staged struct {
	// Objects are those that can affect the queues. They include the stand-ins for missing ones.
	Objects []*kube.Object
	// Profile has the nodes, and the scheduler's configuration from the files.
	Profile  profile.Profile
	Findings *Findings
	// Open applies the configuration to a new cluster. It calls work unless that has found a problem.
	Open func(ctx context.Context, start Starter, podsGetReady bool, work Work) error
}

// Finish sets Objects to those of some kinds, and returns the problems so far.
func (s *Staged) Finish(documents Documents, affectsQueues func(kube.Kind) bool) (*Staged, error) {
	for _, d := range documents {
		if affectsQueues(d.Kind) {
			object, err := manifests.Object(d.Node)
			if err != nil {
				return nil, err
			}
			s.Objects = append(s.Objects, object)
		}
	}
	return s, s.problems()
}

func (s *Staged) problems() error {
	if len(s.Findings.Problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(lists.Map(s.Findings.Problems, withoutID), "\n"))
}

func withoutID(f report.Finding) string { return report.Finding{At: f.At, Text: f.Text}.String() }

// Notes returns what was assumed about the configuration so far.
func (s *Staged) Notes() []string {
	return slices.Concat(s.Findings.Notes, lists.Map(s.Findings.Warnings, withoutID))
}

// Run applies the configuration to a new cluster, and calls work on it. Unless podsGetReady is set, the scheduler does not wait for pods.
func (s *Staged) Run(ctx context.Context, start Starter, podsGetReady bool, work Work) error {
	err := s.Open(ctx, start, podsGetReady, work)
	return errors.Join(err, s.problems())
}
