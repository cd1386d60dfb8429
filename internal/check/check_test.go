package check

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func configurationOf(t *testing.T, text string) *configuration {
	t.Helper()
	documents, err := yamlfile.Read("f", strings.NewReader(text))
	require.NoError(t, err)
	return readConfiguration(documents)
}

// holderWith has some CPU of the flavor f.
func holderWith(kind, name, parent, quota string) string {
	return fmt.Sprintf(`---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {name: %s}, spec: {%s, resourceGroups: [{flavors: [{name: f, resources: [{name: cpu, %s}]}]}]}}
`, kind, name, parent, quota)
}

func TestAvailable(t *testing.T) {
	queue := func(name, quota string) string { return holderWith("ClusterQueue", name, "cohortName: c", quota) }
	for name, c := range map[string]struct {
		text          string
		usedByB, want int64
	}{
		"alone":             {text: holderWith("ClusterQueue", "a", "stopPolicy: None", "nominalQuota: 4"), want: 4000},
		"all of a cohort":   {text: queue("a", "nominalQuota: 4") + queue("b", "nominalQuota: 6"), want: 10000},
		"a borrowing limit": {text: queue("a", "nominalQuota: 4, borrowingLimit: 1") + queue("b", "nominalQuota: 6"), want: 5000},
		"a lending limit":   {text: queue("a", "nominalQuota: 4") + queue("b", "nominalQuota: 6, lendingLimit: 2"), want: 6000},
		"a borrower":        {text: queue("a", "nominalQuota: 4") + queue("b", "nominalQuota: 6"), usedByB: 9000, want: 1000},
		"what it keeps":     {text: queue("a", "nominalQuota: 4, lendingLimit: 1") + queue("b", "nominalQuota: 6"), usedByB: 7000, want: 3000},
		"a quota for ever":  {text: queue("a", "nominalQuota: 8Ei") + queue("b", "nominalQuota: 8Ei"), want: 2 * maxAmount},
		"a limit in a tree": {
			text: queue("a", "nominalQuota: 1") + holderWith("Cohort", "c", "parentName: top", "nominalQuota: 2, borrowingLimit: 3") +
				holderWith("ClusterQueue", "b", "cohort: top", "nominalQuota: 50"),
			want: 6000,
		},
	} {
		t.Run(name, func(t *testing.T) {
			queues := configurationOf(t, c.text).clusterQueues
			used := ledger{}
			if c.usedByB > 0 {
				used.add(queues["b"].account(pool{"f", "cpu"}), c.usedByB)
			}
			assert.Equal(t, c.want, used.available(queues["a"].account(pool{"f", "cpu"})))
		})
	}
}

func TestACycleOfCohortsIsAProblem(t *testing.T) {
	c := configurationOf(t, holderWith("Cohort", "a", "parentName: b", "nominalQuota: 1")+holderWith("Cohort", "b", "parentName: a", "nominalQuota: 1"))
	c.checkCycles()
	require.NotEmpty(t, c.problems)
	assert.Equal(t, "f:2: the Cohort a is its own ancestor, so no queue under it can run work", c.problems[0].String())
}

func TestDivideLosesNothingAndKeepsTheLimits(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		amounts, largest := capacity.Amounts{}, capacity.Amounts{}
		for _, name := range []corev1.ResourceName{"cpu", "nvidia.com/gpu", "hugepages-2Mi"} {
			amounts[name] = unitOf(name) * rapid.Int64Range(1, 5000).Draw(t, "amount")
			largest[name] = unitOf(name) * rapid.Int64Range(1, 6000).Draw(t, "largest")
		}
		p := probe{sets: divide(amounts, largest)}
		assert.Equal(t, amounts, p.total())
		assert.LessOrEqual(t, len(p.sets), len(amounts)+1)
		for _, set := range p.sets {
			assert.Empty(t, largest.Lacks(set.requests))
		}
	})
}

// By Hall's theorem, all demands can be met unless some of them want more than all their nodes have.
func TestAssignMeetsAllDemandsWheneverThatIsPossible(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		names := []string{"a", "b", "c", "d"}
		free := map[string]int64{}
		for _, name := range names {
			free[name] = rapid.Int64Range(0, 8).Draw(t, name)
		}
		demands := make([]demand, rapid.IntRange(1, 4).Draw(t, "count"))
		for i := range demands {
			demands[i] = demand{
				amount: rapid.Int64Range(0, 10).Draw(t, "amount"), nodes: rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).Draw(t, "nodes"),
				perNode: rapid.Int64Range(0, 3).Draw(t, "perNode"),
			}
		}
		possible := true
		for subset := range 1 << len(demands) {
			var balance int64
			nodes := sets.New[string]()
			for i, d := range demands {
				if subset>>i&1 == 1 {
					balance -= d.amount
					nodes.Insert(d.nodes...)
				}
			}
			for node := range nodes {
				balance += free[node]
			}
			possible = possible && balance >= 0
		}
		allMet, left := true, maps.Clone(free)
		for i, got := range assign(demands, free) {
			var total int64
			for node, amount := range got {
				total, left[node] = total+amount, left[node]-amount
				assert.Contains(t, demands[i].nodes, node)
				assert.GreaterOrEqual(t, min(amount, left[node]), int64(0))
			}
			allMet = allMet && total == demands[i].amount
		}
		assert.Equal(t, possible, allMet)
	})
}

func TestQuotaThatNoJobCanUse(t *testing.T) {
	for _, c := range []struct{ name, quota, problem, warning string }{
		{name: "memory", quota: "64Gi"},
		{name: "memory", quota: "0"},
		{name: "pods", quota: "5"},
		{name: "memory", quota: "64", problem: "is 64 bytes"},
		{name: "memory", quota: "512m", problem: "is 1 bytes"},
		{name: "gpu", quota: "4", problem: `did you mean "nvidia.com/gpu"?`},
		{name: "CPU", quota: "4", problem: `did you mean "cpu"?`},
		{name: "cpu_credits", quota: "4", warning: "measured only with Workloads"},
	} {
		text := strings.Replace(holderWith("ClusterQueue", "a", "cohort: c", "nominalQuota: "+c.quota), "name: cpu", "name: "+c.name, 1)
		r := &Result{configuration: configurationOf(t, text)}
		r.checkQuotas()
		for want, got := range map[*string][]report.Finding{&c.problem: r.problems, &c.warning: r.warnings} {
			assert.Equal(t, *want == "", len(got) == 0, "%s %s: %s", c.name, c.quota, got)
			assert.Contains(t, fmt.Sprint(got), *want)
		}
	}
}
