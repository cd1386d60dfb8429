// Package check measures what a Kueue configuration gives each team, by submitting work to a real Kueue.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Input is a configuration, and the nodes on which it is measured.
type Input struct {
	// Documents are in an order in which they can be applied.
	Documents []*yamlfile.Node
	// Nodes are real ones, and Pools are those that a profile describes. If there are neither, nodes are invented.
	Nodes, Pools []profile.NodeGroup
	// Cluster is the user's cluster, which is only read. It may be nil.
	Cluster *kube.Client
}

// Starter starts a local cluster with real Kueue and other components, on a profile's nodes and with its settings.
type Starter func(ctx context.Context, settings profile.Profile, others ...string) (*cluster.LocalCluster, error)

// Result is a finished check.
type Result struct {
	Report report.Report

	*configuration
	profile profile.Profile
	rows    []*row
	// applied are the objects that the cluster got.
	applied []*kube.Object
	// guarantees has, for each round, the probes that used the nominal quotas.
	guarantees [][]*probe
	verdicts   []report.WorkloadVerdict
}

// Measure applies a configuration to a new cluster, and submits work to it. What is wrong with the configuration is in the result, and no error.
func Measure(ctx context.Context, input Input, settings profile.Profile, start Starter) (_ *Result, err error) {
	r := &Result{Report: report.Report{Started: time.Now()}, configuration: readConfiguration(input.Documents), profile: settings}
	nodes := slices.Concat(input.Nodes, input.Pools)
	if input.Nodes == nil && input.Pools == nil {
		nodes = r.inventNodes()
		r.notef("No nodes were given, so these were invented to suit the quotas: %s. Give yours with --nodes.", describeNodes(nodes))
	}
	r.profile.Simulation.Nodes = withHostnames(nodes)
	r.takeKueueSettings(&r.profile)
	r.readPolicy(r.profile.Components["kueue"])
	if err := r.measureQueues(ctx, start); err != nil {
		return nil, err
	}
	if len(r.rows) > 0 {
		if err := r.judgeWorkloads(ctx, input, start); err != nil {
			return nil, err
		}
	}
	r.fillReport()
	return r, nil
}

func (r *Result) measureQueues(ctx context.Context, start Starter) (err error) {
	opened, err := start(ctx, r.forProbes(r.profile))
	if err != nil {
		return r.explainStart(err)
	}
	defer func() { err = errors.Join(err, opened.Close(context.WithoutCancel(ctx))) }()
	r.Report.Clusters = []report.Cluster{opened.Info()}
	if err := r.requireRealKubernetes(opened.Info()); err != nil {
		return err
	}
	if r.applied, err = r.apply(ctx, opened.Client, true); err != nil {
		return err
	}
	if len(r.problems) == 0 {
		r.checkShape()
	}
	// After a refusal, the table would show a configuration that nobody has written.
	if len(r.problems) > 0 {
		return nil
	}
	if err := r.measure(ctx, opened.Client); err != nil {
		return err
	}
	r.checkQuotas()
	r.warnOfTheRarelyMeant()
	return nil
}

// applyAsWritten puts the configuration on another cluster, where Kueue chooses the flavors. Admission checks are taken to pass.
func (c *configuration) applyAsWritten(ctx context.Context, client *kube.Client) error {
	_, err := c.apply(ctx, client, false)
	return err
}

func (r *Result) measure(ctx context.Context, client *kube.Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, err := newProber(ctx, client)
	if err != nil {
		return err
	}
	nodes, err := cluster.ReadNodes(ctx, client)
	if err != nil {
		return err
	}
	r.rows = r.rowsOn(nodes, r.profile)
	m := &measurer{Result: r, prober: p, nodes: nodes}
	for _, phase := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"which queues run work", m.measureRuns}, {"what each can borrow", m.measureBorrowing},
		{"which take their quota back", m.measureReclaim}, {"the guarantees", m.measureGuarantees},
	} {
		progress.Say("measuring %s", phase.name)
		if err := phase.run(ctx); err != nil {
			return fmt.Errorf("measuring %s: %w", phase.name, err)
		}
	}
	return nil
}

// measurer fills in the rows.
type measurer struct {
	*Result
	*prober
	nodes []capacity.Node
}

// running returns the rows whose small Job ran.
func (m *measurer) running() []*row {
	return slices.DeleteFunc(slices.Clone(m.rows), func(r *row) bool { return r.runs != yes })
}
