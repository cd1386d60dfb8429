package checker

import (
	"context"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Stage implements check.Scheduler.
func (Kueue) Stage(input check.Input, settings profile.Profile) (*check.Staged, error) {
	r, err := prepareWith(input, settings, (*configuration).generateLargeNodes)
	if err != nil {
		return nil, err
	}
	// The nodes get none of the resources that only the probes need there.
	r.profile.Simulation.Nodes = check.WithHostnames(r.nodes)
	r.inactive = map[*member]string{}
	for _, queue := range byName(r.clusterQueues) {
		if _, isMissing := r.missingReference(queue); isMissing {
			// The queue keeps its admission checks, so that Kueue finds it inactive too.
			r.inactive[queue] = "it refers to a missing object"
		} else if len(queue.AdmissionChecks()) > 0 {
			r.Notef("The admission checks of the %s were taken to pass at once. No autoscaler adds nodes, and no work goes to another cluster.", queue.Source)
		}
	}
	r.AddLive(input.Live.AsWarnings(), kueue.Title, check.ReleaseOf(r.profile, kueue.Name))
	staged := &check.Staged{Profile: r.profile, Findings: &r.Findings, Open: r.open}
	return staged.Finish(slices.Concat(r.Documents, r.standIns), affectsQueues)
}

// generateLargeNodes generates one node for each flavor, with far more than its quota. Smaller nodes would make up a fragmentation that nobody has.
func (c *configuration) generateLargeNodes() []profile.NodeGroup {
	const spare = 16
	c.Notef("No nodes were given, so each flavor got a node that holds all its work, and no job waits for nodes. Give yours with --nodes.")
	return lists.Map(c.generateNodes(), func(group profile.NodeGroup) profile.NodeGroup {
		total := capacity.Amounts{}
		total.Add(capacity.Of(group.Allocatable), spare*int64(group.Count))
		group.Count, group.Allocatable = 1, total.ResourceList()
		return group
	})
}

func (r *measurement) open(ctx context.Context, start check.Starter, podsGetReady bool, work check.Work) error {
	opened, err := r.startCluster(ctx, start, podsGetReady)
	if err != nil {
		return r.explainStart(err)
	}
	return check.WithSession(ctx, opened, kueue.Name, func(ctx context.Context, session *engine.Session) error {
		if err := r.requireRealKubernetes(opened.Info()); err != nil {
			return err
		}
		if _, err := r.apply(ctx, session, false); err != nil || len(r.Problems) > 0 {
			return err
		}
		return work(ctx, session, opened.Info())
	})
}
