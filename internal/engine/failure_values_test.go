package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestAFailurePrintsTheValuesThatItSaw(t *testing.T) {
	const secret = "apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {pin: MTIz}}\n"
	showsNoPin := func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
		assert.NotRegexp(t, `MTIz|"123"`, result.Reason)
	}
	runRows(t, map[string]row{
		"fields": {
			prepare: withPhases("Pending"), steps: `{expect: {POD}, check: "self.status.phase == 'Running' || has(self.spec)"}`,
			failure: "\n      status.phase is \"Pending\"\n      spec is absent",
		},
		"a computed value": {prepare: addPods("abc"), steps: "{hold: {POD}, check: size(self.metadata.name) > 5}", failure: "size(self.metadata.name) is 3"},
		"an invariant": {
			prepare: withPhases("Pending", "Running"), steps: "hold: {POD}", header: `invariants: ["objects('v1', 'Pod').all(p, p.status.phase == 'Pending')"]`,
			failure: `Pod p: status.phase is "Running"`,
		},
		"a Secret": {
			steps:   secret + `{expect: {apiVersion: v1, kind: Secret}, check: "string(base64.decode(self.data.pin)) == '1'"}`,
			failure: "data.pin is [hidden]", verify: showsNoPin,
		},
		"a saved Secret": {
			prepare: addPods("p"), failure: "the check is false", verify: showsNoPin,
			steps: secret + "{expect: {apiVersion: v1, kind: Secret}, save: s}\n{expect: {POD}, check: 'self.metadata.name == saved.s[0].data.pin'}",
		},
	})
}
