package kube

import (
	"context"
	"sync/atomic"
)

// gate can block the requests of a client, and of all clients that are derived from it.
type gate struct {
	wait atomic.Pointer[func(context.Context) error]
}

type ungatedKey struct{}

// SetGate makes the client call wait before it sends any request, except for discovery. If wait returns an error, the request fails with it.
func (c *Client) SetGate(wait func(context.Context) error) {
	if c.gate != nil {
		c.gate.wait.Store(&wait)
	}
}

// Ungated returns a context whose requests bypass the gate. Use it for the requests that the gate itself waits for.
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
