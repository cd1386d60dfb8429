package engine

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

const needsQueue = "needs: [queue]\n"

var controllerCalls = []string{"start", "stop", "await st"}

func TestStop(t *testing.T) {
	runRows(t, map[string]row{
		"waits": {header: needsQueue, steps: "stop: queue\nCHECK", verify: wantCalls(controllerCalls, "stop queue kill=false", "await stop of queue", "await stop of queue")},
		"kills without waiting": {
			header: needsQueue, steps: "{stop: queue, kill: true, wait: false}\n{expect: {POD}, timeout: 1s}", failure: "there is no Pod",
			verify: wantCalls(controllerCalls, "stop queue kill=true"),
		},
		"does not last": {
			header: needsQueue, prepare: failCall("await stop of queue", ErrScaledUp), steps: "{stop: queue, wait: false}\nCHECK", mistake: "stop the operator first",
		},
		"takes too long": {
			header: needsQueue, prepare: failCall("await stop of queue", context.DeadlineExceeded),
			steps: "{stop: queue, timeout: 1s}\nCHECK", failure: "not true within 1s: queue has stopped",
		},
	})
}

func TestStart(t *testing.T) {
	restarts := wantCalls([]string{"start", "stop"}, "stop queue kill=false", "start queue map[workers:2]")
	runRows(t, map[string]row{
		"only waits for one that runs": {header: needsQueue, steps: "start: queue\nCHECK", verify: wantCalls(controllerCalls, "await start of queue")},
		"restarts for new settings":    {header: needsQueue, steps: "{start: queue, with: {workers: 2}}\nCHECK", verify: restarts},
		"in the set-up finds it stopped": {
			header: needsQueue + "setup: [{start: queue, wait: false}]", steps: "CHECK",
			verify: wantCalls([]string{"start", "stop", "await start"}, "stop queue kill=false", "start queue map[]"),
		},
		"reports its settings": {
			header: needsQueue, steps: "{start: queue, with: {workers: '${{ 1 + 1 }}'}}\nCHECK",
			verify: func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
				assert.Equal(t, map[string]any{"workers": int64(2)}, result.Steps[0].Settings)
			},
		},
		"a value of the wrong type": {header: needsQueue, steps: "{start: queue, with: {workers: '${{ id }}'}}\nCHECK", mistake: `with.workers is "run-1"`},
		"an unknown release":        {header: needsQueue, steps: "{start: queue, with: {release: older}}\nCHECK", mistake: "older"},
		"takes too long": {
			header: needsQueue, prepare: failCall("await start of queue", context.DeadlineExceeded),
			steps: "start: queue\nCHECK", failure: "not true within 3m0s: queue works",
		},
	})
}

func TestRestart(t *testing.T) {
	runRows(t, map[string]row{
		"keeps earlier settings": {
			header: needsQueue, steps: "{restart: queue, with: {workers: 2}}\n{restart: queue, kill: true}\nCHECK",
			verify: wantCalls([]string{"start", "stop"}, "stop queue kill=false", "start queue map[workers:2]", "stop queue kill=true", "start queue map[workers:2]"),
		},
		"a controller that exits": {
			header: needsQueue, prepare: failCall("start queue map[]", &hook.ExitError{Name: "queue", Reason: errors.New("bad state")}),
			steps: "restart: queue\nCHECK", failure: "step 1 (restart queue): queue exited: bad state",
		},
	})
}
