package engine

import (
	"go/build"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestIncludedEntriesHaveTheirOwnVariablesAndPosition(t *testing.T) {
	files := []string{
		"steps.yaml", `[{expect: {POD, metadata: {name: "${{ with.pod }}"}}}]`,
		"rules.yaml", `["size(objects('v1', 'Pod')) <= with.most"]`,
	}
	for text, want := range map[string]string{
		"steps: [{include: steps.yaml, with: {pod: b}}]":                       "s/steps.yaml:1, included at s/scenario.yaml:1: step 1 (expect Pod): not true within 2m0s\n  there is no Pod named b",
		"steps: [CHECK]\ninvariants: [{include: rules.yaml, with: {most: 0}}]": "the invariant at s/rules.yaml:1, included at s/scenario.yaml:2 is broken",
	} {
		f := newFakeSandbox(t)
		addPods("a")(f)
		assert.Contains(t, f.play(text, files...).Reason, want)
	}
}

func TestOutcomes(t *testing.T) {
	known := []profile.KnownFailure{{Scenario: "s", Step: "1", Reason: "a known defect"}}
	for name, tc := range map[string]struct {
		text   string
		known  []profile.KnownFailure
		status report.Status
		reason string
	}{
		"nothing was checked":                  {text: "steps: [{expect: {POD}, when: has(params.never)}]", status: report.Failed, reason: "this run checked nothing"},
		"only logs":                            {text: "steps: [{apply: {POD, metadata: {name: p}}}, {logs: {POD}, pattern: a}]", status: report.Skipped, reason: "it checks only logs"},
		"a known failure":                      {text: "steps: [{expect: {POD}}]", known: known, status: report.Known, reason: "a known defect"},
		"a known failure that does not happen": {text: "steps: [CHECK]", known: known, status: report.Failed, reason: "the scenario passed, though"},
		"another failure than the known one": {
			text: "steps: [CHECK, {expect: {POD}}]", known: known, status: report.Failed, reason: "this is not the known failure",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeSandbox(t)
			f.options.Profile.KnownFailures = tc.known
			result := f.play(tc.text)
			assert.Equal(t, tc.status, result.Status)
			assert.Contains(t, result.Reason, tc.reason)
		})
	}
}

func TestTheEngineKnowsNoCallerAndNoTarget(t *testing.T) {
	for _, dir := range []string{".", "assertion", "evidence", "observe", "own", "vacuity"} {
		part, err := build.ImportDir(dir, 0)
		require.NoError(t, err)
		require.NotEmpty(t, part.Imports)
		for _, path := range part.Imports {
			// The clock is not a target, and imports none.
			if !strings.HasSuffix(path, "/internal/cluster/clock") {
				assert.NotRegexp(t, `^testing|e2e-framework|/internal/(sim|fakes|cluster|driver)(/|$)`, path)
			}
		}
	}
}

func TestPause(t *testing.T) {
	runRows(t, map[string]row{
		"time passes before a step": {
			prepare: withPhases("Pending", "Pending", "Running"), header: "pause: 3s", steps: "{hold: {POD, status: {phase: Running}}, for: 1s}",
		},
		"invariants hold meanwhile": {
			prepare: withPhases("Pending", "Failed", "Running"), steps: "{expect: {POD}}", failure: "never fails",
			header: "pause: 3s\ninvariants: [{name: never fails, check: \"objects('v1', 'Pod').all(p, p.status.phase != 'Failed')\"}]",
		},
	})
}
