// Package provision checks that a cluster of Cluster API really came up, and really went away. It knows no provider.
package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// The limits of steps that name none.
const (
	controllersLimit = 15 * time.Minute
	creationLimit    = 30 * time.Minute
	deletionLimit    = 10 * time.Minute
)

// Validators holds the checks of clusters, and what they remember within one scenario.
type Validators struct {
	connect func(*corev1.Secret) (*kube.Client, error)
	// seen has the last state of each Cluster that a check has met, by its sighting.
	seen sync.Map
	// kept has the volume that keepProbes left in each cluster, by its sighting.
	kept sync.Map
}

type sighting struct{ scenario, host, cluster string }

// New makes the validators.
func New() *Validators { return &Validators{connect: kube.FromSecret} }

// check is one step's wait, whose stages share a limit.
type check struct {
	scene    *component.Scene
	deadline time.Time
	watched  map[watch]bool
}

type watch struct {
	client *kube.Client
	scope  kube.Scope
}

func newCheck(scene *component.Scene, defaultLimit time.Duration) *check {
	return &check{scene: scene, deadline: scene.Now().Add(cmp.Or(scene.Timeout, defaultLimit)), watched: map[watch]bool{}}
}

func (c *check) await(ctx context.Context, judge func() (missing string, err error)) error {
	return c.scene.Wait(ctx, max(c.deadline.Sub(c.scene.Now()).Round(time.Second), 0), judge)
}

// list reads a scope, whose changes from then on wake the wait.
func (c *check) list(ctx context.Context, client *kube.Client, scope kube.Scope) ([]*kube.Object, error) {
	if key := (watch{client, scope}); !c.watched[key] {
		c.watched[key] = true
		// Without its watch a wait is only slower, and the read below meets any real error.
		_ = c.scene.Watch(ctx, client, scope)
	}
	return client.List(ctx, scope)
}

// get returns nil for an object that does not exist.
func (c *check) get(ctx context.Context, client *kube.Client, kind kube.Kind, namespace, name string) (*kube.Object, error) {
	found, err := c.list(ctx, client, kube.Scope{Kind: kind, Namespace: namespace, Name: name})
	for _, object := range found {
		if object.GetName() == name {
			return object, nil
		}
	}
	return nil, err
}

// readArgs refuses a key that the validator does not take.
func readArgs(scene *component.Scene, into any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(scene.Args, into, true); err != nil {
		return fmt.Errorf("with: %w", err)
	}
	return nil
}

var errNoClusterName = errors.New("with.cluster must name the cluster")
