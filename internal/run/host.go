package run

import (
	"context"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/redact"
)

// Host shows a run to its user. It is go test, or the command's console.
type Host interface {
	// Play carries out one scenario, and fails the run if that fails. It may also leave the scenario out.
	Play(ctx context.Context, r *engine.Run)
	Fail(text string)
	Failed() bool
}

// goTest shows each scenario as a subtest.
type goTest struct {
	t         *testing.T
	framework *envconf.Config
	secrets   *redact.Secrets
}

func (g goTest) Play(ctx context.Context, r *engine.Run) {
	if g.framework.FailFast() && g.t.Failed() {
		return
	}
	environment, err := env.NewWithContext(ctx, g.framework)
	if err != nil {
		g.t.Error(err)
		return
	}
	environment.Test(g.t, feature(r))
}

func (g goTest) Fail(text string) { g.t.Error(g.secrets.Redact(text)) }

func (g goTest) Failed() bool { return g.t.Failed() }
