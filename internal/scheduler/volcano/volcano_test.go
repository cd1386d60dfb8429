package volcano

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const gpu = corev1.ResourceName("x.io/gpu")

// rulesOf names the queues a, b, c and so on. The nodes have 16 CPUs and 16 GPUs.
func rulesOf(t *testing.T, actions, tiers string, specs ...string) Rules {
	t.Helper()
	r := Rules{Config: NewConfig(testkit.Fields(t, fmt.Sprintf("{actions: %q, tiers: [%s]}", actions, tiers))), Total: capacity.Amounts{"cpu": 16_000, gpu: 16}}
	for i, text := range specs {
		var spec Spec
		require.NoError(t, yamlfile.Convert(testkit.Fields(t, "{"+text+"}"), &spec))
		r.Queues = append(r.Queues, NewQueue(string(rune('a'+i)), spec))
	}
	Link(r.Queues)
	return r
}

func TestLimitsAndShares(t *testing.T) {
	const guarantee = "guarantee: {resource: {x.io/gpu: 4}}, deserved: {x.io/gpu: 4}"
	for name, test := range map[string]struct {
		plugin         string
		specs          []string
		limits, shares []int64
	}{
		"no plugin":              {"name: drf", []string{"capability: {x.io/gpu: 2}"}, []int64{16}, []int64{0}},
		"weights":                {"name: proportion", []string{"weight: 3", ""}, []int64{16, 16}, []int64{12, 4}},
		"what one cannot take":   {"name: proportion", []string{"weight: 6, capability: {x.io/gpu: 2}", "", ""}, []int64{2, 16, 16}, []int64{2, 7, 7}},
		"a guarantee stays free": {"name: capacity", []string{guarantee, "deserved: {x.io/gpu: 9}, weight: 5"}, []int64{16, 12}, []int64{4, 9}},
		"a flat parent":          {"name: capacity", []string{"capability: {x.io/gpu: 6}", "parent: a"}, []int64{6, 16}, []int64{0, 0}},
		"a tree": {
			"name: capacity, enableHierarchy: true", []string{"capability: {x.io/gpu: 6}", "parent: a", "parent: a, " + guarantee}, []int64{6, 2, 6}, []int64{0, 0, 4},
		},
		"a cycle": {"name: capacity, enableHierarchy: true", []string{"parent: b", "parent: a"}, []int64{16, 16}, []int64{0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rulesOf(t, "allocate", "{plugins: [{"+test.plugin+"}]}", test.specs...)
			shares := r.Shares(r.Queues, gpu)
			assert.Equal(t, test.limits, lists.Map(r.Queues, func(q *Queue) int64 { return r.Limit(q, gpu) }))
			assert.Equal(t, test.shares, lists.Map(r.Queues, func(q *Queue) int64 { return shares[q] }))
		})
	}
}

func TestSharesByWeightUseAllThatTheCapabilitiesAllow(t *testing.T) {
	config := rulesOf(t, "allocate", "{plugins: [{name: proportion}]}").Config
	testkit.Check(t, func(t *rapid.T) {
		r := Rules{Config: config, Total: capacity.Amounts{gpu: rapid.Int64Range(1, 500).Draw(t, "total")}}
		for range rapid.IntRange(1, 6).Draw(t, "queues") {
			r.Queues = append(r.Queues, &Queue{Weight: rapid.Int64Range(1, 9).Draw(t, "weight"), Capability: capacity.Amounts{gpu: rapid.Int64Range(0, 200).Draw(t, "capability")}})
		}
		shares := r.Shares(r.Queues, gpu)
		given, possible := lists.Sum(r.Queues, func(q *Queue) int64 { return shares[q] }), min(r.Total[gpu], lists.Sum(r.Queues, func(q *Queue) int64 { return q.Capability[gpu] }))
		assert.LessOrEqual(t, given, possible)
		assert.Greater(t, given+int64(len(r.Queues)), possible, "each queue loses less than one to rounding")
		for q, share := range shares {
			assert.LessOrEqual(t, share, q.Capability[gpu])
		}
	})
}

func TestObstacles(t *testing.T) {
	const all = "enqueue, allocate, reclaim"
	for name, test := range map[string]struct {
		actions, tiers, borrower string
		want, unchecked          []string
	}{
		"none":                   {all, "{plugins: [{name: gang, enableReclaimable: false}, {name: conformance}, {name: capacity}]}", "", nil, nil},
		"the default":            {"enqueue,allocate", "{plugins: [{name: gang}]}, {plugins: [{name: overcommit}, {name: proportion}]}", "", []string{"reclaim", "overcommit"}, []string{"gang"}},
		"without enqueue":        {"allocate, reclaim", "{plugins: [{name: priority}, {name: overcommit}, {name: capacity, enableHierarchy: true}]}", "", nil, nil},
		"one tier":               {all, "{plugins: [{name: gang}, {name: capacity, enableHierarchy: true}]}", "", []string{"enqueue", "gang"}, nil},
		"nothing starves":        {all, "{plugins: [{name: capacity, enableReclaimable: false}]}", "", []string{"no-gang", "capacity"}, nil},
		"a borrower's own rules": {all, "{plugins: [{name: priority}, {name: capacity}]}", "reclaimable: false, deserved: {cpu: 1}", []string{"reclaimable/a", "deserved/a"}, nil},
		"a guarantee at the limit": {
			all, "{plugins: [{name: priority}, {name: capacity}]}", "guarantee: {resource: {cpu: 2}}, capability: {cpu: 2}", []string{"guarantee/a"}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rulesOf(t, test.actions, test.tiers, test.borrower)
			obstacles := r.Obstacles(gpu, r.Queues)
			assert.Equal(t, test.want, lists.Map(obstacles, func(o Obstacle) string { return o.ID }))
			assert.Equal(t, test.unchecked, lists.Map(r.UncheckedFilters(), func(p *Plugin) string { return p.Name }))

			changed := Rules{Config: r.Config.Copy()}
			for _, obstacle := range lists.Filter(obstacles, func(o Obstacle) bool { return o.Queue == nil }) {
				obstacle.ChangeConfig(changed.Config)
			}
			assert.Empty(t, changed.Obstacles(gpu, nil), "each change removes its obstacle")
			assert.Len(t, r.Obstacles(gpu, r.Queues), len(obstacles), "the original stays as it is")
		})
	}
}
