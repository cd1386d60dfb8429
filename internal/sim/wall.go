package sim

import (
	"context"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Kinds that real controllers commonly own, so that the garbage collector must see them.
var commonKinds = []kube.Kind{
	kube.Namespace, kube.Secret, kube.KindOf("v1", "ConfigMap"), kube.KindOf("v1", "Service"), kube.KindOf("v1", "ServiceAccount"),
	kube.KindOf("rbac.authorization.k8s.io/v1", "Role"), kube.KindOf("rbac.authorization.k8s.io/v1", "RoleBinding"),
	kube.KindOf("networking.k8s.io/v1", "Ingress"),
}

// Follow has a world on the wall's clock watch the control plane, where real controllers write too,
// and run its fakes in the background until life ends.
func (w *World) Follow(life context.Context) error {
	kinds := slices.Clone(commonKinds)
	for _, kind := range w.config.Kinds {
		kinds = append(kinds, kind.Kind)
	}
	for _, i := range w.instances {
		kinds = append(kinds, i.Watches...)
	}
	watcher := kube.NewWatcher(life, w.client, watchQueue{w})
	for _, kind := range kinds {
		served, err := w.client.Serves(kind)
		if served {
			err = watcher.Sync(life, kube.Scope{Kind: kind})
		}
		if err != nil {
			return err
		}
	}
	go w.run(life)
	return nil
}

func (w *World) run(life context.Context) {
	for w.Settle(life) == nil {
		var timer <-chan time.Time
		if wait, ok := w.NextChange(); ok {
			timer = time.After(wait)
		}
		select {
		case <-w.wake:
		case <-timer:
		case <-life.Done():
		}
	}
}

// watchQueue keeps watched changes until the next pass, so that a pass sees only its own.
type watchQueue struct{ *World }

func (q watchQueue) OnChange(change kube.Change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.watched = append(q.watched, change)
	kube.Notify(q.wake)
}

func (watchQueue) OnRelist() {}

func (q watchQueue) OnWatchError(err error) { q.Fail(err) }

func (w *World) takeWatched() {
	w.mu.Lock()
	changes := w.watched
	w.watched = nil
	w.mu.Unlock()
	for _, change := range changes {
		w.record(change)
	}
}
