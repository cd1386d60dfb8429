package engine

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestReject(t *testing.T) {
	const step = "{reject: {MAP, metadata: {name: a}}, message: too big}"
	forbidden := apierrors.NewForbidden(corev1.Resource("configmaps"), "too-big", errors.New("no rights"))
	runRows(t, map[string]row{
		"a refusal with the message": {prepare: failCall("create a", errDenied), steps: step},
		"no refusal":                 {steps: step, failure: `the API server accepted ConfigMap seatrial-run-1/a; want a refusal with "too big"`},
		"another reason": {
			prepare: failCall("create a", apierrors.NewBadRequest("too small")), steps: step,
			failure: "was refused for another reason\n  want: too big\n  got:  too small",
		},
		"the message only in the object's name": {
			prepare: failCall("create too-big", forbidden), steps: "{reject: {MAP, metadata: {name: too-big}}, message: big}",
			failure: "was refused for another reason",
		},
		"a misspelt field": {
			prepare: failCall("create a", apierrors.NewBadRequest("unknown field too big")), steps: step, mistake: "unknown field",
		},
		"no answer": {prepare: failCall("create a", errors.New("too big to send")), steps: step, mistake: "too big to send"},
		"a refused watch": {
			prepare: failCall("sync Pod team", forbidden), header: `invariants: ["size(objects('v1', 'Pod')) == 0"]`,
			steps: "{reject: {MAP, metadata: {name: a, namespace: team}}, message: no rights}", mistake: "no rights",
		},
		"an empty message": {steps: `{reject: {MAP, metadata: {name: a}}, message: "${{ ' ' }}"}`, mistake: "message must give some text"},
	})
}
