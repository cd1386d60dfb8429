package mcad

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func subtree(treeName, parent, name, cpu string) *quotaSubtree {
	return &quotaSubtree{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{treeLabel: treeName}},
		Spec:       subtreeSpec{Parent: parent, Children: []child{{Name: name, Quotas: quotas{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}}}},
	}
}

func TestSubtreesJoinInAnyOrder(t *testing.T) {
	f := forest{}
	f.add(subtree("", "", "root", "1"))
	assert.Empty(t, f, "a subtree that names no tree is ignored")

	f.add(subtree("x", "root", "gold", "5m"))
	assert.False(t, f["x"].complete())
	assert.Nil(t, f["x"].pathOf("gold"))

	f.add(subtree("x", "", "root", "10m"))
	assert.True(t, f["x"].complete())
	assert.Equal(t, []string{"gold", "root"}, f["x"].pathOf("gold"))
	assert.Equal(t, 1, f["x"].roots())
}

func TestATreeChangeKeepsTheAllocationsThatItAllows(t *testing.T) {
	f := forest{}
	f.add(subtree("x", "", "root", "10m"))
	f.add(subtree("x", "root", "gold", "10m"))
	f["x"].charge(request{id: "a", demand: cpus(8)}, "gold")

	f.add(subtree("x", "root", "gold", "5m"))
	assert.Equal(t, nodeByID{"a": "gold"}, allocationsOf(f["x"]), "shrinking a leaf does not move its allocations")

	f.add(subtree("x", "gold", "below", "5m"))
	assert.Empty(t, allocationsOf(f["x"]), "gold is no longer a leaf")
}

func TestChargeNeverRefusesWorkThatHasALeaf(t *testing.T) {
	quotaTree := &tree{nodes: map[string]node{"root": soft("", 10), "soft": soft("root", 2), "hard": hard("root", 2)}}
	for _, w := range []work{{"fits", "soft", 2, 0}, {"borrows", "soft", 20, 0}, {"over", "hard", 6, 0}, {"lost", "gone", 1, 0}} {
		quotaTree.charge(w.request(), w.leaf)
	}
	assert.Equal(t, nodeByID{"fits": "soft", "borrows": "root", "over": "hard"}, allocationsOf(quotaTree))
}

func TestABorrowerMovesDownWhenQuotaIsFreed(t *testing.T) {
	f := forest{"x": {nodes: map[string]node{"root": soft("", 10), "gold": soft("root", 4)}}}
	f["x"].charge(request{id: "first", demand: cpus(3)}, "gold")
	f["x"].charge(request{id: "second", demand: cpus(3)}, "gold")
	require.Equal(t, "root", allocationsOf(f["x"])["second"])
	f.release("first")
	assert.Equal(t, nodeByID{"second": "gold"}, allocationsOf(f["x"]))
}

func TestARestartRebuildsTheUsageOfEveryLimit(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		quotaTree := drawTree(t)
		for number := range 12 {
			if after := quotaTree.admit(drawRequest(t, number), drawLeaf(t, quotaTree), policy{preemption: true}); after != nil {
				quotaTree = after
			}
		}
		rebuilt := &tree{nodes: quotaTree.nodes}
		for _, a := range rapid.Permutation(quotaTree.allocations).Draw(t, "order") {
			rebuilt.charge(a.request, a.leaf)
		}
		for name := range quotaTree.nodes {
			if quotaTree.isCeiling(name) {
				require.Equal(t, quotaTree.usage(name), rebuilt.usage(name), name)
			}
		}
	})
}
