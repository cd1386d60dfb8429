package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

var (
	workloadKind     = kueueKind("Workload")
	clusterQueueKind = kueueKind("ClusterQueue")
)

const (
	// restTime is how long nothing must change before a refusal counts as final. Kueue tries waiting work again within a second of a change.
	restTime = 3 * time.Second
	// patience is how long nothing must change before it is given up without a reason.
	patience = 30 * time.Second
)

// prober submits probes, and follows what becomes of them.
type prober struct {
	client    *kube.Client
	changed   chan struct{}
	submitted int

	mu sync.Mutex
	// objects has the ClusterQueues, and the Workloads and pods by the name of what was submitted.
	objects map[objectKey]map[types.UID]*kube.Object
	// evicted has the names of the Workloads that were ever evicted.
	evicted sets.Set[string]
	failure error
}

type objectKey struct {
	kind kube.Kind
	name string
}

func newProber(ctx context.Context, client *kube.Client) (*prober, error) {
	p := &prober{client: client, changed: make(chan struct{}, 1), objects: map[objectKey]map[types.UID]*kube.Object{}, evicted: sets.New[string]()}
	watcher := kube.NewWatcher(ctx, client, p)
	for _, kind := range []kube.Kind{workloadKind, kube.Pod, clusterQueueKind} {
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
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		key.name = owner.Name
	}
	if conditionOf(object, "Evicted").Status == metav1.ConditionTrue {
		p.evicted.Insert(key.name)
	}
	if p.objects[key] == nil {
		p.objects[key] = map[types.UID]*kube.Object{}
	}
	p.objects[key][object.GetUID()] = object
	if change.Deleted {
		delete(p.objects[key], object.GetUID())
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

// condition is empty if there is no such object, or it lacks the condition.
func (p *prober) condition(kind kube.Kind, name, conditionType string) metav1.Condition {
	if found := p.get(kind, name); len(found) > 0 {
		return conditionOf(found[0], conditionType)
	}
	return metav1.Condition{}
}

func conditionOf(object *kube.Object, conditionType string) metav1.Condition {
	for _, entry := range kube.Field[[]any](object, "status", "conditions") {
		fields, _ := entry.(map[string]any)
		text := func(key string) string { return kube.Field[string](&kube.Object{Object: fields}, key) }
		if text("type") == conditionType {
			return metav1.Condition{Type: conditionType, Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message")}
		}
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

// insist is await for what must happen.
func (p *prober) insist(ctx context.Context, what string, done func() bool) error {
	isDone, err := p.await(ctx, patience, done)
	if err == nil && !isDone {
		return fmt.Errorf("nothing happened for %s while waiting until %s", patience, what)
	}
	return err
}

func (p *prober) nextName() string {
	p.submitted++
	return fmt.Sprint("seatrial-", p.submitted)
}

// withdraw deletes probes, and returns when their quota and their room are free.
func (p *prober) withdraw(ctx context.Context, probes ...*probe) error {
	var objects []*kube.Object
	for _, each := range probes {
		objects, each.objects = append(objects, each.objects...), nil
	}
	for _, object := range objects {
		if err := p.client.Delete(ctx, object); err != nil {
			return err
		}
	}
	return p.insist(ctx, "the probes are gone", func() bool {
		return !slices.ContainsFunc(objects, func(o *kube.Object) bool {
			return len(p.get(workloadKind, o.GetName()))+len(p.get(kube.Pod, o.GetName())) > 0
		})
	})
}

func (p *prober) isAdmitted(name string) bool {
	return p.condition(workloadKind, name, "Admitted").Status == metav1.ConditionTrue
}

// whyPending is Kueue's reason why a Workload has no quota. It is empty until Kueue has tried it.
func (p *prober) whyPending(name string) string {
	if reserved := p.condition(workloadKind, name, "QuotaReserved"); reserved.Status == metav1.ConditionFalse && reserved.Reason != "PendingEvaluation" {
		return cmp.Or(reserved.Message, reserved.Reason)
	}
	return ""
}

// ask submits a probe as a Workload, and returns when Kueue has first judged it.
func (p *prober) ask(ctx context.Context, asked *probe) (admitted bool, _ error) {
	name := p.nextName()
	workload, err := asked.workload(name)
	if err == nil {
		workload, err = p.client.Create(ctx, workload)
	}
	if err != nil {
		return false, err
	}
	asked.objects = []*kube.Object{workload}
	err = p.insist(ctx, "Kueue judges work of the "+asked.row.String(), func() bool { return p.isAdmitted(name) || p.whyPending(name) != "" })
	return p.isAdmitted(name), err
}
