package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// cleanup removes what a scenario made, restores what it changed, and leaves the sandbox.
type cleanup struct {
	sandbox Sandbox
	cache   *cache
	watches *watches
	writer  *writer
	waiter  *waiter
	needs   []*component.Component
	timeout time.Duration
	info    report.Cluster
	// warn adds a warning to the scenario's result.
	warn func(format string, args ...any)
	// judge is nil unless others use the cluster too.
	judge *origin.Judge
	// stageTimer ends the current stage.
	stageTimer *time.Timer
	// onLeave may be nil.
	onLeave func()
	// before and after are the work of hooks around the removal of the objects.
	before, after []func(context.Context) error
	// emptied are the namespaces that are being deleted, and not yet awaited. mustAwaitNamespaces is set if something stayed in them.
	emptied             []*kube.Object
	mustAwaitNamespaces bool
}

func (c *cleanup) addBefore(work func(context.Context) error) { c.before = append(c.before, work) }

func (c *cleanup) addAfter(work func(context.Context) error) { c.after = append(c.after, work) }

// run goes on after an error, because each part that succeeds leaves less behind. It reports whether the objects were kept.
func (c *cleanup) run(ctx context.Context, keep bool) (kept bool, _ error) {
	// Controllers that can act no more would never release their finalizers. Leave removes the objects then.
	if err := c.withTimeout(ctx, c.sandbox.Settle); err != nil {
		keep = true
	}
	problems := []error{c.withTimeout(ctx, c.sandbox.RestoreNodes)}
	// Most components must run during the removal, because they hold finalizers.
	problems = append(problems, c.restoreComponents(ctx, false)...)
	removes := !keep && !c.canAbandon()
	if removes {
		if c.info.Existing {
			c.judge = origin.NewJudge(c.sandbox.Client(), c.cache.ownership.isProvenOwn)
		}
		problems = append(problems, runLastFirst(ctx, c.before)...)
		problems = append(problems, c.withTimeout(ctx, c.keepNamespacesInUse))
		problems = append(problems, c.withTimeout(ctx, c.finalizeCustomObjects))
		problems = append(problems, c.withTimeout(ctx, c.removeObjects))
	}
	if removes && !c.canLeaveEarly() {
		problems = append(problems, c.finishRemoval(ctx)...)
	}
	// A component that remembers deleted objects is restarted once they are gone.
	problems = append(problems, c.restoreComponents(ctx, true)...)
	problems = append(problems, c.withTimeout(ctx, c.sandbox.Leave))
	if c.onLeave != nil {
		c.onLeave()
	}
	// A simulated cluster is thrown away with its empty namespaces.
	if c.canLeaveEarly() && !c.info.Simulated {
		problems = append(problems, c.finishRemoval(ctx)...)
	}
	return keep, errors.Join(problems...)
}

// canAbandon is false where a hook has work to do, or where teardown could find that the scenario has adopted somebody's object.
func (c *cleanup) canAbandon() bool {
	isForeign := func(namespace string) bool { return !c.cache.ownership.ownsNamespace(namespace) }
	return len(c.before)+len(c.after) == 0 && !slices.ContainsFunc(c.watches.allNamespaces(), isForeign) && c.sandbox.CanAbandon()
}

// finishRemoval does what must wait until the namespaces are gone.
func (c *cleanup) finishRemoval(ctx context.Context) (problems []error) {
	problems = append(problems, c.withTimeout(ctx, c.awaitNamespaces))
	problems = append(problems, c.withTimeout(ctx, c.removeCRDs))
	problems = append(problems, c.withTimeout(ctx, c.reclaimVolumes))
	return append(problems, runLastFirst(ctx, c.after)...)
}

func runLastFirst(ctx context.Context, hooks []func(context.Context) error) (problems []error) {
	for _, work := range slices.Backward(hooks) {
		problems = append(problems, catchPanic(func() error { return work(ctx) }))
	}
	return problems
}

func (c *cleanup) restoreComponents(ctx context.Context, restartAfterUse bool) (problems []error) {
	for _, needed := range c.needs {
		if needed.RestartAfterUse == restartAfterUse {
			done := c.waiter.announce("restoring " + needed.Name)
			problems = append(problems, c.withTimeout(ctx, func(ctx context.Context) error { return c.sandbox.Controller(needed.Name).Restore(ctx) }))
			done()
		}
	}
	return problems
}
