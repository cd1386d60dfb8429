package engine

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// checkStepLookups lets the sandbox refuse a step that looks for something that a fake never writes.
func (s *session) checkStepLookups(context.Context, *scenario.Step, expr.Vars) error { return nil }

// checkInvariantLookups does the same for the invariants.
func (s *session) checkInvariantLookups(context.Context) error { return nil }
