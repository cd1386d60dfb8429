package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// Writes and watches report the same changes, but at different times.
func TestTheStoreEndsAtTheLatestStateInAnyOrder(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var changes []kube.Change
		last, deleted := rapid.IntRange(1, 12).Draw(t, "versions"), rapid.Bool().Draw(t, "deleted")
		for version := 1; version <= last; version++ {
			object := kube.NewObject(kube.Pod, "ns", "p")
			object.SetUID("uid")
			object.SetResourceVersion(fmt.Sprint(version))
			change := kube.Change{Object: object, Deleted: deleted && version == last}
			changes = append(changes, change, change)
		}
		s := newStore()
		for _, change := range rapid.Permutation(changes).Draw(t, "order") {
			s.apply(change, time.Time{})
		}
		if deleted {
			require.Empty(t, s.entries())
			return
		}
		require.Len(t, s.entries(), 1)
		require.Equal(t, fmt.Sprint(last), s.named(objectKey{kube.Pod, "ns", "p"}).object.GetResourceVersion())
	})
}
