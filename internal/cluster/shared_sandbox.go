package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// sharedSandbox is one scenario's turn on a shared cluster.
type sharedSandbox struct {
	*kube.Watcher
	*nodeChanges
	cluster      *shared
	requirements engine.Requirements
	controllers  map[string]*trackedController
	entered      time.Time
	stopWatching context.CancelFunc
	releaseTurn  func(context.Context) error
}

func newSharedSandbox(ctx context.Context, cluster *shared, requirements engine.Requirements, releaseTurn func(context.Context) error) *sharedSandbox {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &sharedSandbox{
		Watcher:     kube.NewWatcher(watching, cluster.client, requirements.Observer),
		nodeChanges: &nodeChanges{client: cluster.client, run: cluster.config.Run},
		cluster:     cluster, requirements: requirements, controllers: map[string]*trackedController{},
		entered: time.Now(), stopWatching: stop, releaseTurn: releaseTurn,
	}
	for _, name := range requirements.Needs {
		s.controllers[name] = &trackedController{Controller: cluster.controllers[name], name: name, guard: s}
	}
	return s
}

func (s *sharedSandbox) Client() *kube.Client { return s.cluster.client }

func (*sharedSandbox) OrderedChanges() bool { return false }

func (*sharedSandbox) Notify(ctx context.Context, client *kube.Client, scope kube.Scope, changed chan struct{}) error {
	return kube.NewWatcher(ctx, client, notifier(changed)).Sync(ctx, scope)
}

// notifier only wakes up a waiting caller. It drops errors, because the caller reads the objects itself and gets the same error.
type notifier chan struct{}

func (n notifier) OnChange(kube.Change) { kube.Notify(n) }
func (n notifier) OnRelist()            { kube.Notify(n) }
func (n notifier) OnWatchError(error)   { kube.Notify(n) }

func (s *sharedSandbox) Now() time.Time { return s.cluster.virtual.Now() }

func (*sharedSandbox) Settle(ctx context.Context) error { return clock.Rest(ctx) }

func (*sharedSandbox) QuietPeriod() time.Duration { return 3 * time.Second }

func (s *sharedSandbox) TimeoutHint() string {
	if s.cluster.virtual == nil {
		return ""
	}
	return "in virtual time, and the cluster is at rest"
}

var errWaitIsOver = errors.New("the wait is over")

func (s *sharedSandbox) Wait(ctx context.Context, limit time.Duration, changed <-chan struct{}, done func() bool) (bool, error) {
	deadline := s.Now().Add(limit)
	for !done() {
		// The timeout covers only the time between two calls of done, because the clock must not jump while a user's condition runs.
		waiting, cancel := clock.WithTimeoutCause(ctx, deadline.Sub(s.Now()), errWaitIsOver)
		select {
		case <-changed:
		case <-waiting.Done():
		}
		cause := context.Cause(waiting)
		cancel()
		if errors.Is(cause, errWaitIsOver) {
			return done(), nil
		} else if cause != nil {
			return false, cause
		}
	}
	return true, nil
}

// WaitForNamespace waits for the default ServiceAccount, because no pod can be created in the namespace without it.
func (s *sharedSandbox) WaitForNamespace(ctx context.Context, name string) error {
	// From now on the scenario can create objects. A component with restartAfterUse keeps state about them, so it must be restarted.
	for _, c := range s.cluster.config.Components.Named(s.requirements.Needs...) {
		if c.RestartAfterUse {
			s.controllers[c.Name].used.Store(true)
		}
	}
	if s.cluster.fakeKubernetes {
		return nil
	}
	return waitForDefaultAccount(ctx, s.cluster.client, name)
}

// waitForDefaultAccount waits until the namespace has its default ServiceAccount, so that pods can be created.
func waitForDefaultAccount(ctx context.Context, client *kube.Client, namespace string) error {
	return client.WaitFor(ctx, kube.Scope{Kind: kube.ServiceAccount, Namespace: namespace, Name: "default"}, func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "the namespace has no default ServiceAccount", nil
		}
		return "", nil
	})
}

// WaitForRemoval starts its own watches, because the scenario may have ended when one of its watches failed.
func (s *sharedSandbox) WaitForRemoval(ctx context.Context, limit time.Duration, objects []*kube.Object) error {
	return s.cluster.client.WaitForRemoval(ctx, limit, objects)
}

func (s *sharedSandbox) Nodes(ctx context.Context) ([]capacity.Node, error) {
	return ReadNodes(ctx, s.cluster.client)
}

func (s *sharedSandbox) Controller(name string) engine.Controller { return s.controllers[name] }

func (s *sharedSandbox) Logs(ctx context.Context) map[string][]byte {
	logs := map[string][]byte{}
	if s.cluster.logs != nil {
		logs = s.cluster.logs()
	}
	for _, name := range s.requirements.Needs {
		if controller, isReal := s.cluster.controllers[name].(*deploymentController); isReal && controller.logs != nil {
			maps.Copy(logs, controller.logs(ctx, s.entered))
		}
	}
	return logs
}

func (s *sharedSandbox) Leave(ctx context.Context) error {
	s.stopWatching()
	s.cluster.mu.Lock()
	delete(s.cluster.sandboxes, s)
	s.cluster.mu.Unlock()
	problems := []error{s.cluster.checkRaces(ctx, s.requirements.Needs, s.entered)}
	for _, name := range s.requirements.Needs {
		if controller, isReal := s.cluster.controllers[name].(*deploymentController); isReal {
			problems = append(problems, controller.installation.checkOperands(ctx, s.cluster.client, s.cluster.config.Run))
		}
	}
	return errors.Join(append(problems, s.releaseTurn(ctx))...)
}

// abandon restores the components and leaves, for a sandbox that no session has got.
func (s *sharedSandbox) abandon(ctx context.Context) (err error) {
	ctx, cancel := clock.WithTimeout(context.WithoutCancel(ctx), s.cluster.config.Profile.Timeouts.Teardown.Time())
	defer cancel()
	for _, controller := range s.controllers {
		err = errors.Join(err, controller.Restore(ctx))
	}
	return errors.Join(err, s.Leave(context.WithoutCancel(ctx)))
}

// writesTo reports whether an object has the scenario's label, or is in a namespace that the scenario writes to.
func (s *sharedSandbox) writesTo(object *kube.Object) bool {
	if owner := object.GetLabels()[kube.ScenarioLabel]; owner != "" {
		return owner == s.requirements.ID
	}
	namespace := object.GetNamespace()
	return strings.HasSuffix(namespace, s.requirements.ID) || strings.Contains(namespace, s.requirements.ID+"-") ||
		namespace != "" && slices.ContainsFunc(s.requirements.Claims, func(claim kube.Claim) bool { return claim.Namespace == namespace })
}

// CanAbandon is false, because the next scenario shares the controllers and the nodes.
func (*sharedSandbox) CanAbandon() bool { return false }

var _ engine.LocalLogs = (*sharedSandbox)(nil)

func (s *sharedSandbox) PodLog(pod *kube.Object) ([]byte, bool) {
	if s.cluster.podLog == nil {
		return nil, false
	}
	return s.cluster.podLog(pod)
}
