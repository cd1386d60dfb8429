package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

func TestAGoldenFileMustStayTrue(t *testing.T) {
	for name, tc := range map[string]struct {
		phases []string
		want   report.Status
		reason string
	}{
		"it stays":                {phases: []string{"Pending", "Running"}, want: report.Passed},
		"it passes through":       {phases: []string{"Running", "Failed"}, want: report.Failed, reason: "equalled the golden file for less than 5s"},
		"it comes back and stays": {phases: []string{"Running", "Pending", "Running"}, want: report.Passed},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeSandbox(t)
			summary := component.Summary{Fields: map[string]any{"state": "${{ self.?status.?phase.orValue('') }}"}}
			summary.APIVersion, summary.Kind = "v1", "Pod"
			f.options.Components.Kubernetes = &component.Component{File: component.File{Summary: []component.Summary{summary}}}
			withPhases(tc.phases[0], tc.phases[1:]...)(f)
			result := f.play("steps: [CHECK]", "golden.yaml", "objects: [{kind: Pod, name: p, state: Running}]")
			assert.Equal(t, tc.want, result.Status, result.Reason)
			assert.Contains(t, result.Reason, tc.reason)
		})
	}
}
