package replayer

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func configuredWith(t *testing.T, version, settings string) *Kueue {
	t.Helper()
	p := profile.Default()
	p.Components = map[string]profile.Component{"kueue": {Release: profile.Release{Version: version}, Settings: testkit.Fields(t, settings)}}
	p.Simulation.Nodes = []profile.NodeGroup{{Allocatable: corev1.ResourceList{"amd.com/gpu": {}}, Taints: []corev1.Taint{
		{Key: "amd.com/gpu", Effect: "NoSchedule"}, {Key: "spot", Value: "yes", Effect: "NoSchedule"}, {Key: "pool", Effect: "NoSchedule"}, {Key: "dedicated", Value: "ml", Effect: "NoSchedule"},
	}}}
	const kueue = "apiVersion: kueue.x-k8s.io/v1beta2, kind: "
	builtIn, err := catalog.BuiltIn()
	require.NoError(t, err)
	described, err := replay.Describe(builtIn.Named("kueue")[0], testkit.Objects(t,
		`{`+kueue+`ResourceFlavor, metadata: {name: spot}, spec: {tolerations: [{key: pool, operator: Exists}], nodeTaints: [{key: spot, value: "yes", effect: NoSchedule}]}}`,
		`{`+kueue+`ClusterQueue, metadata: {name: c}, spec: {resourceGroups: [{flavors: [{name: spot, resources: [{name: amd.com/gpu, nominalQuota: 8}]}, {name: other}]}]}}`,
		`{`+kueue+`LocalQueue, metadata: {name: q}, spec: {clusterQueue: c}}`,
		`{`+kueue+`WorkloadPriorityClass, metadata: {name: high}, value: 100}`,
		`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}`,
	), p)
	require.NoError(t, err)
	return New(described, false)
}

func TestAJobAsksForWhatItsQueueHas(t *testing.T) {
	k := configuredWith(t, "v0.19.2", "{}")
	queue := k.Queues()[0]
	assert.Equal(t, "default/q", queue.String())
	specOf := func(requests capacity.Amounts) corev1.PodSpec {
		return k.Template(replay.Submission{Queue: queue, Shape: &trace.Shape{Pods: 1, Requests: requests}}, k.tolerations(queue.Pool)).Spec
	}
	spec := specOf(capacity.Amounts{trace.GPU: 2, "AMD.com/GPU": 1})
	assert.Equal(t, capacity.Amounts{"amd.com/gpu": 3}, capacity.Of(spec.Containers[0].Resources.Requests))
	assert.Equal(t, []corev1.Toleration{{Key: "spot", Value: "yes", Effect: "NoSchedule"}, {Key: "amd.com/gpu", Operator: "Exists"}}, spec.Tolerations)
	assert.Len(t, specOf(nil).Tolerations, 1, "a pod without a GPU stays off the GPUs' nodes")
	require.Len(t, k.Notes(), 1)
	assert.Contains(t, k.Notes()[0], "the taint dedicated=ml:NoSchedule")

	for priority, want := range map[string]struct {
		value           int64
		label, podClass string
	}{"": {5, "", ""}, "-3": {-3, "seatrial-minus-3", ""}, "high": {100, "high", ""}, "usual": {5, "", "usual"}} {
		objects, err := k.job(replay.Submission{Name: "j", Queue: queue, Shape: &trace.Shape{Pods: 1, Priority: priority}}, cmp.Or(want.label, priority))
		require.NoError(t, err)
		job := objects[0]
		assert.Equal(t, "q", job.GetLabels()["kueue.x-k8s.io/queue-name"])
		assert.Equal(t, want.value, k.priorityOf(priority))
		assert.Equal(t, want.label, job.GetLabels()["kueue.x-k8s.io/priority-class"])
		assert.Equal(t, want.podClass, kube.Field[string](job, "spec", "template", "spec", "priorityClassName"))
	}
}

func TestTheTimersFollowTheReleaseAndItsSettings(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct {
		version, settings string
		timing            replay.Timing
		attempts          int
	}{
		{"v0.19.2", "{}", replay.Timing{Cycle: 10 * ms, Retry: time.Second}, 6},
		{"v0.17.8", "{}", replay.Timing{Cycle: 10 * ms, Retry: time.Second}, 200},
		{"v0.15.0", "{}", replay.Timing{Cycle: 100 * ms, Retry: time.Second}, 200},
		{"v0.19.2", `{featureGates: {SchedulingEquivalenceHashing: false},
		  config: {featureGates: {SchedulerLongRequeueInterval: true}, admissionFairSharing: {usageSamplingInterval: 1m}}}`,
			replay.Timing{Cycle: 10 * ms, Retry: 10 * time.Second, Reorder: time.Minute}, 200},
	} {
		k := configuredWith(t, test.version, test.settings)
		assert.Equal(t, test.timing, k.Timing())
		assert.Equal(t, test.attempts, k.Queues()[0].Pool.Attempts(100, 3))
	}
}

func TestStatus(t *testing.T) {
	const (
		admitted = `admission: {podSetAssignments: [{flavors: {cpu: f}, resourceUsage: {cpu: 2}}]},
			conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True", lastTransitionTime: "2026-03-02T09:00:00Z"}, `
		pending = `conditions: [{type: QuotaReserved, status: "False", message: `
	)
	k, usage := configuredWith(t, "v0.19.2", "{config: {waitForPodsReady: {timeout: 5m}}}"), replay.Usage{{Flavor: "f", Name: "cpu"}: 2000}
	at := time.Date(2026, time.March, 2, 9, 5, 0, 0, time.UTC)
	for status, want := range map[string]replay.Status{
		admitted + `]`: {Usage: usage, Timer: at},
		admitted + `{type: PodsReady, status: "True"}]`:                  {Usage: usage},
		admitted + `{type: Evicted, status: "True", reason: Preempted}]`: {Evicted: true, Preempted: true},
		admitted + `{type: Finished, status: "True"}]`:                   {},
		pending + `insufficient unused quota}]`:                          {Reason: "insufficient unused quota"},
		pending + `topology allows to fit only 1}]`:                      {Reason: "topology allows to fit only 1", WaitsForNodes: true},
		pending + `m}, {type: Evicted, status: "True", reason: PodsReadyTimeout}], requeueState: {requeueAt: "2026-03-02T09:05:00Z"}`: {Reason: "m", BacksOff: true, Timer: at},
	} {
		got, err := k.Status(&kube.Object{Object: testkit.Fields(t, "{status: {"+status+"}}")}, replay.Submission{Queue: k.Queues()[0], Shape: &trace.Shape{}})
		require.NoError(t, err)
		assert.Equal(t, want, got, status)
	}
}
