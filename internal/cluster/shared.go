package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/lease"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// shared is a control plane whose nodes and controllers all scenarios share, on the wall's clock.
type shared struct {
	client      *kube.Client
	info        report.Cluster
	controllers map[string]engine.Controller
	// admit returns a hook.Skip for a scenario that cannot run here.
	admit func(engine.Demand) error
	// ready, if set, is asked once a scenario has its turn.
	ready func(context.Context, engine.Demand) error
	// logs are the components', from a moment on.
	logs     func(ctx context.Context, needs []string, since time.Time) map[string][]byte
	presence *lease.Presence
	// closers run last first.
	closers []func(context.Context) error

	mu      sync.Mutex
	present map[string]engine.Demand
}

func (v *shared) announce(ctx context.Context, setting Setting) (err error) {
	lost := func(err error) { v.abort(err, func(engine.Demand) bool { return true }) }
	if v.presence, err = lease.Announce(ctx, v.client, setting.Profile.LeaseNamespace, setting.Run, lost); err == nil {
		v.closers = append(v.closers, v.presence.Withdraw)
	}
	return err
}

func (v *shared) Info() report.Cluster { return v.info }

// Parallelism does not depend on this machine, since scenarios here mostly wait.
func (*shared) Parallelism() int { return 8 }

func (v *shared) Close(ctx context.Context) (err error) {
	for _, closer := range slices.Backward(v.closers) {
		err = errors.Join(err, closer(ctx))
	}
	return err
}

// abort ends the running scenarios that are concerned.
func (v *shared) abort(err error, concerns func(engine.Demand) bool) {
	v.mu.Lock()
	present := slices.Collect(maps.Values(v.present))
	v.mu.Unlock()
	for _, demand := range present {
		if concerns(demand) {
			demand.Observer.OnWatchError(err)
		}
	}
}

func (v *shared) Enter(ctx context.Context, demand engine.Demand) (engine.Stage, error) {
	if err := v.admit(demand); err != nil {
		return nil, err
	}
	done := progress.Waitingf("%s: waiting for its turn", demand.Name)
	release, err := v.presence.Turn(ctx, demand.ID, demand.Exclusive)
	if done(); err != nil {
		return nil, err
	}
	if v.ready != nil {
		if err := v.ready(ctx, demand); err != nil {
			return nil, errors.Join(err, release(context.WithoutCancel(ctx)))
		}
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.present == nil {
		v.present = map[string]engine.Demand{}
	}
	v.present[demand.ID] = demand
	watcher := kube.NewWatcher(life, v.client, demand.Observer)
	return &sharedStage{venue: v, demand: demand, Watcher: watcher, entered: time.Now(), end: end, release: release}, nil
}

type sharedStage struct {
	*kube.Watcher
	venue   *shared
	demand  engine.Demand
	entered time.Time
	end     context.CancelFunc
	release func(context.Context) error
}

func (s *sharedStage) Client() *kube.Client { return s.venue.client }

func (*sharedStage) Virtual() bool { return false }

func (*sharedStage) Now() time.Time { return time.Now() }

func (*sharedStage) Settle(context.Context) error { return nil }

func (*sharedStage) Outlook() string { return "" }

func (s *sharedStage) Controller(name string) engine.Controller { return s.venue.controllers[name] }

func (s *sharedStage) Logs(ctx context.Context) map[string][]byte {
	return s.venue.logs(ctx, s.demand.Needs, s.entered)
}

func (*sharedStage) Wait(ctx context.Context, limit time.Duration, changed <-chan struct{}, done func() bool) (bool, error) {
	over := time.After(limit)
	for !done() {
		select {
		case <-changed:
		case <-over:
			return done(), nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	return true, nil
}

func (s *sharedStage) Rooms(ctx context.Context) ([]capacity.Node, error) {
	return readRooms(ctx, s.venue.client)
}

func readRooms(ctx context.Context, client kubernetes.Interface) ([]capacity.Node, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := client.CoreV1().Pods(corev1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, err
	}
	return capacity.Nodes(pointers(nodes.Items), pointers(pods.Items)), nil
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

func (s *sharedStage) Leave(ctx context.Context) error {
	s.end()
	s.venue.mu.Lock()
	delete(s.venue.present, s.demand.ID)
	s.venue.mu.Unlock()
	return s.release(ctx)
}
