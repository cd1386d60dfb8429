package run

import (
	"sync/atomic"
	"time"
)

// budget is the time limit of a search. It starts when the first cluster is ready, so builds do not count. A length of 0 means no limit.
type budget struct {
	length time.Duration
	began  atomic.Pointer[time.Time]
}

func (b *budget) begin() { b.began.CompareAndSwap(nil, new(time.Now())) }

func (b *budget) used() time.Duration { return time.Since(*b.began.Load()).Round(time.Second) }

func (b *budget) isSpent() bool { return b.length > 0 && time.Since(*b.began.Load()) >= b.length }

func (b *budget) isHalfSpent() bool { return b.length > 0 && time.Since(*b.began.Load()) >= b.length/2 }
