package sim

import (
	"context"
	"errors"
	"net/http"

	"github.com/seatrial-k8s/seatrial/internal/search/crash"
)

// errKilled is the cause that cancels a fake's pass when Config.Crash kills the fake.
var errKilled = errors.New("the fake was killed")

// passKey is the context key that marks the requests of the fake that Config.Crash targets. Its value is a function that cancels the fake's pass.
type passKey struct{}

// tapped returns a transport that shows each write of the targeted fake to Config.Crash.
// It wraps the recording transport, so the world also records a write whose response the fake never gets.
func (l *Loop) tapped(next http.RoundTripper) http.RoundTripper {
	return crash.Transport{Next: next, Listener: func(request *http.Request) (*crash.Tap, func()) {
		endPass, isTapped := request.Context().Value(passKey{}).(context.CancelCauseFunc)
		if !isTapped {
			return nil, nil
		}
		return l.World.config.Crash, func() { endPass(errKilled) }
	}}
}

// passContext returns the context for a fake's pass. The returned function marks the fake as crashed if it was killed during the pass.
func (l *Loop) passContext(ctx context.Context, i *instance) (_ context.Context, afterPass func()) {
	if tap := l.World.config.Crash; tap == nil || tap.Component != i.Name {
		return ctx, func() {}
	}
	ctx, endPass := context.WithCancelCause(ctx)
	return context.WithValue(ctx, passKey{}, endPass), func() {
		defer endPass(nil)
		if errors.Is(context.Cause(ctx), errKilled) {
			l.World.mu.Lock()
			defer l.World.mu.Unlock()
			i.crashed = true
		}
	}
}

// startCrashed restarts a fake that Config.Crash has killed, and reports whether there was such a fake.
func (l *Loop) startCrashed(ctx context.Context) (bool, error) {
	for _, i := range l.World.instances {
		if i.crashed {
			return true, l.Start(ctx, i.Name, i.settings)
		}
	}
	return false, nil
}
