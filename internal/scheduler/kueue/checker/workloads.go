package checker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/trial"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// getsVerdict reports whether a document is a workload that the report lists, whether or not it names a queue.
func getsVerdict(d *check.Document) bool { return len(trial.Collect([]*yamlfile.Node{d.Node})) > 0 }

// isWorkload reports whether a document is work that a team submits. Such a document is not applied with the configuration.
// The runtime of a TrainJob counts too, since it is submitted with the TrainJob.
func (c *configuration) isWorkload(d *check.Document) bool {
	return trial.NeedsNoDryRun(d.Node) || trial.IsRuntime(d.Kind) && slices.ContainsFunc(c.Documents, func(job *check.Document) bool {
		return job.Kind.Group == d.Kind.Group && job.Get("spec", "runtimeRef", "name").Text() == d.Name
	})
}

// workloadTrials runs the trials of the workloads in the files.
type workloadTrials struct {
	*measurement
	start      check.Starter
	env        *trial.Environment
	components component.Set
	// live is nil unless the user's cluster is given.
	live *trial.LiveWork
}

// tryWorkloads submits the workloads in the files, and records their verdicts. After an error, the verdicts so far are kept.
func (r *measurement) tryWorkloads(ctx context.Context, input check.Input, start check.Starter) (err error) {
	trials := &workloadTrials{measurement: r, start: start, env: &trial.Environment{
		Documents: r.Nodes(), Kueue: r.policy.KueueConfig, GeneratedNodes: !input.HasNodes(), Cluster: input.Cluster,
		Selects: r.isManaged, WhyNotScheduled: r.whyNoPodIsPlaced, Suggest: check.Suggestion,
	}}
	workloads := trial.Collect(trials.env.Documents)
	if len(workloads) == 0 {
		return nil
	}
	defer r.reportWorkloads(workloads)
	if trials.components, err = catalog.BuiltIn(); err != nil {
		return err
	}
	var open []*trial.Workload
	for _, w := range workloads {
		if w.Outcome = trials.env.Precheck(w, trials.components); w.Outcome.Verdict == "" {
			open = append(open, w)
		}
	}
	if len(open) == 0 {
		return nil
	}
	if input.Cluster != nil {
		if trials.live, err = trial.ReadLiveWork(ctx, input.Cluster); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("reading the cluster's work: %w", err))
		}
		for _, gap := range trials.live.Gaps {
			r.Warnf(check.FindingID("work-not-read", gap.Resource), check.WholeCluster, "%s, and a workload that runs here may have to wait there: %v", gap.Effect, gap.Err)
		}
	}
	return cmp.Or(trials.submit(ctx, open), ctx.Err())
}

// whyNoPodIsPlaced implements trial.Environment.WhyNotScheduled. It covers every autoscaled flavor, because a ProvisioningRequest may add nodes to the given ones.
func (c *configuration) whyNoPodIsPlaced(clusterQueue string, flavors ...string) string {
	queue := c.clusterQueues[clusterQueue]
	if queue == nil {
		return ""
	}
	for _, entry := range queue.Flavors {
		switch {
		case len(flavors) > 0 && !slices.Contains(flavors, entry.FlavorName):
		case c.hasCheck(queue, entry.FlavorName, multiKueueController):
			return "MultiKueue runs it on another cluster"
		case c.hasCheck(queue, entry.FlavorName, provisioningController):
			return "a ProvisioningRequest brings its nodes"
		}
	}
	return ""
}

// submit tries the workloads on one cluster that has all their controllers. If that cluster does not start, it starts a cluster per set of controllers.
func (r *workloadTrials) submit(ctx context.Context, workloads []*trial.Workload) error {
	var all []string
	groups := map[string][]*trial.Workload{}
	for _, w := range workloads {
		needed := w.Components(r.components)
		key := strings.Join(needed, " and ")
		all, groups[key] = append(all, needed...), append(groups[key], w)
	}
	all = lists.Unique(all)
	opened, err := r.start(ctx, adjustKueue(r.profile, false), all...)
	switch {
	case ctx.Err() != nil && err != nil:
		return ctx.Err()
	case err == nil:
		return check.WithSession(ctx, opened, kueue.Name, func(ctx context.Context, session *engine.Session) error {
			return r.submitTo(ctx, session, opened.Info(), workloads)
		})
	case len(all) == 0:
		return err
	case len(groups) == 1:
		for _, w := range workloads {
			w.Outcome = trial.Outcome{Verdict: trial.NotMeasured, Reason: strings.Join(all, " and ") + " could not be started here"}
			w.Outcome.Quote = quote.Quote{By: "the local cluster", Message: strings.TrimSpace(err.Error())}
		}
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if err := r.submit(ctx, groups[key]); err != nil {
			return err
		}
	}
	return nil
}

// submitTo tries workloads on one cluster. A workload whose controller is a fake there is not measured.
func (r *workloadTrials) submitTo(ctx context.Context, session *engine.Session, info report.Cluster, workloads []*trial.Workload) error {
	var fakes []string
	for _, c := range info.Components {
		if c.Fake {
			fakes = append(fakes, c.Name)
		}
		if shown := &r.Report.Clusters[0].Components; !slices.ContainsFunc(*shown, func(other report.Component) bool { return other.Name == c.Name }) {
			*shown = append(*shown, c)
			r.Notef("The workloads were tried with %s %s. Another release may accept other fields.", c.Name, c.Version)
		}
	}
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(w *trial.Workload) bool {
		for _, name := range w.Components(r.components) {
			if slices.Contains(fakes, name) {
				w.Outcome = trial.Outcome{Verdict: trial.NotMeasured, Reason: "the program of " + name + " cannot be built here"}
			}
		}
		return w.Outcome.Verdict != ""
	})
	if _, err := r.apply(ctx, session, false); err != nil {
		return err
	}
	return trial.Run(ctx, session, r.env, workloads, r.live)
}
