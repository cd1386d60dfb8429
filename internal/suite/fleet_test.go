package suite

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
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
