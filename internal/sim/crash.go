package sim

import (
	"context"
	"errors"
	"net/http"

	"github.com/seatrial-k8s/seatrial/internal/search/crash"
)

// errKilled ends the pass of a fake that Config.Crash kills.
var errKilled = errors.New("the fake was killed")

// passKey marks the context of the requests of the fake that Config.Crash taps. Its value ends that fake's pass.
type passKey struct{}

// tapped has Config.Crash hear the writes of its fake. It wraps the recording, so the world knows of a write whose answer is lost.
func (l *Loop) tapped(next http.RoundTripper) http.RoundTripper {
	return crash.Transport{Next: next, Listener: func(request *http.Request) (*crash.Tap, func()) {
		endPass, isTapped := request.Context().Value(passKey{}).(context.CancelCauseFunc)
		if !isTapped {
			return nil, nil
		}
		return l.World.config.Crash, func() { endPass(errKilled) }
	}}
}

// passContext returns the context for a fake's work, and a function that stops the fake if it was killed in it.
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

// startCrashed starts a killed fake again, and reports whether there was one.
func (l *Loop) startCrashed(ctx context.Context) (bool, error) {
	for _, i := range l.World.instances {
		if i.crashed {
			return true, l.Start(ctx, i.Name, i.settings)
		}
	}
	return false, nil
}
