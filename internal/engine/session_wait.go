package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// holdAttempts limits how often a hold starts again after a watch has missed changes.
const holdAttempts = 5

// Wait calls done now and after each change. It returns when done is true or fails, when an invariant breaks, or after the timeout.
// During a long wait it prints the result of describe, which it calls from another goroutine.
func (s *Session) Wait(ctx context.Context, timeout time.Duration, describe func() string, done func() (bool, error)) (bool, error) {
	defer s.announce(describe)()
	return s.wait(ctx, timeout, done)
}

func (s *Session) wait(ctx context.Context, timeout time.Duration, done func() (bool, error)) (bool, error) {
	if s.polls.Has() {
		defer s.wakeEvery(pollInterval)()
	}
	var cause error
	isDone, err := s.sandbox.Wait(s.member.Attach(ctx), timeout, s.cache.Changed(), func() (isDone bool) {
		if cause = s.pollIfDue(ctx); cause != nil {
			return true
		}
		if cause = s.checkInvariants(ctx); cause == nil {
			isDone, cause = done()
		}
		return isDone || cause != nil
	})
	if err := cmp.Or(err, cause); err != nil {
		return false, err
	}
	return isDone, nil
}

// Settle returns once the controllers have done all that they can do before more time passes.
// Only a cluster with a virtual clock knows when it is at rest. On any other, Settle returns at once.
func (s *Session) Settle(ctx context.Context) error { return s.sandbox.Settle(s.member.Attach(ctx)) }

// Skip lets the time until a moment pass in one jump, or less if a watched object changes. It needs a local cluster with a virtual clock.
// The controllers' timers that it passes fire late, so the caller must know that none of them matters.
func (s *Session) Skip(ctx context.Context, moment time.Time) error {
	return clock.Skip(s.member.Attach(ctx), moment, s.cache.Changed())
}

// WaitUnlessAtRest returns true as soon as done does. It returns false once no watched object has changed for the quiet period.
// It prints nothing, and only the context limits it.
func (s *Session) WaitUnlessAtRest(ctx context.Context, quiet time.Duration, done func() bool) (bool, error) {
	for {
		changes := s.cache.Changes()
		if done() {
			return true, nil
		}
		changed, err := s.wait(ctx, quiet, func() (bool, error) { return s.cache.Changes() != changes, nil })
		if err = cmp.Or(err, context.Cause(ctx)); !changed || err != nil {
			return false, err
		}
	}
}

// Sleep lets time pass while the invariants hold.
func (s *Session) Sleep(ctx context.Context, length time.Duration) error {
	_, err := s.Wait(ctx, length, func() string { return "pausing for " + length.String() }, func() (bool, error) { return false, nil })
	return err
}

// hold lets time pass, and returns the first error of check. At the end it syncs the scopes, so that no late change is missed.
// The time starts again if a watch has missed changes, because those could hide a violation.
func (s *Session) hold(ctx context.Context, length time.Duration, title string, scopes func() []kube.Scope, check func() error) error {
	describe := func() string { return fmt.Sprintf("%s: holding for %s", title, length) }
	for range holdAttempts {
		relists := s.cache.Relists()
		interrupted := func() (bool, error) { return s.cache.Relists() != relists, check() }
		if _, err := s.Wait(ctx, length, describe, interrupted); err != nil {
			return err
		}
		if err := s.Watch(ctx, scopes()...); err != nil {
			return err
		}
		if relisted, err := interrupted(); !relisted || err != nil {
			return err
		}
	}
	return errors.New("the watch kept losing its place, so no whole hold could be observed")
}

// wakeEvery wakes the current wait periodically, to catch changes that no watch shows, such as a server that starts to respond.
func (s *Session) wakeEvery(interval time.Duration) (stop func()) {
	ctx, stop := context.WithCancel(context.WithoutCancel(s.ctx))
	go func() {
		for clock.Sleep(ctx, interval) == nil {
			kube.Notify(s.cache.Changed())
		}
	}()
	return stop
}

func (s *Session) timeoutMessage(timeout time.Duration) string {
	if hint := s.sandbox.TimeoutHint(); hint != "" {
		return fmt.Sprintf("not true within %s (%s)", timeout, hint)
	}
	return fmt.Sprintf("not true within %s", timeout)
}

// announce prints what the session is waiting for, unless done is called soon.
func (s *Session) announce(describe func() string) (done func()) {
	return progress.Waiting(func() string {
		return fmt.Sprintf("%s: %.300s", s.name, strings.Join(strings.Fields(s.options.Secrets.Redact(describe())), " "))
	})
}

func (s *Session) announcef(format string, args ...any) (done func()) {
	return s.announce(func() string { return fmt.Sprintf(format, args...) })
}
