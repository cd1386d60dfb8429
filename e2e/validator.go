package e2e

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Validator is a check in Go. An error fails its step.
type Validator func(ctx context.Context, scene *Scene) error

// Scene gives a Validator access to its scenario.
type Scene struct {
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Namespace is the scenario's namespace. ID is unique to this run of the scenario.
	Namespace, ID string
	// Args are the step's `with`.
	Args map[string]any

	inner *hook.Scene
}

// Wait calls done now, and whenever an object of the given kinds changes in the scenario's namespace, until it returns nil.
// After the step's timeout it returns done's last error. In simulation, time passes only during Wait.
func (s *Scene) Wait(ctx context.Context, done func() error, kinds ...schema.GroupVersionKind) error {
	for _, kind := range kinds {
		if err := s.inner.Watch(ctx, s.inner.Client, kube.Scope{Kind: kind, Namespace: s.Namespace}); err != nil {
			return err
		}
	}
	limit := s.inner.Timeout
	if limit == 0 {
		limit = time.Duration(s.inner.Profile.Timeouts.Step)
	}
	return s.inner.Wait(ctx, limit, func() (string, error) {
		if err := done(); err != nil {
			return "still: " + err.Error(), nil //nolint:nilerr // The error says what to wait for.
		}
		return "", nil
	})
}

func (v Validator) internal(ctx context.Context, inner *hook.Scene) error {
	scene := &Scene{Client: inner.Client, Dynamic: inner.Client.Dynamic, Namespace: inner.Namespace, ID: inner.ID, Args: inner.Args, inner: inner}
	if err := v(ctx, scene); err != nil {
		return hook.Failf("%v", err)
	}
	return nil
}
