// Package checkrun implements seatrial check. It reads a configuration from files or from a cluster,
// measures it with package check, and compares it with an old configuration.
package checkrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// Request holds the options that are specific to seatrial check.
type Request struct {
	// Paths are the files, folders, kustomizations and charts of the configuration. Without any, the queues come from the cluster.
	Paths []string
	// Scheduler, if set, names the component whose queues are read. Otherwise the queues show which it is.
	Scheduler string
	// IsSchedulerFolder is set if Scheduler is instead the folder of a component, which the options load.
	IsSchedulerFolder bool
	// NodesFile, if set, has the output of kubectl get nodes -o yaml.
	NodesFile string
	// Values are additional values files for Helm charts.
	Values []string
	// Namespace is the release namespace for rendering Helm charts.
	Namespace string
	// Variables are the variables that Flux would substitute, as NAME=VALUE.
	Variables []string
	// Against is the old side of a comparison: paths, SCHEDULER@VERSION, or both.
	Against []string
	// Write, if set, is the folder in which the probes are kept as scenarios.
	Write string
}

// checker holds the state of one check.
type checker struct {
	Request
	setup *run.Setup
	// chosen is set once the input has been read.
	chosen
	// liveQueues is set if the queues come from the user's cluster.
	liveQueues bool
}

// Run measures a configuration on a local cluster, and writes the report. A cluster that the options name is only read.
func Run(ctx context.Context, o run.Options, request Request, artifacts *run.Artifacts) (result report.Report, err error) {
	o.Real = append(slices.Clone(o.Real), component.All)
	c := &checker{Request: request}
	if c.setup, err = run.Configure(o); err != nil {
		return result, err
	}
	old, err := c.parseAgainst()
	if err != nil {
		return result, err
	}
	if err := artifacts.WriteFailure(errors.New("the check has not finished")); err != nil {
		return result, err
	}
	input, err := c.readBoth(ctx, old)
	if err != nil {
		return result, err
	}
	measured, settings, err := c.measure(ctx, input)
	// Continue after an interruption, because the result still has the rows that were measured.
	if err != nil && (measured == nil || ctx.Err() == nil) {
		return result, err
	}
	interrupted := err != nil
	result = measured.Report
	result.Run = c.setup.Run
	if c.Write != "" && len(result.Queues.Rows) > 0 && !interrupted {
		if err := measured.Write(o.Path(c.Write)); err != nil {
			return result, err
		}
		progress.Say("the probes are in %s; run them with: seatrial run %s", c.Write, shellescape.Quote(c.Write))
	}
	if old != nil {
		if result.Change, err = c.compare(ctx, old, check.Side{Documents: input.Documents, Result: measured}, settings); result.Change == nil {
			return result, err
		}
		interrupted = interrupted || err != nil
	}
	if interrupted {
		result.Interrupted = true
		result.Errors = append(result.Errors, fmt.Sprintf("the check was interrupted (%v), and has only what was measured until then", context.Cause(ctx)))
	}
	return result, artifacts.Write(result)
}
