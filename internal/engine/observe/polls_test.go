package observe

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

func TestAReadIsDeliveredAsOneMoment(t *testing.T) {
	cache := NewCache(t.Context(), Config{Ownership: own.Everything{}})
	polls, once := NewPolls(cache), func(try func() error) error { return try() }
	var moments []int
	cache.Subscribe(nil, func(change kube.Change) {
		if !change.Partial {
			moments = append(moments, len(cache.List()))
		}
	})
	var names []string
	var failure error
	require.NoError(t, polls.Add(kube.Scope{Kind: kube.Pod}, "", func(context.Context) ([]*kube.Object, error) {
		return lists.Map(names, func(name string) *kube.Object {
			object := kube.NewObject(kube.Pod, "", name)
			object.SetUID(types.UID(name))
			return object
		}), failure
	}))
	assert.ErrorContains(t, polls.Add(kube.Scope{Kind: kube.Pod}, "limit=1", nil), "another query")
	for _, names = range [][]string{{"a", "b"}, {"a", "b"}, {"c", "d"}} {
		require.NoError(t, polls.Refresh(t.Context(), once))
	}
	names, failure = nil, errors.New("down")
	assert.ErrorIs(t, polls.Refresh(t.Context(), once), failure)
	assert.Equal(t, []int{2, 2}, moments, "neither an equal read nor a failed one changes anything")

	polls.EndStep()
	assert.Empty(t, cache.List())
}
