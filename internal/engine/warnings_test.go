package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestControlsThatMeanNothingToAFake(t *testing.T) {
	for name, tc := range map[string]struct {
		step string
		fake bool
		want string
	}{
		"kill":              {"{restart: queue, kill: true}", true, "s/scenario.yaml:2: kill means nothing to the fake queue"},
		"release":           {"{restart: queue, with: {release: previous}}", true, "s/scenario.yaml:2: release means nothing to the fake queue"},
		"a plain restart":   {"{restart: queue}", true, ""},
		"a real controller": {"{restart: queue, kill: true}", false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeSandbox(t)
			f.info.Components = []report.Component{{Name: "queue", Fake: tc.fake}}
			result := f.play(row{header: "needs: [queue]", steps: tc.step + "\nCHECK"}.text())
			if tc.want == "" {
				assert.Empty(t, result.Warnings)
				return
			}
			require.Len(t, result.Warnings, 1)
			assert.Contains(t, result.Warnings[0], tc.want)
		})
	}
}
