package selftest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// testControllerLog must run after testExit, because it needs the controller to have printed its panic once.
func (l local) testControllerLog(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {namespace: default, labels: {seatrial.test/controller: brittle.0}}}"
	for name, tc := range map[string]struct{ steps, reason string }{
		"a line in the log":           {steps: "{logs: " + pod + ", pattern: ^started$}"},
		"a line that is never logged": {steps: "{logs: " + pod + ", pattern: never logged, timeout: 1s}", reason: "does not match never logged; it ends:"},
		"a line of an earlier pod":    {steps: "{restart: brittle}, {logs: " + pod + ", pattern: out of cheese, timeout: 1s}", reason: "does not match out of cheese"},
	} {
		t.Run(name, func(t *testing.T) {
			result := prepare(t, "description: d\nneeds: [brittle]\nsteps: ["+tc.steps+"]", l.opened, testconfig.Options(t, l.config)).Play(t.Context())
			assert.Equal(t, tc.reason == "", result.Status == report.Passed, result.Reason)
			assert.Contains(t, result.Reason, tc.reason)
			assert.Empty(t, result.Warnings)
		})
	}
}
