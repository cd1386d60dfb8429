package mcad

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestTheRulesOfAQuotaTree(t *testing.T) {
	tree := fmt.Sprintf(`{apiVersion: %s, kind: QuotaSubtree, metadata: {generation: %%d}, spec: {children: [
		{name: root, quotas: {requests: {cpu: 40m}}},
		{name: soft, quotas: {requests: {cpu: 20m}}},
		{name: hard, quotas: {hardLimit: true, requests: {cpu: 20m}}}]}}`, subtreeKind.GroupVersion())
	work := func(leaf string, millicores int, runs bool) string {
		return fmt.Sprintf(`{apiVersion: %s, kind: AppWrapper, metadata: {name: %s, labels: {%s: %[2]s}}, status: {canrun: %[4]t},
			spec: {resources: {GenericItems: [{custompodresources: [{requests: {cpu: %dm}}]}]}}}`, wrapperKind.GroupVersion(), leaf, treeName, runs, millicores)
	}
	for name, test := range map[string]struct {
		before, now []string
		want        string
		edits       int
	}{
		"a soft leaf borrows all":        {now: []string{work("soft", 40, true)}},
		"it takes more than the root":    {now: []string{work("soft", 41, true)}, want: "over-quota"},
		"a hard leaf borrows":            {now: []string{work("hard", 21, true)}, want: "over-quota"},
		"it ran before the tree":         {before: []string{work("hard", 21, true)}, now: []string{work("hard", 21, true)}},
		"work over a hard leaf waits":    {now: []string{work("hard", 21, false)}},
		"work that just fits waits":      {now: []string{work("hard", 20, false)}, want: "waits-though-it-fits"},
		"an owner waits for a borrower":  {now: []string{work("soft", 40, true), work("hard", 20, false)}, want: "does-not-reclaim"},
		"the quota was lowered under it": {now: []string{work("soft", 40, true), work("hard", 20, false)}, edits: 1},
		"a borrower is evicted":          {before: []string{work("soft", 40, true)}, now: []string{work("soft", 40, false), work("hard", 20, true)}},
		"an owner is evicted":            {before: []string{work("soft", 20, true)}, now: []string{work("soft", 20, false)}, want: "preempted-against-policy"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fmt.Sprintf(tree, 1+test.edits)
			violations, err := check(testkit.Objects(t, append(test.before, tree)...), testkit.Objects(t, append(test.now, tree)...))
			require.NoError(t, err)
			rules := ""
			for _, violation := range violations {
				rules += violation.Rule
			}
			assert.Equal(t, test.want, rules)
		})
	}
}

func TestTheLowestPriorityShouldHaveWaited(t *testing.T) {
	const work = `{apiVersion: %s, kind: AppWrapper, metadata: {name: %s, labels: {%s: leaf}}, status: {canrun: true},
		spec: {priority: %d, resources: {GenericItems: [{custompodresources: [{requests: {cpu: 30m}}]}]}}}`
	violations, err := check(nil, testkit.Objects(t,
		fmt.Sprintf(`{apiVersion: %s, kind: QuotaSubtree, spec: {children: [{name: root, quotas: {requests: {cpu: 40m}}}, {name: leaf}]}}`, subtreeKind.GroupVersion()),
		fmt.Sprintf(work, wrapperKind.GroupVersion(), "high", treeName, 1),
		fmt.Sprintf(work, wrapperKind.GroupVersion(), "low", treeName, 0),
	))
	require.NoError(t, err)
	require.NotEmpty(t, violations)
	assert.Contains(t, violations[0].Proof.Name, "low waits")
}
