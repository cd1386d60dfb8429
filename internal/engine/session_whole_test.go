package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestForceRemove(t *testing.T) {
	s, err := OpenWhole(t.Context(), newFakeSandbox(t), "whole")
	require.NoError(t, err)
	require.NoError(t, s.Watch(s.Context(), kube.Scope{Kind: queueKind}))
	var created []*kube.Object
	for _, name := range []string{"given", "leftover"} {
		object := kube.NewObject(queueKind, "", name)
		object.SetFinalizers([]string{"example.com/hold"})
		object, err = s.Create(s.Context(), object)
		require.NoError(t, err)
		created = append(created, object)
	}
	leftovers := func() []*kube.Object { return s.Objects().List(queueKind) }
	require.NoError(t, s.ForceRemove(s.Context(), time.Second, created[:1], leftovers))
	remaining, err := s.Client().List(s.Context(), kube.Scope{Kind: queueKind})
	require.NoError(t, err)
	assert.Empty(t, remaining)

	assert.ErrorContains(t, (&Session{}).ForceRemove(t.Context(), time.Second, created, leftovers), "thrown away")
}
