package displace

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// view is the cluster as it will be after the scenario's writes. It reads each object or list once, when a rule asks for it.
type view struct {
	*Guard
	work  []*work
	found map[kube.Key][]*kube.Object
	// nodes and othersPods are filled by readNodes.
	nodes      []capacity.Node
	othersPods map[string][]*corev1.Pod
}

func newView(g *Guard) *view {
	v := &view{Guard: g, found: map[kube.Key][]*kube.Object{}}
	for _, object := range g.written {
		if w := workOf(object); w != nil {
			v.work = append(v.work, w)
		}
	}
	return v
}

// get returns nil for an object that does not exist.
func (v *view) get(ctx context.Context, kind schema.GroupKind, namespace, name string) (*kube.Object, error) {
	if i, written := v.index[kube.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}]; written {
		return v.written[i], nil
	}
	if name == "" {
		return nil, nil
	}
	found, err := v.read(ctx, kind, namespace, name)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// list returns the objects of a kind in a namespace, or in all namespaces if that is empty.
func (v *view) list(ctx context.Context, kind schema.GroupKind, namespace string) ([]*kube.Object, error) {
	found, err := v.read(ctx, kind, namespace, "")
	found = slices.DeleteFunc(slices.Clone(found), func(object *kube.Object) bool {
		_, replaced := v.index[kube.KeyOf(object)]
		return replaced
	})
	return append(found, v.writtenOf(kind, namespace)...), err
}

func (v *view) writtenOf(kind schema.GroupKind, namespace string) (objects []*kube.Object) {
	for _, object := range v.written {
		if object.GroupVersionKind().GroupKind() == kind && (namespace == "" || object.GetNamespace() == namespace) {
			objects = append(objects, object)
		}
	}
	return objects
}

// read gets one object from the cluster, or lists them if name is empty. It returns nothing for a kind that the cluster does not serve.
func (v *view) read(ctx context.Context, kind schema.GroupKind, namespace, name string) (found []*kube.Object, _ error) {
	key := kube.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
	if found, done := v.found[key]; done {
		return found, nil
	}
	mapping, err := v.Client.Mapper.RESTMapping(kind)
	switch {
	case err != nil:
	case name == "":
		found, err = v.Client.List(ctx, kube.Scope{Kind: mapping.GroupVersionKind, Namespace: namespace})
	default:
		var object *kube.Object
		if object, err = v.Client.Get(ctx, mapping.GroupVersionKind, namespace, name); err == nil {
			found = []*kube.Object{object}
		}
	}
	if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
		return nil, err
	}
	v.found[key] = found
	return found, nil
}

// readNodes reads the free resources of each node, and the pods of other users that run on it.
func (v *view) readNodes(ctx context.Context) error {
	if v.othersPods != nil {
		return nil
	}
	nodes, err := readAs[corev1.Node](ctx, v, kube.Node, "")
	if err != nil {
		return err
	}
	objects, err := v.read(ctx, kube.Pod.GroupKind(), "", "")
	if err != nil {
		return err
	}
	var pods []*corev1.Pod
	v.othersPods = map[string][]*corev1.Pod{}
	for _, object := range objects {
		pod, err := kube.Typed[corev1.Pod](object)
		if err != nil {
			return err
		}
		pods = append(pods, pod)
		if !capacity.Finished(pod) && pod.DeletionTimestamp == nil && !v.IsOwn(object) {
			v.othersPods[pod.Spec.NodeName] = append(v.othersPods[pod.Spec.NodeName], pod)
		}
	}
	v.nodes = capacity.Nodes(nodes, pods)
	return nil
}

// readAs lists the objects of a kind as a Go type.
func readAs[T any](ctx context.Context, v *view, kind kube.Kind, namespace string) (all []*T, _ error) {
	objects, err := v.list(ctx, kind.GroupKind(), namespace)
	for _, object := range objects {
		// Skip a manifest that does not convert. The API server will reject it.
		if typed, err := kube.Typed[T](object); err == nil {
			all = append(all, typed)
		}
	}
	return all, err
}

// ignoreForbidden drops a 403. Use it for a read that only makes a rule more precise.
func ignoreForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
