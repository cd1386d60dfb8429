package checker

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	gpuTaint  = "taints: [{key: x.io/gpu, effect: NoSchedule}]"
	onGKE     = "cloud.google.com/gke-nodepool: pool"
	tolerates = "tolerations: [{key: x.io/gpu, operator: Exists}]"
)

func provisioned(flavors string) string {
	return "admissionChecksStrategy: {admissionChecks: [{name: more, onFlavors: [" + flavors + "]}]}"
}

var provisioningCheck = object("AdmissionCheck", "more", "controllerName: "+provisioningController)

func TestGuarantees(t *testing.T) {
	const (
		gkeNodes  = "[{labels: {" + onGKE + "}, " + gpuTaint + ", allocatable: {cpu: 96, memory: 100Gi, x.io/gpu: 8}}, {allocatable: {cpu: 64, memory: 100Gi}}]"
		twoOfGKE  = "[{count: 2, labels: {" + onGKE + "}, " + gpuTaint + ", allocatable: {cpu: 96, memory: 100Gi, x.io/gpu: 8, x.io/efa: 4, hugepages-2Mi: 1Gi}}]"
		eightGPUs = "[{allocatable: {cpu: 32, memory: 128Gi, x.io/gpu: 8}}]"
	)
	rented := flavorOf("f", "nodeLabels: {pool: rented}") + provisioningCheck + team("a", "f cpu=8 memory=8Gi gpu=16", provisioned("f"))
	divided := func(each int) string {
		hard := fmt.Sprint("hard: {requests.x.io/gpu: ", each, "}")
		return anyNode + team("a", "f cpu=8 gpu=8") + object("LocalQueue", "main, namespace: b", "clusterQueue: a") +
			object("ResourceQuota", "q, namespace: a", hard) + object("ResourceQuota", "q, namespace: b", hard)
	}
	const asMemory = "resources: {transformations: [{input: x.io/gpu, strategy: Replace, outputs: {x.io/vram: 80Gi}}]}"
	const rentedNode = "[{labels: {pool: rented}, allocatable: {cpu: 8, memory: 8Gi, x.io/gpu: 8}}]"
	for name, c := range map[string]struct {
		setup
		want, problems []string
		says           string
	}{
		"the smaller quota comes first": {
			setup: setup{objects: anyNode + team("a", "f gpu=6") + team("b", "f gpu=4"), nodes: eightGPUs},
			want:  []string{"4 of 6 gpu", "4 gpu"}, problems: []string{"guarantee/a/f/x.io/gpu"}, says: "f:2: the LocalQueue a/main on the flavor f cannot use the whole nominal quota",
		},
		"Cohorts promise too much": {
			setup: setup{objects: anyNode + cohort("east", "f gpu=8") + cohort("west", "f gpu=8") + team("a", "f gpu=0", "cohortName: east") + team("b", "f gpu=0", "cohortName: west"), nodes: eightGPUs},
			want:  []string{"0", "0"}, problems: []string{"guarantee/west/f/x.io/gpu"}, says: "f:3: the queues that borrow the flavor f from the Cohort west",
		},
		"a queue that only lends": {
			setup: setup{objects: anyNode + clusterQueue("pool", "f gpu=7", inLab) + team("a", "f gpu=2", inLab), nodes: eightGPUs},
			want:  []string{"2 gpu"}, problems: []string{"guarantee/pool/f/x.io/gpu"}, says: "6 of 7 x.io/gpu",
		},
		"a Cohort's quota that nobody can borrow": {
			setup: setup{objects: anyNode + cohort("lab", "f gpu=16") + team("a", "f gpu=2,borrowingLimit:6", inLab), nodes: eightGPUs}, want: []string{"2 gpu"},
		},
		"a ResourceQuota": {
			setup: setup{objects: anyNode + team("a", "f cpu=32 gpu=8") + object("ResourceQuota", "q, namespace: a", "hard: {requests.x.io/gpu: 2}"), nodes: eightGPUs},
			want:  []string{"32 cpu, 2 of 8 gpu"}, problems: []string{"guarantee/a/f/x.io/gpu"}, says: "f:5: ",
		},
		"a ResourceQuota for pods without a deadline": {
			setup: setup{objects: anyNode + team("a", "f cpu=32 gpu=8") + object("ResourceQuota", "q, namespace: a", "scopes: [NotTerminating], hard: {requests.x.io/gpu: 2}"), nodes: eightGPUs},
			want:  []string{"32 cpu, 2 of 8 gpu"}, problems: []string{"guarantee/a/f/x.io/gpu"},
		},
		"a ResourceQuota that Kubernetes ignores": {
			setup: setup{objects: anyNode + team("a", "f gpu=8") + object("ResourceQuota", "q, namespace: a", "hard: {limits.x.io/gpu: 2, x.io/gpu: 2}"), nodes: eightGPUs}, want: []string{"8 gpu"},
		},
		"ResourceQuotas divide a queue": {setup: setup{objects: divided(4), nodes: eightGPUs}, want: []string{"8 cpu, 4 gpu (ResourceQuota)", "8 cpu, 4 gpu (ResourceQuota)"}},
		"they divide more than the nodes have": {
			setup: setup{objects: divided(4), nodes: "[{allocatable: {cpu: 8, x.io/gpu: 6}}]"},
			want:  []string{"8 cpu, 4 gpu (ResourceQuota)", "8 cpu, 4 gpu (ResourceQuota)"}, problems: []string{"guarantee/a/f/x.io/gpu"}, says: "the LocalQueues that divide",
		},
		"they leave some of it unused": {setup: setup{objects: divided(3), nodes: eightGPUs}, want: []string{"8 cpu, 3 of 8 gpu", "8 cpu, 3 of 8 gpu"}, problems: []string{"guarantee/a/f/x.io/gpu", "guarantee/a/f/x.io/gpu"}},
		"GPUs are charged as their memory": {
			setup: setup{objects: anyNode + team("a", "f cpu=192 memory=1Gi vram=1280Gi"), nodes: twoOfGKE, config: asMemory}, want: []string{"192 cpu, 1Gi memory, 1280Gi vram (vram: quota only)"},
		},
		"more such memory than the GPUs have": {
			setup: setup{objects: anyNode + team("a", "f cpu=8 memory=1Gi vram=1360Gi"), nodes: twoOfGKE, config: asMemory},
			want:  []string{"8 cpu, 1Gi memory, 1360Gi vram (vram: quota only)"}, problems: []string{"guarantee/f/x.io/vram"}, says: "count as only 1280Gi",
		},
		"too few credits for the GPUs": {
			setup: setup{objects: anyNode + team("a", "f gpu=8 .credits=50"), nodes: eightGPUs, config: "resources: {transformations: [{input: x.io/gpu, outputs: {credits: 10}}]}"},
			want:  []string{"50 credits, 5 of 8 gpu (credits: quota only)"}, problems: []string{"guarantee/a/f/x.io/gpu"},
		},
		"a node that is being removed": {
			setup: setup{objects: rented, nodes: "[{labels: {pool: rented}, taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}], allocatable: {cpu: 8, x.io/gpu: 8}}]"},
			want:  []string{"8 cpu, 8Gi memory, 16 gpu"},
		},
		"a LimitRange": {
			setup: setup{objects: anyNode + team("a", "f cpu=32 memory=128Gi gpu=2") + object("LimitRange", "l, namespace: a", "limits: [{type: Container, min: {cpu: 1}, max: {cpu: 5}}]"), nodes: eightGPUs},
			want:  []string{"32 cpu, 128Gi memory, 2 gpu"},
		},
		"CPU of another group goes with the GPUs": {
			setup: setup{objects: anyNode + flavorOf("g", tolerates) + team("a", "f cpu=64 memory=1Gi & g gpu=8"), nodes: "[{allocatable: {cpu: 8}}, {" + gpuTaint + ", allocatable: {cpu: 96, x.io/gpu: 8}}]"},
			want:  []string{"64 cpu, 1Gi memory", "8 gpu"},
		},
		"only a pod with a GPU tolerates its taint": {
			setup: setup{objects: anyNode + team("a", "f cpu=32 memory=1Gi gpu=8") + team("b", "f cpu=120 memory=1Gi"), nodes: gkeNodes},
			want:  []string{"32 cpu, 1Gi memory, 8 gpu", "64 of 120 cpu, 1Gi memory"}, problems: []string{"guarantee/b/f/cpu"},
		},
		"GPUs spread to reach more CPU": {
			setup: setup{objects: anyNode + team("a", "f cpu=128 memory=1Gi gpu=8") + team("b", "f cpu=64 memory=1Gi gpu=8"), nodes: twoOfGKE},
			want:  []string{"128 cpu, 1Gi memory, 8 gpu", "64 cpu, 1Gi memory, 8 gpu"},
		},
		"network cards and huge pages go with the GPUs": {
			setup: setup{objects: anyNode + team("a", "f cpu=8 memory=1Gi efa=8 gpu=16 hugepages-2Mi=2Gi"), nodes: twoOfGKE}, want: []string{"8 cpu, 2Gi hugepages-2Mi, 1Gi memory, 8 efa, 16 gpu"},
		},
		"CPU goes with GPUs that have no limit": {
			setup: setup{objects: anyNode + team("a", "f cpu=192 memory=1Gi gpu=1e6"), nodes: twoOfGKE}, want: []string{"192 cpu, 1Gi memory; no limit on gpu"},
		},
		"devices on different nodes": {
			setup: setup{objects: anyNode + team("a", "f cpu=4 memory=1Gi small=7 large=2"), nodes: "[{allocatable: {x.io/small: 7}}, {allocatable: {x.io/large: 2}}]"},
			want:  []string{"4 cpu, 1Gi memory, 2 large, 7 small"},
		},
		"another team is promised all CPU of the GPUs' node": {
			setup: setup{
				objects: anyNode + flavorOf("g", "nodeLabels: {gpu: h100}") + team("a", "f cpu=2 gpu=8") + team("b", "g cpu=96"),
				nodes:   "[{allocatable: {cpu: 8}}, {labels: {gpu: h100}, allocatable: {cpu: 96, x.io/gpu: 8}}]",
			},
			want: []string{"2 cpu, 8 gpu", "95.9 of 96 cpu"}, problems: []string{"guarantee/b/g/cpu"},
		},
		"a team that borrows its CPU takes nothing from the lender's guarantee": {
			setup: setup{objects: anyNode + team("a", "f cpu=0 memory=0 gpu=4", inLab) + team("b", "f cpu=32 memory=128Gi gpu=4", inLab), nodes: eightGPUs},
			want:  []string{"4 gpu", "32 cpu, 128Gi memory, 4 gpu"},
		},
		"quotas that no node has": {
			setup: setup{objects: anyNode + team("a", "f cpu=4 pods=10 licence=20 .slots=5"), nodes: eightGPUs},
			want:  []string{"4 cpu, 10 pods, 5 slots, 20 licence (pods, slots, licence: quota only)"}, problems: []string{"not-on-nodes/f/x.io/licence"},
		},
		"a pool at zero":                      {setup: setup{objects: rented, nodes: eightGPUs}, want: []string{"8 cpu, 8Gi memory, 16 gpu"}},
		"a pool that can grow":                {setup: setup{objects: rented, nodes: rentedNode}, want: []string{"8 cpu, 8Gi memory, 8 of 16 gpu"}},
		"a pool that a profile describes":     {setup: setup{objects: rented, nodes: eightGPUs, pools: rentedNode}, want: []string{"8 cpu, 8Gi memory, 8 of 16 gpu"}, problems: []string{"guarantee/a/f/x.io/gpu"}},
		"invented nodes suit both its groups": {setup: setup{objects: flavorOf("f", "nodeLabels: {site: a}") + flavorOf("g", "nodeLabels: {gpu: h100}") + team("a", "f cpu=4 & g gpu=24")}, want: []string{"4 cpu", "24 gpu"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.measure(t)
			assert.Equal(t, c.want, r.column(func(row report.QueueRow) string { return row.Guaranteed }))
			assert.Equal(t, c.problems, idsOf(r.Report.Queues.Problems), "%s", r.Report.Queues.Problems)
			assert.Contains(t, fmt.Sprint(r.Report.Queues.Problems), c.says)
		})
	}
}

// On nodes that every pod may use, the guarantees hold exactly if their sums fit.
func TestGuaranteesHoldWheneverTheyFit(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 4).Draw(t, "nodes")
		objects, cpus, gpus := anyNode, 0, 0
		for i := range rapid.IntRange(1, 4).Draw(t, "teams") {
			cpu, gpu := rapid.IntRange(1, 24).Draw(t, "cpu"), rapid.IntRange(0, 10).Draw(t, "gpu")
			objects, cpus, gpus = objects+team(fmt.Sprint("team-", i), fmt.Sprintf("f cpu=%d memory=%dGi gpu=%d", cpu, cpu, gpu)), cpus+cpu, gpus+gpu
		}
		r := setup{objects: objects, nodes: fmt.Sprintf("[{count: %d, allocatable: {cpu: 16, memory: 20Gi, x.io/gpu: 8}}]", count)}.measure(t)
		assert.Equal(t, cpus <= 16*count && gpus <= 8*count, len(r.Report.Queues.Problems) == 0, "%s", r.Report.Queues.Problems)
		for _, p := range r.rounds[0].jobs {
			for _, set := range p.sets {
				if len(r.Report.Queues.Problems) == 0 {
					assert.Positive(t, min(set.requests["cpu"], set.requests["memory"]), "each pod has CPU and memory")
				}
			}
		}
	})
}
