package displace

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// preemptionScopes select the events that kube-scheduler, Kueue and YuniKorn record about a victim. Each event names the preemptor's UID.
var preemptionScopes = []kube.Scope{
	{Kind: kube.Event, Fields: "reason=Preempted"},
	{Kind: kube.Event, Fields: "reason=Informational"},
}

var uidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Preemption is what an event says about one victim.
type Preemption struct {
	// Victim has only its kind, namespace, name and UID.
	Victim *kube.Object
	// Preemptors are the objects that the event names, such as a Workload and its Job.
	Preemptors []types.UID
}

// Witness watches a cluster's events for preemptions.
type Witness struct {
	watcher      *kube.Watcher
	onPreemption func()

	mu   sync.Mutex
	seen []Preemption
}

// NewWitness returns a witness that watches from its first Sync until the context ends. It calls onPreemption after each preemption.
func NewWitness(ctx context.Context, client *kube.Client, onPreemption func()) *Witness {
	w := &Witness{onPreemption: onPreemption}
	w.watcher = kube.NewWatcher(ctx, client, w)
	return w
}

// Sync returns once the witness knows of each preemption that the cluster has recorded.
func (w *Witness) Sync(ctx context.Context) error {
	for _, scope := range preemptionScopes {
		if err := w.watcher.Sync(ctx, scope); err != nil {
			return fmt.Errorf("cannot watch for preemptions: %w", err)
		}
	}
	return nil
}

// Preemptions returns the preemptions that the witness has seen so far.
func (w *Witness) Preemptions() []Preemption {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.seen)
}

// OnChange records an event if it reports a preemption.
func (w *Witness) OnChange(change kube.Change) {
	event := change.Object
	message := kube.Field[string](event, "message")
	if change.Deleted || !strings.HasPrefix(message, "Preempted") {
		return
	}
	about := func(key string) string { return kube.Field[string](event, "involvedObject", key) }
	preemption := Preemption{Victim: kube.NewObject(kube.KindOf(about("apiVersion"), about("kind")), about("namespace"), about("name"))}
	preemption.Victim.SetUID(types.UID(about("uid")))
	for _, uid := range uidPattern.FindAllString(message+" "+kube.Field[string](event, "related", "uid"), -1) {
		if uid != about("uid") {
			preemption.Preemptors = append(preemption.Preemptors, types.UID(uid))
		}
	}
	w.mu.Lock()
	w.seen = append(w.seen, preemption)
	w.mu.Unlock()
	w.onPreemption()
}

// OnRelist does nothing. Events are kept for longer than a watch is interrupted, so none is lost.
func (*Witness) OnRelist() {}

// OnWatchError does nothing, because the next Sync returns the error.
func (*Witness) OnWatchError(error) {}
