package run

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
)

func TestWorthwhileClusters(t *testing.T) {
	for name, c := range map[string]struct {
		alone, shared, start time.Duration
		want                 int
	}{
		"nothing runs alone":      {shared: 100, start: 10, want: 1},
		"little does":             {alone: 30, start: 10, want: 1},
		"much does":               {alone: 400, start: 10, want: 6},
		"a start takes long":      {alone: 400, start: 100, want: 2},
		"the shared work is more": {alone: 400, shared: 600, start: 10, want: 2},
	} {
		assert.Equal(t, c.want, worthwhileClusters(c.alone, c.shared, c.start), name)
	}
}

func TestOnlySomeClustersStartInParallel(t *testing.T) {
	for name, c := range map[string]struct{ cores, atOnce int }{
		"one core":   {cores: 1, atOnce: 1},
		"two cores":  {cores: 2, atOnce: 1},
		"four cores": {cores: 4, atOnce: 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var begun atomic.Int32
				finish := make(chan struct{})
				open := limitStarts(func(context.Context, []string) (cluster.Cluster, error) {
					begun.Add(1)
					<-finish
					return &cluster.LocalCluster{}, nil
				}, c.cores)
				ctx, cancel := context.WithCancel(t.Context())
				for range 6 {
					go func() { _, _ = open(ctx, nil) }()
				}
				synctest.Wait()
				assert.EqualValues(t, c.atOnce, begun.Load())

				finish <- struct{}{}
				synctest.Wait()
				assert.EqualValues(t, c.atOnce+1, begun.Load(), "the next one starts when one has finished")

				cancel()
				close(finish)
				synctest.Wait()
				assert.EqualValues(t, c.atOnce+1, begun.Load(), "none begins once it is no longer needed")
			})
		})
	}
}
