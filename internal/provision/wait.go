package provision

import (
	"cmp"
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// The default timeouts of the steps.
const (
	controllersTimeout = 15 * time.Minute
	creationTimeout    = 30 * time.Minute
	deletionTimeout    = 30 * time.Minute
)

// waiter gives all the waits of one step the same deadline.
type waiter struct {
	scene    *hook.Scene
	deadline time.Time
	watched  map[watch]bool
}

type watch struct {
	client *kube.Client
	scope  kube.Scope
}

func newWaiter(scene *hook.Scene, defaultTimeout time.Duration) *waiter {
	return &waiter{scene: scene, deadline: scene.Now().Add(cmp.Or(scene.Timeout, defaultTimeout)), watched: map[watch]bool{}}
}

func (c *waiter) waitFor(ctx context.Context, condition func() (missing string, err error)) error {
	return c.scene.Wait(ctx, max(c.deadline.Sub(c.scene.Now()).Round(time.Second), 0), condition)
}

// list reads a scope and starts to watch it, so that later changes wake the wait.
func (c *waiter) list(ctx context.Context, client *kube.Client, scope kube.Scope) ([]*kube.Object, error) {
	if key := (watch{client, scope}); !c.watched[key] {
		c.watched[key] = true
		// Ignore the error. Without the watch the wait is only slower, and List reports any real problem.
		_ = c.scene.Watch(ctx, client, scope)
	}
	return client.List(ctx, scope)
}

// get returns an object, or nil if it does not exist. Like list, it starts a watch.
func (c *waiter) get(ctx context.Context, client *kube.Client, kind kube.Kind, namespace, name string) (*kube.Object, error) {
	found, err := c.list(ctx, client, kube.Scope{Kind: kind, Namespace: namespace, Name: name})
	return lists.Find(found, func(object *kube.Object) bool { return object.GetName() == name }), err
}
