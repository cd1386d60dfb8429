// Package checker measures what a Kueue configuration gives each team, by submitting work to a real Kueue.
//
// A row is one LocalQueue on one flavor. A probe is a set of Jobs or Workloads that measures a row.
package checker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Kueue implements check.Scheduler.
type Kueue struct{}

// measurement is the state of one check.
type measurement struct {
	Report report.Report

	*configuration
	profile profile.Profile
	rows    []*row
	// applied are the objects that were created on the local cluster.
	applied []*kube.Object
	// rounds are the rounds in which the guarantees were measured.
	rounds   []*round
	verdicts []report.WorkloadVerdict
	// isComplete is set once everything is measured.
	isComplete bool
}

// Measure implements check.Scheduler.
func (Kueue) Measure(ctx context.Context, input check.Input, settings profile.Profile, start check.Starter) (*check.Result, error) {
	r, err := prepare(input, settings)
	if err == nil && len(r.Problems) == 0 {
		err = r.measureQueues(ctx, start)
	}
	if err == nil && len(r.rows) > 0 {
		err = r.tryWorkloads(ctx, input, start)
		r.isComplete = err == nil
	}
	if err != nil && (ctx.Err() == nil || r == nil) {
		return nil, err
	}
	r.AddLive(input.Live, kueue.Title, check.ReleaseOf(r.profile, kueue.Name))
	r.fillReport()
	return r.result(), err
}

// Unmeasured implements check.Scheduler.
func (Kueue) Unmeasured(documents []*yamlfile.Node, settings profile.Profile) *check.Result {
	return unmeasured(documents, settings).result()
}

func unmeasured(documents []*yamlfile.Node, settings profile.Profile) *measurement {
	r := &measurement{Report: report.Report{Queues: &report.Queues{}}, configuration: readConfiguration(documents), profile: settings}
	r.applyKueueConfig(&r.profile)
	return r
}

func (r *measurement) result() *check.Result {
	return &check.Result{Report: r.Report, Profile: r.profile, Release: check.ReleaseOf(r.profile, kueue.Name), Dialect: dialect{r.kueueConfig}, Write: r.write}
}

// prepare does the steps that need no cluster.
func prepare(input check.Input, settings profile.Profile) (*measurement, error) {
	return prepareWith(input, settings, func(c *configuration) []profile.NodeGroup {
		nodes := c.generateNodes()
		c.NoteInventedNodes(nodes)
		return nodes
	})
}

// prepareWith calls invent if the input has no nodes.
func prepareWith(input check.Input, settings profile.Profile, invent func(*configuration) []profile.NodeGroup) (*measurement, error) {
	r := &measurement{Report: report.Report{Started: time.Now()}, configuration: readConfiguration(input.Documents), profile: settings}
	r.Warnings, r.Notes = slices.Clone(input.Warnings), slices.Clone(input.Notes)
	r.applyKueueConfig(&r.profile)
	r.policy, r.pools = readPolicy(r.profile.Components["kueue"]), input.Pools
	nodes := slices.Concat(input.Nodes, input.Pools)
	if !input.HasNodes() {
		nodes = invent(r.configuration)
	}
	r.readNodes(nodes)
	r.profile.Simulation.Nodes = r.withQuotaOnlyResources(check.WithHostnames(nodes))
	if r.profile.Simulation.ToleratesDevices() {
		r.Notef("The nodes are those of GKE, EKS or AKS, so a pod tolerates the taint of each device that it asks for.")
	}
	return r, r.addStandIns()
}

func (r *measurement) measureQueues(ctx context.Context, start check.Starter) error {
	opened, err := r.startCluster(ctx, start, false, r.componentsForChecks()...)
	if err != nil {
		return r.explainStart(err)
	}
	r.Report.Clusters = []report.Cluster{opened.Info()}
	return check.WithSession(ctx, opened, kueue.Name, func(ctx context.Context, session *engine.Session) (err error) {
		if err := r.requireRealKubernetes(opened.Info()); err != nil {
			return err
		}
		// Stop if an object was refused. The table would otherwise describe only a part of the configuration.
		if r.applied, err = r.apply(ctx, session, true); err != nil || len(r.Problems) > 0 {
			return err
		}
		p, err := newProber(ctx, session)
		if err != nil {
			return err
		}
		nodes, err := cluster.ReadNodes(ctx, session.Client())
		if err != nil {
			return err
		}
		return r.measureOn(ctx, p, nodes)
	})
}

func (r *measurement) measureOn(ctx context.Context, on probeCluster, nodes []capacity.Node) error {
	if r.rows = r.rowsOn(newNodeIndex(nodes, r.profile)); len(r.rows) == 0 {
		// There are no rows only if no ClusterQueue has a namespaceSelector. A queue with a selector would have got a stand-in LocalQueue, and so a row.
		for _, queue := range byName(r.clusterQueues) {
			r.Fatalf(queue.Source.At("spec.namespaceSelector"), "the %s has no namespaceSelector, and so takes no namespace; {} takes all", queue.Source)
		}
		return nil
	}
	if err := (&measurer{measurement: r, cluster: on}).measure(ctx); err != nil {
		return err
	}
	r.checkQuotas()
	r.checkReplacedQuotas()
	r.warnAboutUnusualSettings()
	return nil
}

// requireRealKubernetes returns an error if Kubernetes' controllers are fakes, and the configuration needs the real ones. The fakes model everything that the
// probes use. They do not model ResourceQuotas, LimitRanges, or many fields of users' workloads.
func (c *configuration) requireRealKubernetes(cluster report.Cluster) error {
	if !slices.ContainsFunc(cluster.Components, func(c report.Component) bool { return c.Fake && strings.HasPrefix(c.Name, "kube-") }) {
		return nil
	}
	var refused []error
	for _, d := range c.Documents {
		if getsVerdict(d) || d.Kind.Group == "" && (d.Kind.Kind == "ResourceQuota" || d.Kind.Kind == "LimitRange") {
			refused = append(refused, d.Errorf("the %s cannot be measured", d))
		}
	}
	if len(refused) == 0 {
		c.Notef("Fakes stood in for Kubernetes' controller manager and scheduler, so a fake placed the pods.")
		return nil
	}
	return fmt.Errorf("these objects need Kubernetes' real controller manager and scheduler, for which fakes stand in on this machine:\n%w\n"+
		"Put kube-controller-manager and kube-scheduler into the folder that KUBEBUILDER_ASSETS names, or run the check on Linux", errors.Join(refused...))
}
