package kube

import (
	"context"
	"sync/atomic"
)

// gate holds back the requests of a client, and of all that are derived from it.
type gate struct {
	wait atomic.Pointer[func(context.Context) error]
}

type ungatedKey struct{}

// SetGate has each request but those for discovery call wait before it is sent. An error from wait ends the request.
func (c *Client) SetGate(wait func(context.Context) error) {
	if c.gate != nil {
		c.gate.wait.Store(&wait)
	}
}

// Ungated returns a context whose requests do not wait at the gate. It is for those that open it.
func Ungated(ctx context.Context) context.Context { return context.WithValue(ctx, ungatedKey{}, true) }

func (g *gate) pass(ctx context.Context) error {
	if g == nil || ctx.Value(ungatedKey{}) != nil {
		return nil
	}
	if wait := g.wait.Load(); wait != nil {
		return (*wait)(ctx)
	}
	return nil
}
