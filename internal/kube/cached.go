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
	all := Scope{Kind: scope.Kind}
	if c.watcher.streamOf(all) == nil {
		// The watch starts with the watcher's context, so that it keeps running for the next caller if this one is cancelled.
		if err := c.watcher.Sync(c.watcher.ctx, all); err != nil {
			return nil, err
		}
	}
	objects, _, broken := c.watcher.streamOf(all).snapshot()
	return slices.DeleteFunc(objects, func(object *Object) bool {
		inNamespace := scope.Namespace == "" || scope.Namespace == object.GetNamespace()
		hasName := scope.Name == "" || scope.Name == object.GetName()
		return !inNamespace || !hasName || !selector.Matches(labels.Set(object.GetLabels()))
	}), broken
}
