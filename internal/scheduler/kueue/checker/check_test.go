package checker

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

func TestACycleOfCohortsIsAProblem(t *testing.T) {
	c := configurationOf(t, object("Cohort", "a", "parentName: b")+object("Cohort", "b", "parentName: a"))
	require.NotEmpty(t, c.Problems)
	assert.Equal(t, "f:1: the Cohort a is its own ancestor, so no queue under it can run work", c.Problems[0].String())
}

func TestDivideLosesNothingAndKeepsTheLimits(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		amounts, largest := capacity.Amounts{}, capacity.Amounts{}
		for _, name := range []corev1.ResourceName{"cpu", "nvidia.com/gpu", "hugepages-2Mi"} {
			amounts[name] = capacity.UnitOf(name) * rapid.Int64Range(1, 5000).Draw(t, "amount")
			largest[name] = capacity.UnitOf(name) * rapid.Int64Range(1, 6000).Draw(t, "largest")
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
		text := clusterQueue("a", "f ."+c.name+"="+c.quota, "cohort: c")
		r := &measurement{configuration: configurationOf(t, text)}
		r.checkQuotas()
		for want, got := range map[*string][]report.Finding{&c.problem: r.Problems, &c.warning: r.Warnings} {
			assert.Equal(t, *want == "", len(got) == 0, "%s %s: %s", c.name, c.quota, got)
			assert.Contains(t, fmt.Sprint(got), *want)
		}
	}
}

func TestFakesRefuseWhatTheyCannotMeasure(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: a}}"
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}}"
	for name, tc := range map[string]struct{ fake, object, err string }{
		"real controllers":    {object: quota},
		"another fake":        {fake: "kuberay", object: quota},
		"only queues":         {fake: "kube-scheduler", object: queueWithSpec("v1beta2", "")},
		"a namespace's quota": {fake: "kube-controller-manager", object: quota, err: "file:1: the ResourceQuota a/budget"},
		"a workload":          {fake: "kube-scheduler", object: job, err: "file:1: the Job j"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := report.Cluster{Components: []report.Component{{Name: tc.fake, Fake: tc.fake != ""}}}
			err := readConfiguration(sideOf(t, "file", tc.object, "").Documents).requireRealKubernetes(cluster)
			if tc.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.err)
			}
		})
	}
}
