package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

const (
	// quietTime is how long nothing must change before a refusal counts as final. Kueue tries waiting work again within a second of a change.
	quietTime = 3 * time.Second
	// stallTimeout is how long nothing must change before it is given up without a reason.
	stallTimeout = 30 * time.Second
)

// probeCluster is the cluster as the measurements use it.
type probeCluster interface {
	// submitWorkloads submits probes as Workloads, and returns when Kueue has first judged each.
	submitWorkloads(ctx context.Context, probes ...*probe) error
	// submitPreemptor is ask for a probe that may preempt some of the held ones. It withdraws those, and returns them.
	submitPreemptor(ctx context.Context, preemptor *probe, admitted []*probe) (victims []*probe, _ error)
	// submitJobs submits probes as Jobs, and returns when each has all its pods on nodes, or a reason why not.
	submitJobs(ctx context.Context, probes []*probe) (map[*probe]outcome, error)
	// remove deletes probes, and returns when their quota and their room are free.
	remove(ctx context.Context, probes ...*probe) error
	// runLocalShareTests has LocalQueues compete, and fills in what each one wins.
	runLocalShareTests(ctx context.Context, tests []*localShareTest) error
	patchQueue(ctx context.Context, queue string, spec map[string]any) error
	// waitForAll returns when done has been true for each index below count, or nothing has changed for a time.
	waitForAll(ctx context.Context, quiet time.Duration, count int, done func(int) bool) error
	condition(kind kube.Kind, name, conditionType string) metav1.Condition
	// queueStatus returns a number in a ClusterQueue's status.
	queueStatus(queue string, path ...string) int64
}

// prober submits probes to the local cluster, and follows what becomes of them.
type prober struct {
	client    *kube.Client
	changed   chan struct{}
	submitted int
	// inStrict has the probes that were submitted to each ClusterQueue with StrictFIFO.
	inStrict map[*member][]*probe

	mu sync.Mutex
	// objects has the ClusterQueues and AdmissionChecks, and the Workloads and pods by the name of what was submitted.
	objects map[objectKey]map[types.UID]*kube.Object
	// evicted has the names of the Workloads that were evicted, until they are withdrawn.
	evicted map[string]bool
	failure error
}

type objectKey struct {
	kind kube.Kind
	name string
}

func newProber(ctx context.Context, client *kube.Client) (*prober, error) {
	p := &prober{client: client, changed: make(chan struct{}, 1), objects: map[objectKey]map[types.UID]*kube.Object{}, evicted: map[string]bool{}, inStrict: map[*member][]*probe{}}
	watcher := kube.NewWatcher(ctx, client, p)
	for _, kind := range []kube.Kind{kueue.Workload, kube.Pod, kueue.ClusterQueue, kueue.AdmissionCheck} {
		if err := watcher.Sync(ctx, kube.Scope{Kind: kind}); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *prober) OnChange(change kube.Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer kube.Notify(p.changed)
	object := change.Object
	key := objectKey{object.GroupVersionKind(), object.GetName()}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && object.GetNamespace() != "" {
		key.name = owner.Name
	}
	if kube.IsTrue(object, "Evicted") {
		p.evicted[key.name] = true
	}
	if p.objects[key] == nil {
		p.objects[key] = map[types.UID]*kube.Object{}
	}
	p.objects[key][object.GetUID()] = object
	if change.Deleted {
		delete(p.objects[key], object.GetUID())
	}
	if len(p.objects[key]) == 0 {
		delete(p.objects, key)
		delete(p.evicted, key.name)
	}
}

func (*prober) OnRelist() {}

func (p *prober) OnWatchError(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = err
	kube.Notify(p.changed)
}

func (p *prober) get(kind kube.Kind, name string) []*kube.Object {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.objects[objectKey{kind, name}]))
}

// first returns nil if there is no such object.
func (p *prober) first(kind kube.Kind, name string) *kube.Object {
	return append(p.get(kind, name), nil)[0]
}

// condition is empty if there is no such object, or it lacks the condition.
func (p *prober) condition(kind kube.Kind, name, conditionType string) metav1.Condition {
	if found := p.get(kind, name); len(found) > 0 {
		return kube.ConditionOf(found[0], conditionType)
	}
	return metav1.Condition{}
}

// await returns true as soon as done does, and false once nothing has changed for a time.
func (p *prober) await(ctx context.Context, quiet time.Duration, done func() bool) (bool, error) {
	const limit = 10 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the cluster did not come to rest within %s", limit))
	defer cancel()
	for !done() {
		select {
		case <-p.changed:
		case <-time.After(quiet):
			return done(), nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
		p.mu.Lock()
		err := p.failure
		p.mu.Unlock()
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// mustWait is await for what must happen.
func (p *prober) mustWait(ctx context.Context, what string, done func() bool) error {
	isDone, err := p.await(ctx, stallTimeout, done)
	if err == nil && !isDone {
		return fmt.Errorf("nothing happened for %s while waiting until %s", stallTimeout, what)
	}
	return err
}

// allOf returns a function that reports whether done has been true for each index below count. Each call goes on where the last one stopped.
func allOf(count int, done func(int) bool) func() bool {
	next := 0
	return func() bool {
		for next < count && done(next) {
			next++
		}
		return next == count
	}
}

func (p *prober) waitForAll(ctx context.Context, quiet time.Duration, count int, done func(int) bool) error {
	_, err := p.await(ctx, quiet, allOf(count, done))
	return err
}

func (p *prober) queueStatus(queue string, path ...string) int64 {
	for _, object := range p.get(kueue.ClusterQueue, queue) {
		return kube.Field[int64](object, append([]string{"status"}, path...)...)
	}
	return 0
}

func (p *prober) patchQueue(ctx context.Context, queue string, spec map[string]any) error {
	_, err := p.client.Merge(ctx, kube.NewObject(kueue.ClusterQueue, "", queue), map[string]any{"spec": spec})
	return err
}

func (p *prober) nextName() string {
	p.submitted++
	return fmt.Sprint("seatrial-", p.submitted)
}

// inParallel calls do for each index below count, a few at a time.
func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	const requests = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func (p *prober) remove(ctx context.Context, probes ...*probe) error {
	var objects []*kube.Object
	for _, each := range probes {
		objects, each.objects = append(objects, each.objects...), nil
	}
	if err := inParallel(ctx, len(objects), func(ctx context.Context, i int) error { return p.client.Delete(ctx, objects[i]) }); err != nil {
		return err
	}
	return p.mustWait(ctx, "the probes are gone", allOf(len(objects), func(i int) bool {
		return len(p.get(kueue.Workload, objects[i].GetName()))+len(p.get(kube.Pod, objects[i].GetName())) == 0
	}))
}
