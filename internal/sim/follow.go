package sim

import (
	"context"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// CommonKinds are the built-in kinds that fakes read, or that real controllers commonly own.
var CommonKinds = []kube.Kind{
	kube.Namespace, kube.Node, kube.Pod, kube.Job, kube.Deployment, kube.Secret, kube.ConfigMap, kube.ServiceAccount,
	kube.KindOf("v1", "Service"), kube.PersistentVolumeClaim, kube.PersistentVolume,
	kube.KindOf("rbac.authorization.k8s.io/v1", "Role"), kube.KindOf("rbac.authorization.k8s.io/v1", "RoleBinding"),
	kube.KindOf("networking.k8s.io/v1", "Ingress"),
}

// Follow runs a world on the cluster's clock in the background, until the context ends.
// Real controllers write to the same control plane, so the world watches the given kinds and those that its fakes list.
func (l *Loop) Follow(ctx context.Context, kinds []kube.Kind) error {
	for _, i := range l.World.instances {
		kinds = slices.Concat(kinds, i.Watches)
	}
	ctx = l.World.config.Clock.Attach(ctx)
	watcher := kube.NewWatcher(ctx, l.World.client, watchQueue{l})
	for _, kind := range kinds {
		served, err := l.World.client.Serves(kind)
		if served {
			err = watcher.Sync(ctx, kube.Scope{Kind: kind})
		}
		if err != nil {
			return err
		}
	}
	go l.run(ctx)
	return nil
}

func (l *Loop) run(ctx context.Context) {
	for l.Settle(ctx) == nil {
		next, nextHeartbeat := l.nextTimers()
		timer, stopTimer := clock.At(ctx, next)
		heartbeat, stopHeartbeat := clock.Around(ctx, nextHeartbeat)
		select {
		case <-l.wake:
		case <-timer:
		case <-heartbeat:
		case <-ctx.Done():
		}
		stopTimer()
		stopHeartbeat()
	}
}

// watchQueue buffers watched changes until the next pass, so that the store changes during a pass only through that pass's writes.
type watchQueue struct{ loop *Loop }

func (q watchQueue) OnChange(change kube.Change) {
	q.loop.World.mu.Lock()
	defer q.loop.World.mu.Unlock()
	q.loop.watched = append(q.loop.watched, change)
	kube.Notify(q.loop.wake)
}

func (watchQueue) OnRelist() {}

func (q watchQueue) OnWatchError(err error) { q.loop.World.Fail(err) }

func (l *Loop) takeWatched() {
	l.World.mu.Lock()
	changes := l.watched
	l.watched = nil
	l.World.mu.Unlock()
	for _, change := range changes {
		l.record(change)
	}
}
