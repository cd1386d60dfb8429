package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// Feature is the run as an e2e-framework feature: setup is Setup, each step an Assess, and End the Teardown.
func (r *Run) Feature() features.Feature {
	builder := features.New(r.FullName())
	for key, value := range r.Labels {
		builder.WithLabel(key, value)
	}
	reported := ""
	tell := func(t *testing.T) {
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
		// The framework leaves Teardown out after a failed Setup, and with --fail-fast.
		t.Cleanup(func() {
			if !r.torn {
				if r.End(); r.Result().Status == report.Failed {
					tell(t)
				}
			}
		})
		r.Begin(ctx)
		tell(t)
		return ctx
	})
	for i := range r.Length() {
		name := goldenStep
		if i < len(r.Steps) {
			name = fmt.Sprintf("%02d %s", i+1, r.Steps[i].Title())
		}
		builder.Assess(name, func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			if r.cause != nil {
				t.Skip("an earlier step ended the scenario")
			}
			r.Advance(i + 1)
			tell(t)
			if last := r.result.Steps[len(r.result.Steps)-1]; last.Status == report.Skipped {
				t.Skip(last.Reason)
			}
			return ctx
		})
	}
	return builder.Teardown(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		// A scenario runs whole, even where -run names only some of its steps.
		r.Advance(r.Length())
		r.End()
		tell(t)
		return ctx
	}).Feature()
}
