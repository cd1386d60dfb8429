// Package provision checks that a cluster of Cluster API really came up, and really went away. It works with any provider.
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

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// The default timeouts of the steps.
const (
	controllersTimeout = 15 * time.Minute
	creationTimeout    = 30 * time.Minute
	deletionTimeout    = 30 * time.Minute
)

// Validators holds the checks of clusters, and what they remember within one scenario.
type Validators struct {
	connect func(*corev1.Secret) (*kube.Client, error)
	// seen holds the last state of each Cluster that a check has read, by clusterKey.
	seen sync.Map
	// kept holds the volume that keepProbes left in each cluster, by clusterKey.
	kept sync.Map
}

type clusterKey struct{ scenario, host, cluster string }

// New makes the validators.
func New() *Validators { return &Validators{connect: kube.FromSecret} }

// check is the waiting that one step does. All its waits share one deadline.
type check struct {
	scene    *hook.Scene
	deadline time.Time
	watched  map[watch]bool
}

type watch struct {
	client *kube.Client
	scope  kube.Scope
}

func newCheck(scene *hook.Scene, defaultTimeout time.Duration) *check {
	return &check{scene: scene, deadline: scene.Now().Add(cmp.Or(scene.Timeout, defaultTimeout)), watched: map[watch]bool{}}
}

func (c *check) await(ctx context.Context, condition func() (missing string, err error)) error {
	return c.scene.Wait(ctx, max(c.deadline.Sub(c.scene.Now()).Round(time.Second), 0), condition)
}

// list reads a scope and starts to watch it, so that later changes wake the wait.
func (c *check) list(ctx context.Context, client *kube.Client, scope kube.Scope) ([]*kube.Object, error) {
	if key := (watch{client, scope}); !c.watched[key] {
		c.watched[key] = true
		// The error is ignored: without the watch the wait is only slower, and List reports any real problem.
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

// readArgs decodes the step's `with`. An unknown key is an error.
func readArgs(scene *hook.Scene, into any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(scene.Args, into, true); err != nil {
		return fmt.Errorf("with: %w", err)
	}
	return nil
}

var errNoClusterName = errors.New("with.cluster must name the cluster")
