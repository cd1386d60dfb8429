package kube

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// CachedClient serves List from watches, for callers that must not wait for a busy API server. Its lists can be slightly out of date.
type CachedClient struct {
	*Client
	watcher *Watcher
}

// NewCachedClient makes a client that watches each kind from its first List until the context ends.
func NewCachedClient(ctx context.Context, client *Client) *CachedClient {
	return &CachedClient{Client: client, watcher: NewWatcher(ctx, client, OnChange(func(Change) {}))}
}

// List returns the objects of a scope in no order. They are shared and must not be modified.
func (c *CachedClient) List(_ context.Context, scope Scope) ([]*Object, error) {
	selector, err := labels.Parse(scope.Labels)
	if err != nil {
		return nil, err
	}
	s, err := c.streamOf(scope.Kind)
	if err != nil {
		return nil, err
	}
	objects, _, broken := s.snapshot()
	return slices.DeleteFunc(objects, func(object *Object) bool {
		inNamespace := scope.Namespace == "" || scope.Namespace == object.GetNamespace()
		hasName := scope.Name == "" || scope.Name == object.GetName()
		return !inNamespace || !hasName || !selector.Matches(labels.Set(object.GetLabels()))
	}), broken
}

// streamOf starts the watch with the watcher's context, so that it keeps running for the next caller if this one is cancelled.
func (c *CachedClient) streamOf(kind Kind) (*stream, error) {
	scope := Scope{Kind: kind}
	if s := c.watcher.streamOf(scope); s != nil {
		return s, nil
	}
	if err := c.watcher.Sync(c.watcher.ctx, scope); err != nil {
		return nil, err
	}
	return c.watcher.streamOf(scope), nil
}
