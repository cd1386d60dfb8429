package sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// passesInYield counts the passes that one Yield gives a fake which needs three.
func passesInYield(t *testing.T, seed uint64) (passes int) {
	model := &Model{Name: "busy", Start: Stateless(func(w *World) {
		passes++
		w.current.due = passes < 3
	})}
	// The client sends no request.
	client, err := kube.New(&rest.Config{Host: "http://127.0.0.1:0"})
	require.NoError(t, err)
	loop, err := NewLoop(Config{Client: client, Namespace: "n", Models: []*Model{model}, Seed: seed})
	require.NoError(t, err)
	require.NoError(t, loop.Start(t.Context(), model.Name, nil))
	require.NoError(t, loop.Yield(t.Context()))
	return passes
}

func TestSeedsLetFakesDoAllSomeOrNoneOfTheirWork(t *testing.T) {
	assert.Zero(t, passesInYield(t, 0))
	seen := sets.New[int]()
	for seed := range uint64(20) {
		seen.Insert(passesInYield(t, seed+1))
	}
	assert.Equal(t, []int{0, 1, 3}, sets.List(seen))
}
