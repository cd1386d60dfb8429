package engine

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func TestNeverExistsInAHoldSparesWhatALaterStepBringsAbout(t *testing.T) {
	const (
		none   = ": {POD}, count: 0, neverExists: true}\n"
		action = "apply: {MAP, metadata: {name: m}}"
		broken = "says neverExists, and Pod seatrial-run-1/p matches it"
	)
	// The pod comes once the ConfigMap is there, or else after the first step.
	controllerMakesPod := func(waits bool) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			f.beforeSync = func(kube.Scope) {
				_, err := f.client.Get(t.Context(), kube.KindOf("v1", "ConfigMap"), testNamespace, "m")
				if waits && err != nil {
					return
				}
				f.beforeSync = nil
				pod := kube.NewObject(kube.Pod, testNamespace, "p")
				pod.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "j", UID: "j", Controller: new(true)}})
				_, err = f.client.Create(t.Context(), pod)
				require.NoError(t, err)
			}
		}
	}
	runRows(t, map[string]row{
		"after a later step": {
			prepare: controllerMakesPod(true), steps: "{hold" + none + action,
			verify: func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
				require.Len(t, result.Warnings, 1)
				assert.Contains(t, result.Warnings[0], "remove neverExists")
			},
		},
		"before any later step":      {prepare: controllerMakesPod(false), steps: "{hold" + none + action, failure: "Pod seatrial-run-1/p"},
		"not after an expect":        {prepare: controllerMakesPod(true), steps: "{expect" + none + action, failure: broken},
		"not a pod without an owner": {steps: "{hold" + none + "apply: {POD, metadata: {name: p}}", failure: broken},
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
