package engine

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestReject(t *testing.T) {
	const step = "{reject: {MAP, metadata: {name: a}}, message: too big}"
	forbidden := apierrors.NewForbidden(corev1.Resource("configmaps"), "too-big", errors.New("no rights"))
	down := apierrors.NewInternalError(errors.New(`failed calling webhook "w": connection refused`))
	noConversion := apierrors.NewInternalError(errors.New(`conversion webhook for example.com/v1, Kind=Map failed: Post "https://w/convert": EOF`))
	noNamespace := apierrors.NewNotFound(corev1.Resource("namespaces"), "team")
	with := func(message string) string { return "{reject: {MAP, metadata: {name: a}}, message: '" + message + "'}" }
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
		"a webhook that is down":   {prepare: failCall("create a", down), steps: with("webhook"), mistake: "was never validated, because a webhook is down"},
		"a conversion is down":     {prepare: failCall("create a", noConversion), steps: with("webhook"), mistake: "because a webhook is down"},
		"asking for that":          {prepare: failCall("create a", down), steps: with("failed calling webhook")},
		"a missing namespace":      {prepare: failCall("create a", noNamespace), steps: with("not found"), mistake: "its namespace does not exist"},
		"asking for the namespace": {prepare: failCall("create a", noNamespace), steps: with(`namespaces "team" not found`)},
		"the runner's rights":      {prepare: failCall("create a", noRights("runner")), steps: with("forbidden"), mistake: "the runner lacks the rights"},
		"asking for the rights":    {prepare: failCall("create a", noRights("runner")), steps: with("cannot create resource")},
		"an empty message":         {steps: `{reject: {MAP, metadata: {name: a}}, message: "${{ ' ' }}"}`, mistake: "message must give some text"},
	})
}

func noRights(user string) error {
	return apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New(`User "`+user+`" cannot create resource "configmaps"`))
}

func TestOnlyTheRightsOfAStepsAccountAreAVerdict(t *testing.T) {
	const account = "system:serviceaccount:ns:user"
	assert.Nil(t, findObstacle(noRights(account), "forbidden", account))
	assert.Equal(t, missingRights, findObstacle(noRights("runner"), "forbidden", account))
}
