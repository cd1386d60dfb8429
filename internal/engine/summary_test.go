package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

func withPodSummary(f *fakeSandbox, running string) {
	f.options.Components.Kubernetes = &component.Component{File: component.File{Name: "kubernetes", Summary: []component.Summary{{
		API:    component.API{APIVersion: "v1", Kind: "Pod"},
		States: []component.State{{Name: "running", When: running}, {Name: "waiting"}},
	}}}}
}

func TestGoldenFile(t *testing.T) {
	const text = `steps: [{apply: {POD, metadata: {name: "${{ id }}", namespace: team}}}]`
	for name, tc := range map[string]struct{ running, state, reason string }{
		"equal":     {running: "has(self.status)", state: "waiting"},
		"different": {running: "has(self.status)", state: "running", reason: "the summary differs from the golden file"},
		"an error in the summary": {
			running: "self.status.phase == 'Running'", state: "waiting", reason: "the summary of kubernetes cannot be worked out for Pod team/run-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeSandbox(t)
			withPodSummary(f, tc.running)
			result := f.play(text, "golden.yaml", "objects: [{kind: Pod, name: ID, state: "+tc.state+"}]")
			assert.Equal(t, tc.reason == "", result.Status == report.Passed, result.Reason)
			assert.Contains(t, result.Reason, tc.reason)
		})
	}
}

func TestTimeline(t *testing.T) {
	f := newFakeSandbox(t)
	withPodSummary(f, "self.status.phase == 'Running'")
	withPhases("Pending", "Pending", "Running")(f)
	result := f.play("steps: [{expect: {POD, status: {phase: Running}}}, {delete: {POD}}]")
	states := []report.State{{Name: "waiting"}, {Name: "running", From: 2}, {Name: "deleted", From: 2, Step: 1}}
	assert.Equal(t, []report.Track{{Name: "Pod p", States: states}}, result.Tracks)
}
