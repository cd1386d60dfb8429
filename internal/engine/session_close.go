package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Close restores the nodes and components that the session changed, removes its objects, and lets the next session run.
func (s *Session) Close(ctx context.Context) error {
	defer s.endLife()
	_, err := s.close(ctx, false)
	return err
}

// close implements Close, and reports whether the objects were kept. It continues after an error, because each stage that succeeds leaves less behind.
func (s *Session) close(ctx context.Context, keep bool) (kept bool, _ error) {
	defer s.abort(nil)
	defer s.member.Leave()
	ctx = s.member.Attach(ctx)
	s.rest.close()
	s.cache.UnsubscribeAll()
	s.polls.Close()
	if s.ownsCluster {
		return true, s.sandbox.Leave(ctx)
	}
	t := &own.Teardown{
		Name: s.name, Tracker: s.tracker, Client: s.Client(), Cluster: s.cluster.Info(), Timeout: s.options.Profile.Timeouts.Teardown.Time(),
		Namespaces: s.watches.Namespaces(), Seen: func() []*kube.Object { return s.cache.List() }, WaitForRemoval: s.sandbox.WaitForRemoval, Warn: s.warn,
		SkipsEmptyNamespaces: true,
	}
	// Skip the removal if the controllers can no longer act, because they would never release their finalizers. Leave then removes the objects.
	keep = t.Stage(ctx, s.Settle) != nil || keep
	// Restore most components before the removal, because they must be running to remove their finalizers.
	errs := []error{t.Stage(ctx, s.sandbox.RestoreNodes), s.components.restore(ctx, t, false)}
	finishLate := false
	if !keep && !s.canAbandon() {
		errs = append(errs, runLastFirst(ctx, s.beforeRemoval), t.Remove(ctx), t.CheckAdoptions())
		if finishLate = t.OnlyEmptyNamespacesLeft() && len(s.afterRemoval) == 0; !finishLate {
			errs = append(errs, t.Finish(ctx), runLastFirst(ctx, s.afterRemoval))
		}
	}
	// Restart the components with restartAfterUse only after the objects are gone, because these components remember deleted objects.
	errs = append(errs, s.components.restore(ctx, t, true))
	// Return the custom objects once all components run again, because a webhook may have to approve the change.
	if lender, isLender := s.sandbox.(Lender); isLender {
		errs = append(errs, t.Stage(ctx, lender.Return))
	}
	errs = append(errs, t.Stage(ctx, s.sandbox.Leave))
	if s.options.OnLeave != nil {
		s.options.OnLeave()
	}
	// Do not wait for the empty namespaces of a simulated cluster, because they are thrown away with it.
	if finishLate && !t.Cluster.Simulated {
		errs = append(errs, t.Finish(ctx))
	}
	return keep, errors.Join(errs...)
}

// canAbandon reports whether teardown can be skipped. It cannot if a hook has work to do, or if the session may have adopted another user's object.
func (s *Session) canAbandon() bool {
	isForeign := func(namespace string) bool { return !s.tracker.OwnsNamespace(namespace) }
	return len(s.beforeRemoval)+len(s.afterRemoval) == 0 && !slices.ContainsFunc(s.watches.Namespaces(), isForeign) && s.sandbox.CanAbandon()
}

func runLastFirst(ctx context.Context, hooks []func(context.Context) error) (errs error) {
	for _, work := range slices.Backward(hooks) {
		errs = errors.Join(errs, hook.CatchPanic(func() error { return work(ctx) }))
	}
	return errs
}

// longestClose returns how long Close takes if each hook and each stage uses up its timeout.
func (s *Session) longestClose() time.Duration {
	// stages is the number of fixed stages. Each needed component adds one more.
	const stages = 10
	total := time.Duration(stages+len(s.needs)) * (s.options.Profile.Timeouts.Teardown.Time() + own.StageGrace)
	for _, h := range s.hooks() {
		total += h.CleanupTime
	}
	return total
}
