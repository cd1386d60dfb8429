package check

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Staged is a configuration that was read as for a check, for a caller that submits its own work. Each problem in it is an error.
type Staged struct {
	result *Result
	// Objects are those that can affect the queues. They include the stand-ins for missing Namespaces and LocalQueues.
	Objects []*kube.Object
}

// Stage does the steps that need no cluster.
func Stage(input Input, settings profile.Profile) (*Staged, error) {
	r, err := prepareWith(input, settings, (*configuration).generateLargeNodes)
	if err != nil {
		return nil, err
	}
	// The nodes get none of the resources that only the probes need there.
	r.profile.Simulation.Nodes = withHostnames(r.nodes)
	s := &Staged{result: r}
	for _, d := range slices.Concat(r.documents, r.standIns) {
		if affectsQueues(d.kind) {
			object, err := manifests.Object(d.Node)
			if err != nil {
				return nil, err
			}
			s.Objects = append(s.Objects, object)
		}
	}
	r.inactive = map[*member]string{}
	for _, queue := range byName(r.clusterQueues) {
		if _, isMissing := r.missingReference(queue); isMissing {
			// The queue keeps its admission checks, so that Kueue finds it inactive too.
			r.inactive[queue] = "it refers to a missing object"
		} else if len(queue.AdmissionChecks()) > 0 {
			r.notef("The admission checks of the %s were taken to pass at once. No autoscaler adds nodes, and no work goes to another cluster.", queue.Source)
		}
	}
	if input.Live != nil {
		// What is wrong in the user's cluster does not keep its queues from being used here.
		live := *input.Live
		live.problems, live.warnings = nil, slices.Concat(live.problems, live.warnings)
		r.addLiveFindings(&live)
	}
	return s, s.problems()
}

// generateLargeNodes generates one node for each flavor, with far more than its quota. Smaller nodes would make up a fragmentation that nobody has.
func (c *configuration) generateLargeNodes() []profile.NodeGroup {
	const spare = 16
	c.notef("No nodes were given, so each flavor got a node that holds all its work, and no job waits for nodes. Give yours with --nodes.")
	return lists.Map(c.generateNodes(), func(group profile.NodeGroup) profile.NodeGroup {
		total := capacity.Amounts{}
		total.Add(capacity.Of(group.Allocatable), spare*int64(group.Count))
		group.Count, group.Allocatable = 1, total.ResourceList()
		return group
	})
}

func (s *Staged) problems() error {
	if len(s.result.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(lists.Map(s.result.problems, withoutID), "\n"))
}

func withoutID(f report.Finding) string { return report.Finding{At: f.At, Text: f.Text}.String() }

// Profile returns the profile with the nodes, and with Kueue's Configuration from the files.
func (s *Staged) Profile() profile.Profile { return s.result.profile }

// Notes returns what was assumed about the configuration so far.
func (s *Staged) Notes() []string {
	return slices.Concat(s.result.notes, lists.Map(s.result.warnings, withoutID))
}

// Run applies the configuration to a new cluster, and calls work on it. Unless podsGetReady is set, Kueue does not wait for pods.
func (s *Staged) Run(ctx context.Context, start Starter, podsGetReady bool, work func(context.Context, *engine.Session, report.Cluster) error) error {
	r := s.result
	opened, err := r.startCluster(ctx, start, podsGetReady)
	if err != nil {
		return errors.Join(r.explainStart(err), s.problems())
	}
	return withSession(ctx, opened, func(ctx context.Context, session *engine.Session) error {
		if err := r.requireRealKubernetes(opened.Info()); err != nil {
			return err
		}
		if _, err := r.apply(ctx, session, false); err != nil || len(r.problems) > 0 {
			return errors.Join(err, s.problems())
		}
		return work(ctx, session, opened.Info())
	})
}
