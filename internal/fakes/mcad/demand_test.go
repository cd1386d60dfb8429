package mcad

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func TestDemand(t *testing.T) {
	const containers = "containers: [{resources: {requests: {cpu: 100m, memory: 1Ki}}}, {resources: {requests: {cpu: 50m}}}]"
	for name, tc := range map[string]struct {
		item string
		want amounts
	}{
		"a bare pod":                      {"generictemplate: {spec: {" + containers + "}}", amounts{150, 1024}},
		"replicas multiply":               {"generictemplate: {spec: {replicas: 3, template: {spec: {" + containers + "}}}}", amounts{450, 3072}},
		"parallelism is ignored":          {"generictemplate: {spec: {parallelism: 3, template: {spec: {" + containers + "}}}}", amounts{150, 1024}},
		"the item's replicas are ignored": {"{replicas: 3, generictemplate: {spec: {" + containers + "}}}", amounts{150, 1024}},
		"init containers":                 {"generictemplate: {spec: {initContainers: [{resources: {requests: {cpu: 1}}}]}}", amounts{}},
		"another layout":                  {"generictemplate: {spec: {headGroupSpec: {template: {spec: {" + containers + "}}}}}", amounts{}},
		"a foreign template":              {"generictemplate: {spec: {template: text}}", amounts{}},
		"no template":                     {"{}", amounts{}},
		"limits fill in": {
			"generictemplate: {spec: {containers: [{resources: {requests: {cpu: 0, memory: 1}, limits: {cpu: 2, memory: 9, nvidia.com/gpu: 1, other: 5}}}]}}",
			amounts{2000, 1, 1},
		},
		"custompodresources override": {
			"{custompodresources: [{replicas: 2, requests: {cpu: 1}}, {replicas: 1, requests: {}, limits: {memory: 5}}], generictemplate: {spec: {" + containers + "}}}",
			amounts{2000, 5},
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, parse[item](t, tc.item).demand()) })
	}
}

func TestFreeCapacity(t *testing.T) {
	nodes := parse[[]*corev1.Node](t, `
- {metadata: {name: plain}, status: {allocatable: {cpu: 4}}}
- {metadata: {name: tainted}, spec: {taints: [{key: k, effect: NoSchedule}]}, status: {allocatable: {cpu: 4}}}
- {metadata: {name: cordoned}, spec: {unschedulable: true}, status: {allocatable: {cpu: 4}}}`)
	pod := func(wrapper, node, phase string) *corev1.Pod {
		return parse[*corev1.Pod](t, "{metadata: {labels: {"+wrapperLabel+": "+wrapper+"}}, status: {phase: "+phase+"}, "+
			"spec: {nodeName: '"+node+"', containers: [{resources: {requests: {cpu: 1}}}]}}")
	}
	for name, tc := range map[string]struct {
		pod                   *corev1.Pod
		admitted, preemptible bool
		want                  int64
	}{
		"an unrelated pod":                          {pod: pod("other", "plain", "Running"), want: 7000},
		"an unrelated finished pod":                 {pod: pod("other", "plain", "Failed"), want: 8000},
		"an unrelated pod on a cordoned node":       {pod: pod("other", "cordoned", "Running"), want: 8000},
		"a demand without running pods":             {pod: pod("aw", "", "Pending"), admitted: true, want: 5000},
		"a running pod counts once":                 {pod: pod("aw", "plain", "Running"), admitted: true, want: 5000},
		"a succeeded pod frees its part":            {pod: pod("aw", "plain", "Succeeded"), admitted: true, want: 6000},
		"a victim frees demand and pods":            {pod: pod("aw", "plain", "Running"), admitted: true, preemptible: true, want: 8000},
		"a victim frees nothing on a cordoned node": {pod: pod("aw", "cordoned", "Running"), admitted: true, preemptible: true, want: 8000},
	} {
		t.Run(name, func(t *testing.T) {
			aw := parse[*appWrapper](t, "{metadata: {name: aw}, spec: {resources: {GenericItems: [{custompodresources: [{replicas: 3, requests: {cpu: 1}}]}]}}}")
			aw.Status.CanRun = tc.admitted
			assert.Equal(t, cpus(tc.want), freeCapacity(nodes, []*corev1.Pod{tc.pod}, []*appWrapper{aw}, func(*appWrapper) bool { return tc.preemptible }))
		})
	}
}
