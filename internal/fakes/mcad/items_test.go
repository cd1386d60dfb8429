package mcad

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestObjectFor(t *testing.T) {
	aw := parse[*appWrapper](t, "metadata: {name: aw, namespace: own}")
	const labels = "appwrapper.mcad.ibm.com: aw, resourceName: job"
	for name, tc := range map[string]struct{ template, want, refusal string }{
		"a pod template with labels gets more": {
			template: "{metadata: {name: job}, spec: {template: {metadata: {labels: {a: b}}}}}",
			want:     "{metadata: {name: job, namespace: own, labels: {" + labels + "}}, spec: {template: {metadata: {labels: {a: b, " + labels + "}}}}}",
		},
		"a pod template without labels gets none": {
			template: "{metadata: {name: job, namespace: own}, spec: {template: {}}}",
			want:     "{metadata: {name: job, namespace: own, labels: {" + labels + "}}, spec: {template: {}}}",
		},
		"another namespace": {template: "metadata: {name: job, namespace: other}", refusal: "namespace"},
		"no name":           {template: "{}", refusal: "no name"},
	} {
		t.Run(name, func(t *testing.T) {
			i := item{Template: parse[map[string]any](t, tc.template)}
			object, err := i.objectFor(aw)
			if tc.refusal != "" {
				require.ErrorContains(t, err, tc.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, parse[map[string]any](t, tc.want), object.Object)
			assert.Equal(t, parse[map[string]any](t, tc.template), i.Template, "the template is shared, and must not change")
		})
	}
}

func TestItemsDone(t *testing.T) {
	wrapped := func(name, status string) item {
		return item{CompletionStatus: status, Template: parse[map[string]any](t, "{apiVersion: batch/v1, kind: Job, metadata: {name: "+name+"}}")}
	}
	var objects []*kube.Object
	for name, conditions := range map[string]string{"good": "{type: Complete}", "bad": "{type: Failed}", "untrue": "{type: Complete, status: 'False'}", "busy": ""} {
		object := wrapped(name, "").template()
		object.Object["status"] = parse[map[string]any](t, "conditions: ["+conditions+"]")
		objects = append(objects, object)
	}
	for name, tc := range map[string]struct {
		items []item
		want  bool
	}{
		"no completionstatus":         {[]item{wrapped("good", "")}, false},
		"part of a type, in any case": {[]item{wrapped("good", "COMPL")}, true},
		"a condition that is false":   {[]item{wrapped("untrue", "Complete")}, true},
		"failed, under Complete":      {[]item{wrapped("bad", "Complete")}, false},
		"failed, under both words":    {[]item{wrapped("bad", "Complete,Failed")}, true},
		"one of two":                  {[]item{wrapped("busy", "Complete"), wrapped("good", "Complete")}, false},
		"beside one without a status": {[]item{wrapped("good", "Complete"), wrapped("busy", "")}, true},
		"an object that is gone":      {[]item{wrapped("gone", "Complete")}, false},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, itemsDone(tc.items, objects)) })
	}
}

func TestConditionsAreAHistoryWithoutRepeats(t *testing.T) {
	var status wrapperStatus
	status.enter(time.Unix(1, 0), backoff, "reason", "")
	status.reachHeadOfLine(time.Unix(2, 0))
	before := append([]condition{}, status.Conditions...)
	status.enter(time.Unix(3, 0), backoff, "reason", "")
	assert.Equal(t, before, status.Conditions)
	assert.Equal(t, backoff, status.QueueJobState)
}
