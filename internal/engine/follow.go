package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func (r *Run) scopeOf(kind kube.Kind, namespace string) (kube.Scope, error) {
	namespaced, err := r.client.Namespaced(kind)
	if !namespaced {
		return kube.Scope{Kind: kind}, err
	}
	return kube.Scope{Kind: kind, Namespace: cmp.Or(namespace, r.namespace)}, err
}

// follow starts watching a kind, unless that was done.
func (r *Run) follow(kind kube.Kind, namespace string) error {
	scope, err := r.scopeOf(kind, namespace)
	if err != nil || r.synced[scope] {
		return err
	}
	return r.sync(r.ctx, scope)
}

// followEverywhere watches kinds in each namespace of the scenario, also in those that it creates later.
func (r *Run) followEverywhere(kinds ...kube.Kind) error {
	r.everywhere = append(r.everywhere, kinds...)
	return r.followIn(r.sight.ownNamespaces(), kinds)
}

func (r *Run) followIn(namespaces []string, kinds []kube.Kind) error {
	for _, namespace := range namespaces {
		for _, kind := range kinds {
			if err := r.follow(kind, namespace); err != nil {
				return err
			}
		}
	}
	return nil
}

// sync makes the sight of some scopes as fresh as a read.
func (r *Run) sync(ctx context.Context, scopes ...kube.Scope) error {
	for i, scope := range scopes {
		if slices.Contains(scopes[:i], scope) {
			continue
		}
		if err := r.stage.Sync(ctx, scope); err != nil {
			return err
		}
		r.synced[scope] = true
	}
	return nil
}

// syncKinds is sync for every followed scope of some kinds.
func (r *Run) syncKinds(ctx context.Context, kinds []kube.Kind) error {
	return r.sync(ctx, slices.DeleteFunc(slices.Collect(maps.Keys(r.synced)), func(s kube.Scope) bool { return !slices.Contains(kinds, s.Kind) })...)
}
