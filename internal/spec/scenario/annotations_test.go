package scenario

import "testing"

func TestTheValuesOfAnnotations(t *testing.T) {
	const (
		pod    = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  annotations: "
		rayJob = "apiVersion: ray.io/v1\nkind: RayJob\nmetadata:\n  name: r\n  annotations: "
	)
	for name, tc := range map[string]struct{ manifest, want string }{
		"times and never":     {pod + "{seatrial.test/ready-after: never, seatrial.test/stops-after: 1m30s}", ""},
		"an expression":       {pod + `{seatrial.test/stops-after: "${{ 1 + 1 }}s"}`, ""},
		"no unit":             {pod + `{seatrial.test/runs-for: "3"}`, `m.yaml:5: seatrial.test/runs-for is "3"; want a time such as 30s`},
		"another word":        {pod + "{seatrial.test/ready-after: later}", `is "later"; want a time such as 30s, or never`},
		"too large a code":    {pod + `{seatrial.test/exit-code: "256"}`, "want a number from 0 to 255"},
		"not for a whole job": {rayJob + "{seatrial.test/stops-after: 1s}", "it belongs in the metadata of a pod or a pod template"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadManifest(tc.manifest)
			wantError(t, err, tc.want)
		})
	}
}
