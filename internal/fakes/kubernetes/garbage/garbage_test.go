package garbage

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// decisionUnder gives a dependent one owner in each state, with the UIDs 0, 1 and so on.
func decisionUnder(blocking bool, states ...ownerState) (decision, map[types.UID]ownerState) {
	var owners []metav1.OwnerReference
	byUID := map[types.UID]ownerState{}
	for i, state := range states {
		uid := types.UID(fmt.Sprint(i))
		owners, byUID[uid] = append(owners, metav1.OwnerReference{UID: uid, BlockOwnerDeletion: &blocking}), state
	}
	return decide(owners, func(owner metav1.OwnerReference) ownerState { return byUID[owner.UID] }), byUID
}

func TestDecisionUnderOneOwner(t *testing.T) {
	for name, tc := range map[string]struct {
		state    ownerState
		blocking bool
		want     decision
	}{
		"background deletion":               {gone, true, decision{shouldDelete: true}},
		"foreground deletion":               {deletingDependents, true, decision{shouldDelete: true, blocks: []types.UID{"0"}}},
		"foreground deletion, not blocking": {deletingDependents, false, decision{shouldDelete: true}},
		"orphaning":                         {orphaning, false, decision{blocks: []types.UID{"0"}}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := decisionUnder(tc.blocking, tc.state)
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestALivingOwnerKeepsItsDependentAndNeverWaits(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		states := rapid.SliceOfN(rapid.SampledFrom([]ownerState{gone, alive, deletingDependents, orphaning}), 1, 4).Draw(t, "owners")
		got, byUID := decisionUnder(rapid.Bool().Draw(t, "blocking"), states...)
		require.Equal(t, !slices.Contains(states, alive) && !slices.Contains(states, orphaning), got.shouldDelete)
		for uid, state := range byUID {
			require.Equal(t, state == alive, slices.ContainsFunc(got.kept, func(o metav1.OwnerReference) bool { return o.UID == uid }))
			if state == alive || state == gone {
				require.NotContains(t, got.blocks, uid)
			}
		}
	})
}
