package checker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

const (
	// quietTime is how long the cluster must be unchanged before pending work counts as refused. Kueue retries it within a second of a change.
	quietTime = 3 * time.Second
	// stallTimeout is how long the cluster may stay unchanged before a wait for an expected event gives up.
	stallTimeout = 30 * time.Second
	// waitTimeout is the longest that any wait may take, even if the cluster keeps changing.
	waitTimeout = 10 * time.Minute
)

// probeCluster is what the measurements need of a cluster. prober implements it, and so does a fake in the tests.
type probeCluster interface {
	// submitWorkloads submits probes as Workloads, and waits until Kueue has admitted each one or given a reason.
	submitWorkloads(ctx context.Context, probes ...*probe) error
	// submitPreemptor is like submitWorkloads, for a probe that may preempt some of the admitted probes. It removes the victims, and returns them.
	submitPreemptor(ctx context.Context, preemptor *probe, admitted []*probe) (victims []*probe, _ error)
	// submitJobs submits probes as Jobs, and waits until each has all its pods on nodes, or a reason why not.
	submitJobs(ctx context.Context, probes []*probe) (map[*probe]outcome, error)
	// remove deletes probes, and waits until their Workloads and pods are gone.
	remove(ctx context.Context, probes ...*probe) error
	// runLocalShareTests records how many Workloads of each participant Kueue admits.
	runLocalShareTests(ctx context.Context, tests []*localShareTest) error
	patchQueue(ctx context.Context, queue string, spec map[string]any) error
	// waitForAll waits until done has been true for each index below count, or until the cluster is unchanged for the quiet period.
	waitForAll(ctx context.Context, quiet time.Duration, count int, done func(int) bool) error
	// activeCondition returns the condition Active of a ClusterQueue or an AdmissionCheck. It is empty until Kueue has set it.
	activeCondition(kind kube.Kind, name string) metav1.Condition
	// queueStatus returns a number in a ClusterQueue's status.
	queueStatus(queue string, path ...string) int64
}

// prober submits probes in a session, and reads their results.
type prober struct {
	session *engine.Session
	// lastID is the number in the most recently generated object name.
	lastID int
	// inStrictFIFO has the probes that were submitted to each ClusterQueue with StrictFIFO.
	inStrictFIFO map[*member][]*probe
	// evicted has as its keys the UIDs of the Workloads that were ever evicted. Kueue may have admitted them again since.
	evicted sync.Map
}

func newProber(ctx context.Context, session *engine.Session) (*prober, error) {
	p := &prober{session: session, inStrictFIFO: map[*member][]*probe{}}
	session.Objects().Subscribe(nil, func(change kube.Change) {
		if change.Object.GetKind() == kueue.Workload.Kind && kube.IsTrue(change.Object, "Evicted") {
			p.evicted.Store(change.Object.GetUID(), true)
		}
	})
	return p, session.Watch(ctx, kube.Scope{Kind: kueue.Workload}, kube.Scope{Kind: kube.Pod}, kube.Scope{Kind: kueue.ClusterQueue}, kube.Scope{Kind: kueue.AdmissionCheck})
}

func (p *prober) activeCondition(kind kube.Kind, name string) metav1.Condition {
	return kube.ConditionOf(p.session.Objects().Get(kind, "", name), "Active")
}

func (p *prober) queueStatus(queue string, path ...string) int64 {
	object := cmp.Or(p.session.Objects().Get(kueue.ClusterQueue, "", queue), &kube.Object{})
	return kube.Field[int64](object, append([]string{"status"}, path...)...)
}

func (p *prober) patchQueue(ctx context.Context, queue string, spec map[string]any) error {
	return p.session.Patch(ctx, kube.NewObject(kueue.ClusterQueue, "", queue), map[string]any{"spec": spec})
}

func (p *prober) nextName() string {
	p.lastID++
	return fmt.Sprint("seatrial-", p.lastID)
}

func withWaitTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return clock.WithTimeoutCause(ctx, waitTimeout, fmt.Errorf("the cluster was still changing after %s", waitTimeout))
}

func (p *prober) waitForAll(ctx context.Context, quiet time.Duration, count int, done func(int) bool) error {
	ctx, cancel := withWaitTimeout(ctx)
	defer cancel()
	_, err := p.session.WaitUnlessAtRest(ctx, quiet, allOf(count, done))
	return err
}

// requireAll is like waitForAll, but returns an error if the cluster stalls first.
func (p *prober) requireAll(ctx context.Context, what string, count int, done func(int) bool) error {
	ctx, cancel := withWaitTimeout(ctx)
	defer cancel()
	if isDone, err := p.session.WaitUnlessAtRest(ctx, stallTimeout, allOf(count, done)); !isDone {
		return cmp.Or(err, fmt.Errorf("nothing happened for %s while waiting until %s", stallTimeout, what))
	}
	return nil
}

// allOf returns a function that reports whether done has been true for each index below count. Each call resumes at the first index that was false, to avoid
// scanning all indexes after every change in the cluster.
func allOf(count int, done func(int) bool) func() bool {
	next := 0
	return func() bool {
		for next < count && done(next) {
			next++
		}
		return next == count
	}
}

func (p *prober) remove(ctx context.Context, probes ...*probe) error {
	var objects []*kube.Object
	for _, each := range probes {
		objects, each.objects = append(objects, each.objects...), nil
	}
	ctx, cancel := withWaitTimeout(ctx)
	defer cancel()
	if gone, err := p.session.Remove(ctx, stallTimeout, objects...); !gone {
		return cmp.Or(err, fmt.Errorf("nothing happened for %s while waiting until the probes are gone", stallTimeout))
	}
	return nil
}
