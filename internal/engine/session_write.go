package engine

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// addsANode describes a disruption. Adding a node is disruptive because other users' pods could be placed on it, and would be deleted with it.
const addsANode = "adds a node"

// Create creates an object, and returns it as stored. It adds the session's labels to the manifest.
func (s *Session) Create(ctx context.Context, object *kube.Object) (*kube.Object, error) {
	send := func() (*kube.Object, error) { return s.Client().Create(ctx, object) }
	if s.ownsCluster {
		return send()
	}
	if err := s.neighbors.Check(ctx, object); err != nil {
		return nil, err
	}
	if err := s.admit(ctx, object); err != nil {
		return nil, err
	}
	return s.create(ctx, object, send)
}

// admit labels a manifest, and refuses it if it would disturb the cluster or take over other users' objects.
func (s *Session) admit(ctx context.Context, object *kube.Object) error {
	s.label(object)
	if guard, isShared := s.sandbox.(Guard); isShared && object.GroupVersionKind() == kube.Node {
		if err := guard.CheckDisruption(ctx, addsANode); err != nil {
			return err
		}
	}
	return s.tracker.CheckTakeover(ctx, object, s.options.RunID)
}

func (s *Session) label(object *kube.Object) {
	kube.AddLabels(object, s.labels())
	if !s.tracker.OwnsNamespace(object.GetNamespace()) {
		// Label the claim templates too, because a StatefulSet's PersistentVolumeClaims outlive it and teardown finds them by these labels.
		for _, template := range kube.ClaimTemplates(object) {
			kube.AddLabels(template, s.labels())
		}
	}
}

// generateName names an object as the API server would. The name is generated on the client, so that a retried request cannot create a second object.
func generateName(object *kube.Object) {
	const longestPrefix = 58
	prefix := object.GetGenerateName()
	object.SetName(prefix[:min(len(prefix), longestPrefix)] + rand.String(5))
}

// create calls send to create an object that has passed admit, and records the object for teardown. It returns once the object can be used.
func (s *Session) create(ctx context.Context, object *kube.Object, send func() (*kube.Object, error)) (*kube.Object, error) {
	// The watches start before the write, so that they see everything that controllers do with the object.
	if err := s.watches.AddNamespace(ctx, object.GetNamespace(), true); err != nil {
		return nil, err
	}
	s.tracker.BeforeCreate(object)
	created, err := send()
	if err != nil {
		return nil, err
	}
	s.tracker.SetManifest(object)
	if s.tracker.AfterCreate(created) {
		s.cache.OnOwnershipChange()
	}
	switch kind := object.GroupVersionKind(); {
	case kind == kube.Namespace:
		if err = s.watches.AddNamespace(ctx, object.GetName(), true); err == nil {
			ctx, cancel := clock.WithTimeout(ctx, s.options.Profile.Timeouts.Step.Time())
			defer cancel()
			err = s.sandbox.WaitForNamespace(ctx, object.GetName())
		}
	case kind == kube.CRD:
		err = s.Client().WaitForCRD(ctx, object)
	case object.GetNamespace() != s.namespace:
		err = s.watches.Add(ctx, kind, cmp.Or(object.GetNamespace(), s.namespace))
	}
	return created, err
}

// apply creates an object with the given client, or updates one that the session has applied before.
// The caller must have checked that the object displaces nobody's work.
func (s *Session) apply(ctx context.Context, client *kube.Client, object *kube.Object) error {
	if err := s.admit(ctx, object); err != nil {
		return err
	}
	if last := s.tracker.Manifest(object); last != nil {
		if err := s.reapply(ctx, client, last, object); !apierrors.IsNotFound(err) {
			return err
		}
	}
	_, err := s.create(ctx, object, func() (*kube.Object, error) {
		created, err := client.Create(ctx, object)
		if !apierrors.IsAlreadyExists(err) {
			return created, err
		}
		// The object is the session's if an earlier attempt of the same request succeeded.
		if created, err = s.get(ctx, object); err == nil && !s.tracker.HasLabel(created) {
			err = errors.New("it exists already, and this scenario did not create it; put ${{ id }} into a cluster-wide name, or use patch")
		}
		return created, err
	})
	return err
}

func (s *Session) reapply(ctx context.Context, client *kube.Client, last, object *kube.Object) error {
	current, err := s.get(ctx, object)
	if err == nil {
		err = s.tracker.CheckOwned(current)
	}
	if err == nil {
		_, err = client.Reapply(ctx, last, object, current)
	}
	if err == nil {
		s.tracker.SetManifest(object)
	}
	return err
}

func (s *Session) get(ctx context.Context, object *kube.Object) (*kube.Object, error) {
	return s.Client().Get(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
}

// checkOwned returns an error for an object that the session must not change. The object must be as it was read from the cluster.
func (s *Session) checkOwned(ctx context.Context, object *kube.Object) error {
	if err := s.tracker.Resolve(ctx, object); err != nil {
		return err
	}
	return s.tracker.CheckOwned(object)
}
