package engine

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestNeverExistsLastsUntilTheEnd(t *testing.T) {
	const never, broken = "{expect: {POD}, count: 0, neverExists: true}", "says neverExists, and Pod seatrial-run-1/p matches it"
	runRows(t, map[string]row{
		"a later step makes one": {steps: never + "\napply: {POD, metadata: {name: p}}", failure: broken},
		"one came and went":      {steps: "apply: {POD, metadata: {name: p}}\ndelete: {POD}\n" + never, failure: broken},
		"one comes after the last step": {
			prepare: func(f *fakeSandbox) { f.later = []func(){func() { addPods("p")(f) }} }, steps: never, failure: broken,
		},
		"one exists and does not match": {prepare: withPhases("Running"), steps: "{expect: {POD, status: {phase: Failed}}, count: 0, neverExists: true}"},
	})
}

func TestAKnownFailureCoversOnlyItsOwnStep(t *testing.T) {
	const broken = `{steps: [{expect: {JOB}}], invariants: [{name: no pods, check: "size(objects('v1', 'Pod')) == 0"}]}`
	exit := &hook.ExitError{Name: "queue", Reason: errors.New("panic")}
	for name, tc := range map[string]struct {
		text, message, exitsIn string
		want                   report.Status
	}{
		"an invariant":                {text: broken, want: report.Failed},
		"a message about its objects": {text: broken, message: "Pod p", want: report.Failed},
		"an invariant that it names":  {text: broken, message: "no pods", want: report.Known},
		"its own neverExists":         {text: "{steps: [{hold: {POD}, count: 0, neverExists: true}]}", want: report.Known},
		"another step's":              {text: "{setup: [{expect: {POD}, count: 0, neverExists: true}], steps: [{expect: {JOB}}]}", want: report.Failed},
		"an exit at the start":        {text: "{needs: [queue], steps: [{restart: queue}, CHECK]}", exitsIn: "await start of queue", want: report.Known},
		"an exit in another step":     {text: "{steps: [{apply: {POD, metadata: {name: p}}}, CHECK]}", exitsIn: "create p", want: report.Failed},
		"an exit that it names":       {text: "{steps: [{apply: {POD, metadata: {name: p}}}, CHECK]}", exitsIn: "create p", message: "queue exited", want: report.Known},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeSandbox(t)
			f.errors[tc.exitsIn] = exit
			f.later = []func(){func() { addPods("p")(f) }}
			f.options.Profile.KnownFailures = []profile.KnownFailure{{Scenario: "s", Step: "1", Reason: "a defect", Message: tc.message}}
			result := f.play("<<: " + tc.text)
			assert.Equal(t, tc.want, result.Status, result.Reason)
		})
	}
}

func TestAsStored(t *testing.T) {
	type fields = map[string]any
	assert.Equal(t, fields{"data": fields{"a": "eA==", "b": "eQ=="}}, asStored(kube.Secret, fields{"data": fields{"a": "eA=="}, "stringData": fields{"b": "y"}}))
	assert.Equal(t, fields{"spec": fields{"hostNetwork": nil, "enableServiceLinks": false}},
		asStored(kube.Pod, fields{"spec": fields{"hostNetwork": false, "enableServiceLinks": false}}))
}
