package checker

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
)

func TestRealisticProbes(t *testing.T) {
	const fabric = "[{labels: {" + onGKE + "}, " + gpuTaint + ", allocatable: {cpu: 96, x.io/gpu: 8, x.io/efa: 4}}]"
	for name, c := range map[string]struct {
		setup
		want []string
	}{
		"each device has its own pods": {
			setup{objects: anyNode + team("a", "f cpu=3 memory=2Gi small=7 large=2"), nodes: "[{allocatable: {x.io/small: 7}}, {allocatable: {x.io/large: 2}}]"},
			[]string{"1.5 cpu, 1Gi memory, 2 x.io/large", "1.5 cpu, 1Gi memory, 7 x.io/small"},
		},
		"a device that needs another shares its pods": {
			setup{objects: anyNode + team("a", "f cpu=3 memory=2Gi gpu=8 efa=4"), nodes: fabric}, []string{"3 cpu, 2Gi memory, 4 x.io/efa, 8 x.io/gpu"},
		},
		"the credits for its CPU are subtracted": {
			setup{objects: anyNode + flavorOf("g", "") + team("a", "g .credits=72 & f cpu=3 memory=2Gi"), nodes: bigNode, config: "resources: {transformations: [{input: cpu, outputs: {credits: 10}}]}"},
			[]string{"0.1 cpu, 71 credits, 32Mi memory"},
		},
		"CPU and memory come from another group": {
			setup{objects: anyNode + flavorOf("g", "") + team("a", "g gpu=8 & f cpu=3 memory=2Gi"), nodes: fabric}, []string{"0.1 cpu, 32Mi memory, 8 x.io/gpu"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.measure(t).rows[0]
			assert.Equal(t, c.want, lists.Map(r.realisticProbe(r.nominal).sets, func(set podSet) string { return capacity.Describe(set.requests) }))
		})
	}
}

func TestASmallJobGetsTheDefaultsOfItsNamespace(t *testing.T) {
	objects := anyNode + team("a", "f gpu=1") + object("ResourceQuota", "q, namespace: a", "hard: {requests.cpu: 9, requests.memory: 9Gi}") +
		object("LimitRange", "l, namespace: a", "limits: [{type: Container, defaultRequest: {memory: 1Gi, ephemeral-storage: 1Gi}}]")
	small := setup{objects: objects, nodes: bigNode}.measure(t).rows[0].smallJobs[0]
	assert.Equal(t, capacity.Amounts{"cpu": 0, "x.io/gpu": 1}, small.sets[0].requests)
}

func TestAProbeToleratesOnlyTheMarkerOfItsOwnFlavor(t *testing.T) {
	objects := anyNode + flavorOf("g", "tolerations: [{operator: Exists}]") + team("a", "f cpu=1 | g cpu=1")
	r := setup{objects: objects, nodes: "[{}, {" + gpuTaint + "}]"}.measure(t)
	tolerations := r.rows[1].smallJobs[0].sets[0].template("probe").Spec.Tolerations
	for taint, want := range map[corev1.Taint]bool{{Key: "x.io/gpu"}: true, {Key: markerKey, Value: "g"}: true, {Key: markerKey, Value: "f"}: false} {
		taint.Effect = corev1.TaintEffectNoSchedule
		assert.Equal(t, want, capacity.Tolerates(tolerations, []corev1.Taint{taint}), taint)
	}

	d := r.flavors["g"].Document
	flavor, err := manifests.Object(d.Node)
	require.NoError(t, err)
	assert.Empty(t, kube.Field[[]any]((&applier{configuration: r.configuration, isForProbes: true}).adapt(d, flavor), "spec", "tolerations"))
}
