// Package engine has the Session, through which all work on a cluster goes, and the Run, which plays a scenario in a session.
// It knows no component by name, and imports no target.
package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine/observe"
	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Session gives one caller a share of a cluster. It watches objects, waits for conditions, and owns the objects that it creates until Close removes them.
// Its methods may be called in parallel, but only one goroutine may wait at a time.
type Session struct {
	name, id, namespace string
	options             Options
	needs               []*component.Component
	// ownsCluster is set if the cluster is thrown away with the session, so that nothing needs to be guarded or removed.
	ownsCluster bool
	// exclusive is set if no other session runs at the same time.
	exclusive bool
	// opened is when the session was opened, by the cluster's clock.
	opened time.Time

	ctx     context.Context
	abort   context.CancelCauseFunc
	endLife context.CancelFunc

	cluster Cluster
	sandbox Sandbox
	// member keeps the cluster's clock from jumping while the session does not wait.
	member     *clock.Member
	cache      *observe.Cache
	watches    *observe.Watches
	tracker    *own.Tracker
	neighbors  *own.Neighbors
	components *components
	rest       restClients
	// polls reads the objects that cannot be watched, and polled is when it last did. metricsToken is empty until a controller has asked for a token.
	polls        *observe.Polls
	polled       time.Time
	metricsToken string

	// checkInvariants is called whenever a wait wakes up. An error ends the wait.
	checkInvariants func(context.Context) error
	warn            func(format string, args ...any)
	// beforeRemoval and afterRemoval are the functions that hooks have registered to run before and after teardown removes the objects.
	beforeRemoval, afterRemoval []func(context.Context) error
}

// Open waits until the cluster can meet the requirements, and returns a session. The caller must close it.
func Open(ctx context.Context, cluster Cluster, requirements Requirements, options Options) (*Session, error) {
	return open(ctx, cluster, requirements, options, false)
}

// OpenWhole returns a session that has a whole cluster to itself. The cluster must be thrown away afterwards,
// because the session removes nothing. It also keeps no history, and so suits work with very many objects.
// If one of the needed components exits, the session's context ends.
func OpenWhole(ctx context.Context, cluster Cluster, name string, needs ...string) (*Session, error) {
	return open(ctx, cluster, Requirements{Name: name, ID: name, Needs: needs, Exclusive: true}, Options{Profile: profile.Default()}, true)
}

func open(ctx context.Context, cluster Cluster, requirements Requirements, options Options, ownsCluster bool) (_ *Session, err error) {
	options.Secrets = cmp.Or(options.Secrets, &redact.Secrets{})
	s := &Session{
		name: requirements.Name, id: requirements.ID, namespace: requirements.Namespace, options: options,
		needs: options.Components.Named(requirements.Needs...), ownsCluster: ownsCluster, exclusive: requirements.Exclusive, cluster: cluster,
		tracker:         own.NewTracker(requirements.ID, requirements.Namespace),
		checkInvariants: func(context.Context) error { return nil }, warn: progress.Say,
	}
	ctx = cluster.Clock().Attach(ctx)
	// The watches outlive the session's context, because teardown needs them.
	life, endLife := context.WithCancel(context.WithoutCancel(ctx))
	s.endLife = endLife
	s.ctx, s.abort = context.WithCancelCause(ctx)
	config := observe.Config{Ownership: s.tracker, Secrets: options.Secrets, Abort: s.abort}
	if ownsCluster {
		config.Ownership, config.NoHistory = own.Everything{}, true
	}
	s.cache = observe.NewCache(life, config)
	requirements.Observer, s.polls = s.cache, observe.NewPolls(s.cache)
	if s.sandbox, err = cluster.Enter(s.ctx, requirements); err != nil {
		defer endLife()
		defer s.abort(nil)
		return nil, cmp.Or(context.Cause(s.ctx), err)
	}
	s.member = cluster.Clock().Join()
	s.ctx, s.opened = s.member.Attach(s.ctx), s.Now()
	s.tracker.SetClient(s.Client())
	s.watches = observe.NewWatches(s.sandbox, s.Client(), s.namespace)
	s.components = &components{session: s, states: map[string]*componentState{}, onChange: func(string, string) {}}
	if cluster.Info().Existing {
		guard, isShared := s.sandbox.(Guard)
		s.neighbors = own.NewNeighbors(life, own.NeighborsConfig{
			Client: s.Client(), Tracker: s.tracker, RunID: options.RunID, Components: options.Components,
			MayDisplace: isShared && guard.AllowsDisruption(life), WasOwned: s.cache.WasOwned, Abort: s.abort,
		})
	}
	return s, nil
}

// Context ends when the context given to Open does, or when the session fails, as when a watch is refused or a controller exits.
// Its cause says why. Pass it, or a context derived from it, to the session's methods.
func (s *Session) Context() context.Context { return s.ctx }

// Abort ends the session's context with a cause.
func (s *Session) Abort(cause error) { s.abort(cause) }

// Names returns the session's ID, which is unique among all runs, and its namespace.
func (s *Session) Names() (id, namespace string) { return s.id, s.namespace }

// Client returns a client for reads. A write through it is neither guarded nor cleaned up.
func (s *Session) Client() *kube.Client { return s.sandbox.Client() }

// Now returns the cluster's time, which may be virtual.
func (s *Session) Now() time.Time { return s.sandbox.Now() }

// Watch adds the objects of some scopes to Objects, and returns when they are up to date. A scope without a namespace covers all namespaces.
func (s *Session) Watch(ctx context.Context, scopes ...kube.Scope) error {
	watched := lists.Filter(scopes, func(scope kube.Scope) bool { return !s.polls.Has(scope.Kind) })
	if err := s.watches.Sync(ctx, watched...); err != nil || len(watched) == len(scopes) {
		return err
	}
	return s.refreshPolls(ctx)
}

// WatchKind watches a kind in each namespace that the session uses, now or later.
func (s *Session) WatchKind(ctx context.Context, kind kube.Kind) error {
	return s.watches.AddKind(ctx, kind)
}

// Objects returns the cache, which holds the latest state of the watched objects. Callers can subscribe to its changes.
func (s *Session) Objects() *observe.Cache { return s.cache }

// labels returns the labels for the objects that the session creates.
func (s *Session) labels() map[string]string {
	return map[string]string{kube.RunLabel: s.options.RunID, kube.ScenarioLabel: s.id}
}

func (s *Session) isFake(name string) bool {
	return slices.ContainsFunc(s.cluster.Info().Components, func(c report.Component) bool { return c.Name == name && c.Fake })
}
