package scenario

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOptionsOfSteps(t *testing.T) {
	const metric = "apiVersion: seatrial.test/v1, kind: Metric"
	for step, want := range map[string]string{
		"{restart: queue/webhook}":                                                             "",
		"{restart: queue/webhok}":                                                              `:4: queue has no controller "webhok"; did you mean "webhook"?`,
		"{stop: other/manager}":                                                                ":4: other is not in the scenario's needs",
		"{start: queue/manager, with: {release: old}}":                                         "a release replaces all of queue",
		"{restart: queue, leader: true}":                                                       "name one, such as queue/manager",
		"{restart: queue/manager, replicas: 0}":                                                "want at least one replica",
		"{start: queue/manager, leader: true}":                                                 "start does not take leader",
		"{expect: POD, count: {min: 1, max: '${{ 2 }}'}}":                                      "",
		"{expect: POD, count: {min: 0}}":                                                       ":4: any number of objects meets this count",
		"{expect: POD, count: {min: 3, max: 2}}":                                               "min is 3, which is more than the max of 2",
		"{expect: POD, count: {least: 1}}":                                                     "a count has min and max, and no least",
		"{hold: POD, count: {max: 1}, neverExists: true}":                                      "neverExists goes with count: 0",
		"{delete: POD, limit: {max: 1}}":                                                       ":4: want a whole number",
		"{apply: POD, repeat: {max: 1}}":                                                       ":4: ",
		"{reject: {delete: POD}, message: m}":                                                  "",
		"{reject: {delete: POD, message: m}}":                                                  "its options go beside reject",
		"{reject: {delete: POD}, subresource: scale, message: m}":                              "subresource goes with a patch",
		"{patch: POD, subresource: eviction}":                                                  "to evict a pod, apply an Eviction",
		"{patch: POD, jsonPatch: [{op: add, path: /a, value: '${{ with.a }}'}], with: {a: 1}}": "",
		"{patch: POD, jsonPatch: [{op: add, path: /a, value: '${{ with.a }}'}]}":               "with",
		"{patch: POD, jsonPatch: [{op: add, path: /a}]}":                                       "the op add needs path and value",
		"{patch: POD, jsonPatch: [{op: replce, path: /a, value: 1}]}":                          `did you mean "replace"?`,
		"{patch: POD, jsonPatch: [{op: remove, path: spec.a}]}":                                "path is a JSON pointer",
		"{patch: POD, jsonPatch: [{op: test, path: /a, value: 1}]}":                            "this patch changes nothing",
		"{patch: POD, jsonPatch: {op: remove, path: /a}}":                                      "jsonPatch is a list",
		"{expect: {" + metric + ", metadata: {name: up}, value: 1}}":                           "",
		"{expect: {" + metric + ", value: 1}}":                                                 "a Metric needs metadata.name",
		"{expect: {" + metric + ", metadata: {name: up}, vaule: 1}}":                           `did you mean "value"?`,
		"{expect: {" + metric + ", metadata: {name: up}, controller: other}}":                  "other is not in the scenario's needs",
		"{delete: {" + metric + ", metadata: {name: up}}}":                                     "a Metric can only be read",
	} {
		t.Run(step, func(t *testing.T) {
			_, err := loadFiles(map[string]string{"s/scenario.yaml": head + "  - " + strings.ReplaceAll(step, "POD", pod) + "\n" + check})
			wantError(t, err, want)
		})
	}
}

func TestTheWriterKeepsRangesAndWrappedWrites(t *testing.T) {
	anyPod := map[string]any{"apiVersion": "v1", "kind": "Pod"}
	spec := Spec{Name: "s", File: File{Description: "d", Needs: []string{"queue"}, Steps: []StepSpec{
		{Reject: Objects{map[string]any{"patch": anyPod}}, JSONPatch: []Operation{{"op": "add", "path": "/a", "value": nil}}, Subresource: Status, Message: "m"},
		{Expect: Objects{anyPod}, Count: &Number{map[string]any{"min": int64(2)}}},
		{Restart: "queue/manager", Leader: true},
	}}}
	loaded, err := spec.LoadAsWritten("root", vocabulary)
	require.NoError(t, err)
	assert.Equal(t, Patch, loaded.Steps[0].Write)
	assert.Equal(t, spec.Steps[0].JSONPatch, loaded.Steps[0].JSONPatch)
	count, err := loaded.Steps[1].Count.Count(nil)
	require.NoError(t, err)
	assert.Equal(t, "at least 2", count.String())
	assert.Equal(t, "restart the leader of queue/manager", loaded.Steps[2].Title())
}
