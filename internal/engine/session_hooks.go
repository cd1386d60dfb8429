package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

func (s *Session) hooks() (hooks []hook.Hook) {
	for _, needed := range s.needs {
		hooks = append(hooks, s.options.Hooks.Named(needed.Hooks)...)
	}
	return hooks
}

// prepare runs the components' hooks, and creates the session's namespace.
func (s *Session) prepare(ctx context.Context) error {
	if err := s.neighbors.Watch(ctx, s.name); err != nil {
		return err
	}
	for _, h := range s.hooks() {
		if h.Dismantle != nil {
			s.beforeRemoval = append(s.beforeRemoval, func(ctx context.Context) error { return h.Dismantle(ctx, s.scene()) })
		}
		if h.Prepare == nil {
			continue
		}
		if err := h.Prepare(ctx, s.scene()); err != nil {
			return err
		}
	}
	namespace := kube.NewObject(kube.Namespace, "", s.namespace)
	namespace.SetAnnotations(map[string]string{"seatrial.test/name": s.name})
	s.adapt(namespace)
	return s.apply(ctx, s.Client(), namespace)
}

// scene returns the view of the session that hooks and validators get.
func (s *Session) scene() *hook.Scene {
	return &hook.Scene{
		Client: s.Client(), ID: s.id, Namespace: s.namespace, Labels: s.labels(), Profile: s.options.Profile, Faked: s.isFake, Now: s.Now,
		Watch: func(ctx context.Context, client *kube.Client, scope kube.Scope) error {
			return s.sandbox.Notify(ctx, client, scope, s.cache.Changed())
		},
		Wait:           s.poll,
		BeforeTeardown: func(work func(context.Context) error) { s.beforeRemoval = append(s.beforeRemoval, work) },
		AfterTeardown:  func(work func(context.Context) error) { s.afterRemoval = append(s.afterRemoval, work) },
		Hide:           s.options.Secrets.Add,
	}
}

// poll implements Scene.Wait. The condition returns what is still missing. Each new text is printed, unless the run saves no evidence.
func (s *Session) poll(ctx context.Context, timeout time.Duration, condition func() (missing string, err error)) error {
	const interval = 10 * time.Second
	var last atomic.Value
	last.Store("")
	defer s.wakeEvery(interval)()
	done, err := s.Wait(ctx, timeout, func() string { return last.Load().(string) }, func() (bool, error) {
		missing, err := condition()
		if previous := last.Swap(missing); missing != "" && missing != previous && s.options.Artifacts != "" {
			progress.Say("%s [%s]: waiting: %s", s.name, s.Now().Sub(s.opened).Truncate(time.Second), s.options.Secrets.Redact(missing))
		}
		return missing == "", err
	})
	if done || err != nil {
		return err
	}
	return hook.Failf("%s: %s", s.timeoutMessage(timeout), last.Load())
}
