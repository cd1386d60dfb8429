// Package check measures what a Kueue configuration gives each team, by submitting work to a real Kueue.
//
// A row is one LocalQueue on one flavor. A probe is a set of Jobs or Workloads that measures a row.
// A finding is a problem, which fails the check, or a warning.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Input is a configuration, and the nodes on which it is measured.
type Input struct {
	// Documents are in an order in which they can be applied.
	Documents []*yamlfile.Node
	// Nodes are real nodes, and Pools are node pools from a profile. If both are nil, the check generates nodes that fit the quotas.
	Nodes, Pools []profile.NodeGroup
	// Cluster is the user's cluster, which is only read. It may be nil.
	Cluster *kube.Client
	// Live holds what was read from the user's cluster. It may be nil.
	Live *Live
	// Warnings and Notes come from reading the files.
	Warnings []report.Finding
	Notes    []string
}

// Starter starts a local cluster with real Kueue and the named components. The profile gives its nodes and settings.
type Starter func(ctx context.Context, settings profile.Profile, others ...string) (*cluster.LocalCluster, error)

// Result is a finished check.
type Result struct {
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

// Measure applies a configuration to a new cluster, and submits work to it. Mistakes in the configuration are findings, not errors.
// If the context ends, it returns what it has measured so far together with the error.
func Measure(ctx context.Context, input Input, settings profile.Profile, start Starter) (*Result, error) {
	r, err := prepare(input, settings)
	if err == nil && len(r.problems) == 0 {
		err = r.measureQueues(ctx, start)
	}
	if err == nil && len(r.rows) > 0 {
		err = r.tryWorkloads(ctx, input, start)
		r.isComplete = err == nil
	}
	if err != nil && (ctx.Err() == nil || r == nil) {
		return nil, err
	}
	r.addLiveFindings(input.Live)
	r.fillReport()
	return r, err
}

// prepare does the steps that need no cluster.
func prepare(input Input, settings profile.Profile) (*Result, error) {
	return prepareWith(input, settings, func(c *configuration) []profile.NodeGroup {
		nodes := c.generateNodes()
		c.notef("No nodes were given, so these were invented to suit the quotas: %s. Give yours with --nodes.", describeNodes(nodes))
		return nodes
	})
}

// prepareWith calls invent if the input has no nodes.
func prepareWith(input Input, settings profile.Profile, invent func(*configuration) []profile.NodeGroup) (*Result, error) {
	r := &Result{Report: report.Report{Started: time.Now()}, configuration: readConfiguration(input.Documents), profile: settings}
	r.warnings, r.notes = slices.Clone(input.Warnings), slices.Clone(input.Notes)
	r.applyKueueConfig(&r.profile)
	r.policy, r.pools = readPolicy(r.profile.Components["kueue"]), input.Pools
	nodes := slices.Concat(input.Nodes, input.Pools)
	if input.Nodes == nil && input.Pools == nil {
		nodes = invent(r.configuration)
	}
	r.readNodes(nodes)
	r.profile.Simulation.Nodes = r.withQuotaOnlyResources(withHostnames(nodes))
	if r.profile.Simulation.ToleratesDevices() {
		r.notef("The nodes are those of GKE, EKS or AKS, so a pod tolerates the taint of each device that it asks for.")
	}
	return r, r.addStandIns()
}

func (r *Result) measureQueues(ctx context.Context, start Starter) error {
	opened, err := r.startCluster(ctx, start, false, r.componentsForChecks()...)
	if err != nil {
		return r.explainStart(err)
	}
	r.Report.Clusters = []report.Cluster{opened.Info()}
	return withSession(ctx, opened, func(ctx context.Context, session *engine.Session) (err error) {
		if err := r.requireRealKubernetes(opened.Info()); err != nil {
			return err
		}
		// Stop if an object was refused. The table would otherwise describe only a part of the configuration.
		if r.applied, err = r.apply(ctx, session, true); err != nil || len(r.problems) > 0 {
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

// withSession opens a session with exclusive use of the cluster, calls work, and then stops the cluster.
func withSession(ctx context.Context, local *cluster.LocalCluster, work func(context.Context, *engine.Session) error) (err error) {
	defer func() { err = errors.Join(err, local.Close(context.WithoutCancel(ctx))) }()
	session, err := engine.OpenWhole(ctx, local, "check", "kueue")
	if err != nil {
		return err
	}
	if err = work(session.Context(), session); err != nil {
		// If the session has ended, for example because Kueue exited, return the cause. It says more than the error of the cancelled request.
		err = cmp.Or(context.Cause(session.Context()), err)
	}
	// Closing the cluster returns every data race, so the session's would be a second copy.
	if closeErr := session.Close(context.WithoutCancel(ctx)); !errors.As(closeErr, new(cluster.DataRace)) {
		return errors.Join(err, closeErr)
	}
	return err
}

func (r *Result) measureOn(ctx context.Context, on probeCluster, nodes []capacity.Node) error {
	if r.rows = r.rowsOn(newNodeIndex(nodes, r.profile)); len(r.rows) == 0 {
		// There are no rows only if no ClusterQueue has a namespaceSelector. A queue with a selector would have got a stand-in LocalQueue, and so a row.
		for _, queue := range byName(r.clusterQueues) {
			r.fatalf(queue.Source.at("spec.namespaceSelector"), "the %s has no namespaceSelector, and so takes no namespace; {} takes all", queue.Source)
		}
		return nil
	}
	if err := (&measurer{Result: r, cluster: on}).measure(ctx); err != nil {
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
	for _, d := range c.documents {
		if d.getsVerdict() || d.kind.Group == "" && (d.kind.Kind == "ResourceQuota" || d.kind.Kind == "LimitRange") {
			refused = append(refused, d.Errorf("the %s cannot be measured", d))
		}
	}
	if len(refused) == 0 {
		c.notef("Fakes stood in for Kubernetes' controller manager and scheduler, so a fake placed the pods.")
		return nil
	}
	return fmt.Errorf("these objects need Kubernetes' real controller manager and scheduler, for which fakes stand in on this machine:\n%w\n"+
		"Put kube-controller-manager and kube-scheduler into the folder that KUBEBUILDER_ASSETS names, or run the check on Linux", errors.Join(refused...))
}
