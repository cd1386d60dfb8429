package engine

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestHold(t *testing.T) {
	const step = "{hold: {POD, status: {phase: Pending}}, for: 10s}"
	withRelists := func(count int) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			withPhases("Pending")(f)
			f.later = slices.Repeat([]func(){func() { f.requirements.Observer.OnRelist() }}, count)
		}
	}
	lasts := func(seconds float64) func(*testing.T, *fakeSandbox, report.Scenario) {
		return func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
			assert.Equal(t, seconds, result.Steps[0].To)
		}
	}
	runRows(t, map[string]row{
		"lasts its whole time":        {prepare: withPhases("Pending"), steps: step, verify: lasts(10)},
		"starts again after a relist": {prepare: withRelists(1), steps: step, verify: lasts(11)},
		"false at the start":          {prepare: withPhases("Running"), steps: step, failure: "not true when the hold began"},
		"false on the way":            {prepare: withPhases("Pending", "Pending", "Running", "Pending"), steps: step, failure: "held for only 2s of 10s"},
		"too many relists":            {prepare: withRelists(holdAttempts), steps: step, mistake: "the watch kept losing its place"},
	})
}
