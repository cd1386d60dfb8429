package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// T is passed to the steps of a feature. Like a *testing.T, it works with testify's assert and require.
// It is a separate type so that Seatrial can add each failure to the report, with evidence and with secrets redacted.
type T struct {
	ctx     context.Context
	session *engine.Session
	feature *Feature

	mu       sync.Mutex
	failures []string
	// stop is set by a skip, or by an error that is not a failed assertion.
	stop error
	// done is set once the step or the condition has returned.
	done bool
}

// Context ends when the feature must stop, as after Ctrl-C.
func (t *T) Context() context.Context { return t.ctx }

// Namespace returns the feature's own namespace, which exists before Setup and is removed after Teardown.
func (t *T) Namespace() string {
	_, namespace := t.session.Names()
	return namespace
}

// ID is unique to this run of the feature. Put it into the names of cluster-scoped objects.
func (t *T) ID() string {
	id, _ := t.session.Names()
	return id
}

// Config returns a configuration from which to create any client. Whatever such a client creates is removed when the feature ends.
// A write that would change or displace an object which the feature did not create ends the feature instead.
// You may call the configuration's Wrap and set its Impersonate. Do not replace its transport or its credentials.
func (t *T) Config() *rest.Config { return t.session.RESTConfig() }

// Wait runs a condition until none of its assertions fails. The condition runs again after each change to an object of a kind that the feature has read.
// After the timeout, the step ends with the condition's last failure. A timeout of zero means the profile's timeouts.step.
//
// In simulation, time passes only in Wait and Hold. The clock jumps ahead, so a long timeout takes no real time.
func (t *T) Wait(timeout time.Duration, condition func(t *T)) {
	t.stopIf(t.session.Eventually(t.ctx, timeout, t.asCondition(condition)))
}

// Hold runs a condition now, and again after each change until length has passed. The step ends as soon as an assertion in the condition fails.
// A length of zero means the profile's timeouts.hold.
func (t *T) Hold(length time.Duration, condition func(t *T)) {
	t.stopIf(t.session.Consistently(t.ctx, length, t.asCondition(condition)))
}

// Restart restarts one of the components that the feature needs, or one controller as NAME/DEPLOYMENT, and waits until it is ready. The feature must be Disruptive.
func (t *T) Restart(component string) {
	if !t.feature.Disruptive {
		t.stopIf(errors.New("a feature that restarts a component must set Disruptive"))
	}
	t.stopIf(t.session.Restart(t.ctx, component))
}

// Errorf fails the step, and lets it go on. After the step has returned, as in an informer's handler, Errorf ends the whole feature.
func (t *T) Errorf(format string, args ...any) {
	message := ownFrames.ReplaceAllString(strings.TrimRight(fmt.Sprintf(format, args...), "\n"), "")
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.done:
		t.session.Abort(hook.Failf("%s", message))
	case t.ctx.Err() == nil:
		// Once the context has ended, every request fails. The reason why it ended is reported instead.
		t.failures = append(t.failures, message)
	}
}

// ownFrames matches the end of a testify stack trace, starting at the frame in which this file calls the user's code.
var ownFrames = regexp.MustCompile(`\n[ \t]+.*/e2e/t\.go:\d+(\n[ \t]+.*\.(go|s):\d+)*`)

// Fatalf is Errorf followed by FailNow.
func (t *T) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	t.FailNow()
}

// Logf prints a line at once, without secrets.
func (t *T) Logf(format string, args ...any) { t.session.Logf(format, args...) }

// Helper does nothing. It exists because assertion libraries such as Gomega require it.
func (*T) Helper() {}

// FailNow fails the step, and ends it. It must be called from the step's own goroutine.
func (t *T) FailNow() {
	if t.result() == nil {
		t.Errorf("FailNow was called")
	}
	runtime.Goexit()
}

// Skipf ends the feature, and reports it as skipped unless it has already failed.
func (t *T) Skipf(format string, args ...any) { t.stopIf(hook.Skipf(format, args...)) }

func (t *T) asCondition(condition func(*T)) func() error {
	return func() error {
		err := (&T{ctx: t.ctx, session: t.session, feature: t.feature}).run(condition)
		// A condition may fail the step's t by mistake, instead of the t that it was passed. It must not count as met in that case.
		if outer := t.result(); outer != nil && err == nil {
			return errStepFailed
		}
		return err
	}
}

var errStepFailed = errors.New("the step has failed")

// stopIf ends the step if there is an error.
func (t *T) stopIf(err error) {
	if err == nil {
		return
	}
	if failure, isAssertion := errors.AsType[*hook.Failure](err); isAssertion {
		_, file, line, _ := runtime.Caller(2)
		t.Errorf("at %s:%d: %s", filepath.Base(file), line, failure.Message)
	} else {
		t.setStop(err)
	}
	runtime.Goexit()
}

func (t *T) setStop(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stop = cmp.Or(t.stop, err); t.done && err != nil {
		t.session.Abort(err)
	}
}

// result returns what has gone wrong so far. A skip does not hide a failed assertion, and a failed assertion does not hide a panic.
func (t *T) result() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, isSkip := errors.AsType[hook.Skip](t.stop)
	switch failures := strings.Join(t.failures, "\n"); {
	case len(t.failures) == 0:
		return t.stop
	case t.stop == nil, isSkip, errors.Is(t.stop, errStepFailed):
		return hook.Failf("%s", failures)
	default:
		return fmt.Errorf("%s\n%w", failures, t.stop)
	}
}

// run calls a step in a goroutine of its own, which FailNow can end.
func (t *T) run(step func(*T)) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned := false
		defer func() {
			// This happens if the step calls FailNow or SkipNow of a *testing.T.
			if !returned && t.result() == nil {
				t.setStop(errors.New("the step ended its goroutine without returning"))
			}
		}()
		t.setStop(hook.CatchPanic(func() error { step(t); return nil }))
		returned = true
	}()
	// If a step ignores the cancellation of its context, stop waiting for it after a grace period, so that teardown can run.
	ctx, cancel := kube.WithGracePeriod(t.ctx)
	defer cancel()
	select {
	case <-done:
	case <-ctx.Done():
	}
	t.mu.Lock()
	t.done = true
	t.mu.Unlock()
	return cmp.Or(t.result(), context.Cause(t.ctx))
}
