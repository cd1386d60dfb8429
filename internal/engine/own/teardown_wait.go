package own

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

const (
	// StageGrace is added to the timeout of a stage, so that a wait in it times out first. The wait has the better message.
	StageGrace = 20 * time.Second
	// simulationTimeout is long, because it only has to end a simulation that hangs. Results must depend on the virtual clock, not on the machine's speed.
	simulationTimeout = 15 * time.Minute
)

// Stage runs one stage of the teardown with a timeout, which starts again whenever the teardown makes progress.
func (t *Teardown) Stage(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := t.stageTimeout()
	t.startTimer = func() (stop func()) {
		return clock.AfterFunc(ctx, timeout, func(failure error) {
			cancel(cmp.Or(failure, fmt.Errorf("no progress for %s; see the profile's timeouts.teardown: %w", timeout, context.DeadlineExceeded)))
		})
	}
	t.stopTimer = t.startTimer()
	defer func() { t.stopTimer() }()
	return hook.CatchPanic(func() error { return work(ctx) })
}

func (t *Teardown) stageTimeout() time.Duration {
	if t.Cluster.IsSimulation() {
		return max(t.Timeout, simulationTimeout)
	}
	return t.Timeout + StageGrace
}

func (t *Teardown) madeProgress() {
	t.stopTimer()
	t.stopTimer = t.startTimer()
}

// announce prints what the teardown is doing with some objects, unless done is called soon.
func (t *Teardown) announce(doing string, objects []*kube.Object) (done func()) {
	return progress.Waitingf("%s: %s %s", t.Name, doing, kube.ListNames(objects))
}

// wait calls releasePods, and then waits until the deleted objects are gone.
func (t *Teardown) wait(ctx context.Context, deleted []*kube.Object) error {
	if len(deleted) == 0 {
		return nil
	}
	defer t.announce("waiting for the removal of", deleted)()
	return errors.Join(t.releasePods(ctx), t.waitTwice(ctx, deleted))
}

// waitOnce waits for deleted objects. It pauses the stage's timeout, because the wait has its own.
func (t *Teardown) waitOnce(ctx context.Context, timeout time.Duration, deleted []*kube.Object) error {
	t.stopTimer()
	defer t.madeProgress()
	return t.WaitForRemoval(ctx, timeout, deleted)
}

// waitTwice waits for deleted objects. On a cluster that the run created, it waits a second time if the removal is slow rather than stuck.
// The objects cannot be left behind even on such a cluster, because the next scenario needs the nodes and the names.
func (t *Teardown) waitTwice(ctx context.Context, deleted []*kube.Object) error {
	err := t.waitOnce(ctx, t.Timeout, deleted)
	stuck, isStuck := errors.AsType[*kube.StuckError](err)
	if !isStuck || t.Cluster.Existing {
		return err
	}
	if !t.killPods(ctx) && slices.ContainsFunc(stuck.Finalizers.UnsortedList(), isThirdPartyFinalizer) {
		return err
	}
	return t.waitOnce(ctx, max(t.Timeout, profile.Default().Timeouts.Teardown.Time()), deleted)
}

// explainTimeout wraps a *kube.StuckError with the name of the setting that limited the wait. It returns any other error unchanged.
func (t *Teardown) explainTimeout(err error) error {
	if _, isStuck := errors.AsType[*kube.StuckError](err); !isStuck {
		return err
	}
	return fmt.Errorf("%w\nthe removal made no progress for %s, which is the profile's timeouts.teardown", err, t.Timeout)
}

// isThirdPartyFinalizer is false for the finalizers of Kubernetes and its subprojects, whose controllers may just be behind.
func isThirdPartyFinalizer(name string) bool {
	domain, _, hasDomain := strings.Cut(name, "/")
	return hasDomain && !strings.HasSuffix(domain, "kubernetes.io") && !strings.HasSuffix(domain, "k8s.io")
}

// killPods ends the grace period of the session's deleted pods, and reports whether there were any.
func (t *Teardown) killPods(ctx context.Context) (killed bool) {
	// Use one second, because with a grace period of zero a real pod would disappear while its containers still run.
	grace := int64(1)
	if t.Cluster.Simulated {
		grace = 0
	}
	for _, pod := range t.ownedPods() {
		resource, err := t.Client.ResourceOf(pod)
		if left := pod.GetDeletionGracePeriodSeconds(); err != nil || left == nil || *left <= grace {
			continue
		}
		options := metav1.DeleteOptions{GracePeriodSeconds: &grace, Preconditions: metav1.NewUIDPreconditions(string(pod.GetUID()))}
		if resource.Delete(ctx, pod.GetName(), options) == nil {
			killed = true
			t.madeProgress()
		}
	}
	return killed
}
