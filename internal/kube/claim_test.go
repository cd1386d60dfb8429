package kube

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// Two lists of claims conflict exactly if both cover the same object, and at least one of those claims is not Shared.
func TestClaimsConflictWhereTheyCoverOneObject(t *testing.T) {
	names := []string{"a", "b"}
	claims := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Claim {
		name, nameOrAny := rapid.SampledFrom(names), rapid.SampledFrom([]string{"a", "b", ""})
		return Claim{
			Group: name.Draw(t, "group"), Kind: name.Draw(t, "kind"), Namespace: nameOrAny.Draw(t, "namespace"),
			Name: nameOrAny.Draw(t, "name"), Shared: rapid.Bool().Draw(t, "shared"),
		}
	}), 0, 4)
	// covered maps each object that the claims cover to whether a claim writes it.
	covered := func(claims []Claim) map[Claim]bool {
		objects := map[Claim]bool{}
		for _, c := range claims {
			for _, namespace := range names {
				for _, name := range names {
					if slices.Contains([]string{namespace, ""}, c.Namespace) && slices.Contains([]string{name, ""}, c.Name) {
						object := Claim{Group: c.Group, Kind: c.Kind, Namespace: namespace, Name: name}
						objects[object] = objects[object] || !c.Shared
					}
				}
			}
		}
		return objects
	}
	testkit.Check(t, func(t *rapid.T) {
		a, b := claims.Draw(t, "a"), claims.Draw(t, "b")
		want := false
		for object, aWrites := range covered(a) {
			bWrites, bCovers := covered(b)[object]
			want = want || bCovers && (aWrites || bWrites)
		}
		assert.Equal(t, want, ClaimsConflict(a, b))
		assert.Equal(t, want, ClaimsConflict(b, a))
	})
}
