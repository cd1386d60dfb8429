package kueue

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var cpu = FlavorResource{"f", "cpu"}

// withCPU returns a ClusterQueue or a Cohort with a CPU quota in the flavor f.
func withCPU(name, parent, quota string) string {
	return fmt.Sprintf("{kind: Member, metadata: {name: %s}, spec: {%s, resourceGroups: [{flavors: [{name: f, resources: [{name: cpu, %s}]}]}]}}", name, parent, quota)
}

func TestAvailable(t *testing.T) {
	pair := func(a, b string) []string {
		return []string{withCPU("a", "cohortName: c", a), withCPU("b", "cohortName: c", b)}
	}
	for name, c := range map[string]struct {
		queues, cohorts []string
		usedByB, want   int64
	}{
		"alone":             {queues: []string{withCPU("a", "stopPolicy: None", "nominalQuota: 4")}, want: 4000},
		"all of a cohort":   {queues: pair("nominalQuota: 4", "nominalQuota: 6"), want: 10000},
		"a borrowing limit": {queues: pair("nominalQuota: 4, borrowingLimit: 1", "nominalQuota: 6"), want: 5000},
		"a lending limit":   {queues: pair("nominalQuota: 4", "nominalQuota: 6, lendingLimit: 2"), want: 6000},
		"a borrower":        {queues: pair("nominalQuota: 4", "nominalQuota: 6"), usedByB: 9000, want: 1000},
		"what it keeps":     {queues: pair("nominalQuota: 4, lendingLimit: 1", "nominalQuota: 6"), usedByB: 7000, want: 3000},
		"huge quotas":       {queues: pair("nominalQuota: 8Ei", "nominalQuota: 8Ei"), want: 2 * MaxAmount},
		"a limit in a tree": {
			queues:  []string{withCPU("a", "cohortName: c", "nominalQuota: 1"), withCPU("b", "cohort: top", "nominalQuota: 50")},
			cohorts: []string{withCPU("c", "parentName: top", "nominalQuota: 2, borrowingLimit: 3")}, want: 6000,
		},
		"a cycle is cut": {
			queues:  pair("nominalQuota: 1", "nominalQuota: 2"),
			cohorts: []string{withCPU("c", "parent: d", "nominalQuota: 4"), withCPU("d", "parentName: c", "nominalQuota: 8")}, want: 7000,
		},
	} {
		t.Run(name, func(t *testing.T) {
			queues, used := ReadTrees(testkit.Objects(t, c.queues...), testkit.Objects(t, c.cohorts...)), Usage{}
			if c.usedByB > 0 {
				used.Add(queues["b"].Quota(cpu), c.usedByB)
			}
			assert.Equal(t, c.want, used.Available(queues["a"].Quota(cpu)))
		})
	}
}

func TestPendingReason(t *testing.T) {
	for condition, want := range map[string]string{
		`status: "True", message: reserved`:                      "",
		`status: "False", reason: PendingEvaluation`:             "",
		`status: "False", message: Workload no longer fits`:      "",
		`status: "False", reason: Pending, message: lacks quota`: "lacks quota",
		`status: "False", reason: Inadmissible`:                  "Inadmissible",
	} {
		assert.Equal(t, want, PendingReason(testkit.Objects(t, "{kind: Workload, status: {conditions: [{type: QuotaReserved, "+condition+"}]}}")[0]), condition)
	}
	assert.Empty(t, PendingReason(nil))
}
