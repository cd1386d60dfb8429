package gotest

import (
	"context"
	"strings"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// feature wraps a run as an e2e-framework feature: Begin is the Setup, each step is an Assess, and End is the Teardown.
func feature(r *engine.Run) features.Feature {
	builder := features.New(r.FullName())
	for key, value := range r.Labels {
		builder.WithLabel(key, value)
	}
	// reported is the part of the failure's reason that an earlier test has printed.
	reported := ""
	reportResult := func(t *testing.T) {
		t.Helper()
		switch result := r.Result(); {
		case result.Status == report.Failed && result.Reason != reported:
			fresh := strings.TrimSpace(strings.TrimPrefix(result.Reason, reported))
			reported = result.Reason
			t.Fatal("\n" + fresh)
		case result.Status == report.Skipped, result.Status == report.Known:
			t.Skipf("%s: %s", result.Status, result.Reason)
		}
	}
	builder.Setup(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		// Also end the run in a Cleanup, because e2e-framework skips Teardown after a failed Setup, and with --fail-fast.
		t.Cleanup(func() {
			if r.TornDown() {
				return
			}
			r.End()
			if r.Result().Status == report.Failed {
				reportResult(t)
			}
		})
		r.Begin(ctx)
		reportResult(t)
		return ctx
	})
	for i := range r.Length() {
		builder.Assess(r.StepName(i), func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			if r.Stopped() {
				t.Skip("an earlier step ended the scenario")
			}
			r.Advance(i + 1)
			reportResult(t)
			steps := r.Result().Steps
			if last := steps[len(steps)-1]; last.Status == report.Skipped {
				t.Skip(last.Reason)
			}
			return ctx
		})
	}
	return builder.Teardown(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		// Run the remaining steps, because a scenario always runs completely, even if -run selects only some of its steps.
		r.Advance(r.Length())
		r.End()
		reportResult(t)
		return ctx
	}).Feature()
}
