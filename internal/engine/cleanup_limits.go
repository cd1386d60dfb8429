package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

const (
	// cleanupGrace lets the waits of a teardown time out before their context does, because they have the better message.
	cleanupGrace = 20 * time.Second
	// simulationTimeout only ends a simulation that hangs. Its verdicts follow the virtual clock, and not the machine's speed.
	simulationTimeout = 15 * time.Minute
	// cleanupStages counts the stages of cleanup.run that do not depend on the scenario's components or hooks.
	cleanupStages = 9
)

// withTimeout runs one stage of the teardown. The timeout starts again whenever the stage calls noteProgress.
func (c *cleanup) withTimeout(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := c.stageTimeout()
	c.stageTimer = time.AfterFunc(limit, func() {
		cancel(fmt.Errorf("no progress for %s; see the profile's timeouts.teardown: %w", limit, context.DeadlineExceeded))
	})
	defer c.stageTimer.Stop()
	return catchPanic(func() error { return work(ctx) })
}

func (c *cleanup) stageTimeout() time.Duration {
	if c.info.VirtualClock {
		return max(c.timeout, simulationTimeout)
	}
	return c.timeout + cleanupGrace
}

func (c *cleanup) noteProgress() { c.stageTimer.Reset(c.stageTimeout()) }

// waitFor waits for deleted objects. The sandbox bounds that wait itself, so the stage's timeout is paused.
func (c *cleanup) waitFor(ctx context.Context, limit time.Duration, deleted []*kube.Object) error {
	c.stageTimer.Stop()
	defer c.noteProgress()
	return c.sandbox.AwaitRemoval(ctx, limit, deleted)
}

// awaitRemoval waits for deleted objects. On a cluster that is thrown away, a removal that is only slow gets a second wait.
// It is not simply left behind, because the next scenario needs the nodes and the names.
func (c *cleanup) awaitRemoval(ctx context.Context, deleted []*kube.Object) error {
	err := c.waitFor(ctx, c.timeout, deleted)
	stuck, isStuck := errors.AsType[*kube.StuckError](err)
	if !isStuck || c.info.Existing {
		return err
	}
	if !c.killPods(ctx) && slices.ContainsFunc(stuck.Finalizers.UnsortedList(), isThirdPartyFinalizer) {
		return err
	}
	return c.waitFor(ctx, max(c.timeout, profile.Default().Timeouts.Teardown.Time()), deleted)
}

// isThirdPartyFinalizer is false for the finalizers of Kubernetes and its subprojects, whose controllers may just be behind.
func isThirdPartyFinalizer(name string) bool {
	domain, _, hasDomain := strings.Cut(name, "/")
	return hasDomain && !strings.HasSuffix(domain, "kubernetes.io") && !strings.HasSuffix(domain, "k8s.io")
}

// killPods ends the grace period of the scenario's deleted pods, and reports whether there were any.
func (c *cleanup) killPods(ctx context.Context) (killed bool) {
	// With no grace at all, a real pod would vanish while its containers still run.
	grace := int64(1)
	if c.info.Simulated {
		grace = 0
	}
	for _, pod := range locked(c.cache, func() []*kube.Object { return c.cache.owned(kube.Pod) }) {
		resource, err := c.sandbox.Client().ResourceOf(pod)
		if left := pod.GetDeletionGracePeriodSeconds(); err != nil || left == nil || *left <= grace {
			continue
		}
		options := metav1.DeleteOptions{GracePeriodSeconds: &grace, Preconditions: metav1.NewUIDPreconditions(string(pod.GetUID()))}
		if resource.Delete(ctx, pod.GetName(), options) == nil {
			killed = true
			c.noteProgress()
		}
	}
	return killed
}

// cleanupTime is how long the scenario's teardown takes if each hook and each stage uses up its limit.
func (c config) cleanupTime() time.Duration {
	total := time.Duration(cleanupStages+len(c.needs)) * (c.options.Profile.Timeouts.Teardown.Time() + cleanupGrace)
	for _, needed := range c.needs {
		for _, h := range c.options.Hooks.Named(needed.Hooks) {
			total += h.CleanupTime
		}
	}
	return total
}
