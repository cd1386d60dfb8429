package actions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// state is a Job of three pods that needs two, alone in the queue a on one node. The sizes are in pods.
type state struct {
	phase, queueState, without    string
	running, capability, nodeSize int
	jobMiscount, queueMiscount    int
}

func (s state) objects(t *testing.T) explore.Snapshot {
	const scheduling = "apiVersion: scheduling.volcano.sh/v1beta1"
	pod := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {labels: {%s: job-1, %s: a}}, spec: {nodeName: n1, nodeSelector: {example.com/pool: a}}, status: {phase: Running}}",
		workLabel, queueLabel)
	texts := append(slices.Repeat([]string{pod}, s.running),
		fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: %d0m}, conditions: [{type: Ready, status: "True"}]}}`, cmp.Or(s.nodeSize, 9)),
		fmt.Sprintf("{%s, kind: Queue, metadata: {name: a}, spec: {capability: {cpu: %d0m}}, status: {state: %s, allocated: {cpu: %d0m}}}",
			scheduling, cmp.Or(s.capability, 9), cmp.Or(s.queueState, "Open"), s.running+s.queueMiscount),
	)
	if s.phase != "" {
		texts = append(texts,
			fmt.Sprintf("{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: job-1}, spec: {queue: a, minAvailable: 2, tasks: [{replicas: 3}]}, "+
				"status: {state: {phase: %s}, running: %d}}", s.phase, s.running+s.jobMiscount),
			fmt.Sprintf("{%s, kind: PodGroup, metadata: {ownerReferences: [{name: job-1, controller: true}]}, spec: {queue: a}, status: {phase: %s}}", scheduling, s.phase),
		)
	}
	return lists.Filter(testkit.Objects(t, texts...), func(object *kube.Object) bool { return object.GetKind() != s.without })
}

func TestProperties(t *testing.T) {
	for name, test := range map[string]struct {
		before, now state
		want        string
	}{
		"it runs":                      {now: state{phase: "Running", running: 3}},
		"it runs above the capability": {now: state{phase: "Running", running: 3, capability: 2}, want: "over-capability"},
		"the capability was lowered":   {before: state{phase: "Running", running: 3}, now: state{phase: "Running", running: 3, capability: 2}},
		"it has too many pods":         {now: state{phase: "Running", running: 4}, want: "more-pods-than-replicas"},
		"one pod of the gang starts":   {now: state{phase: "Running", running: 1}, want: "part-of-gang-starts"},
		"one pod of the gang is left":  {before: state{phase: "Running", running: 2}, now: state{phase: "Running", running: 1}},
		"it runs after an abort":       {now: state{phase: "Aborted", running: 1}, want: "ended-job-runs"},
		"its node is gone":             {now: state{phase: "Aborting", running: 1, without: "Node"}},
		"its restart stalls":           {now: state{phase: "Restarting"}, want: "job-stays-restarting"},
		"the Job miscounts":            {now: state{phase: "Running", running: 2, jobMiscount: 1}, want: "job-miscounts-pods"},
		"the queue miscounts":          {now: state{queueMiscount: 1}, want: "queue-miscounts-usage"},
		"its PodGroup is gone":         {now: state{phase: "Running", running: 2, queueMiscount: -2, without: "PodGroup"}, want: "job-without-podgroup"},
		"its queue is gone":            {now: state{phase: "Running", running: 2, jobMiscount: 1, without: "Queue"}, want: "job-stalls-without-queue"},
		"an empty queue is closing":    {now: state{queueState: "Closing"}, want: "empty-queue-stays-closing"},
		"it waits, and just fits":      {now: state{phase: "Pending", capability: 2, nodeSize: 2}, want: "waits-though-it-fits"},
		"it waits for quota":           {now: state{phase: "Pending", capability: 1}},
		"it waits for a node":          {now: state{phase: "Pending", nodeSize: 1}},
		"it waits in a closing queue":  {now: state{phase: "Pending", queueState: "Closing"}},
	} {
		t.Run(name, func(t *testing.T) {
			violations, err := Installed.Check(test.before.objects(t), test.now.objects(t))
			require.NoError(t, err)
			assert.Equal(t, test.want, strings.Join(lists.Map(violations, func(v explore.Violation) string { return v.Rule }), " "))
		})
	}
}

func TestANodeRejectsNoNewPod(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {uid: a}, spec: {nodeName: %q}, status: {reason: %q}}"
	for nodeBefore, want := range map[string][]string{"": {"node-overbooked"}, "n1": nil} {
		violations, err := Installed.Check(testkit.Objects(t, fmt.Sprintf(pod, nodeBefore, "")), testkit.Objects(t, fmt.Sprintf(pod, "n1", "OutOfcpu")))
		require.NoError(t, err)
		assert.Equal(t, want, lists.Map(violations, func(v explore.Violation) string { return v.Rule }))
	}
}
