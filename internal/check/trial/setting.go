package trial

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Setting is what the workloads are submitted into.
type Setting struct {
	// Documents are all of the team's objects. Stand-ins are not among them.
	Documents []*yamlfile.Node
	// Kueue is what is known of Kueue's Configuration.
	Kueue KueueConfig
	// InventedNodes is set if nothing is known of the real nodes.
	InventedNodes bool
	// Cluster is the user's cluster, which is only read. It may be nil.
	Cluster *kube.Client
	// Selects reports whether managedJobsNamespaceSelector, if there is one, matches a namespace.
	Selects func(namespace string) bool
	// OffNodes says why a ClusterQueue's work on one of some flavors does not run on the nodes that exist. It returns "" if it does.
	// No flavors stand for all of the queue's.
	OffNodes func(clusterQueue string, flavors ...string) string
	// Suggest returns "; did you mean ...?" if one of the names is nearly the given one, and else nothing.
	Suggest func(name string, names []string) string
}

// KueueConfig is the part of Kueue's Configuration that decides which workloads it manages.
type KueueConfig struct {
	ManageJobsWithoutQueueName bool
	// Integrations.Frameworks is empty if the team's are not known.
	Integrations struct{ Frameworks []string }
}

func nameOf(document *yamlfile.Node) string { return document.Get("metadata", "name").Text() }

func namespaceOf(document *yamlfile.Node) string {
	return cmp.Or(document.Get("metadata", "namespace").Text(), metav1.NamespaceDefault)
}

// all returns the documents of a kind. An empty namespace stands for any.
func (s *Setting) all(kind, namespace string) []*yamlfile.Node {
	return slices.DeleteFunc(slices.Clone(s.Documents), func(d *yamlfile.Node) bool {
		return d.Get("kind").Text() != kind || namespace != "" && namespaceOf(d) != namespace
	})
}

func (s *Setting) names(kind, namespace string) (names []string) {
	for _, document := range s.all(kind, namespace) {
		names = append(names, nameOf(document))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// find returns a document or nil. One that names no namespace is taken to be applied to that of the workload.
func (s *Setting) find(kind, namespace, name string) *yamlfile.Node {
	for _, document := range s.all(kind, "") {
		if own := document.Get("metadata", "namespace").Text(); nameOf(document) == name && (own == "" || own == namespace) {
			return document
		}
	}
	return nil
}

// lookUp returns an object of the files, or else of the user's cluster. It returns nil if neither has it, or if it may not be read.
// The document is nil unless the files have it.
func (s *Setting) lookUp(ctx context.Context, kind kube.Kind, namespace, name string) (*kube.Object, *yamlfile.Node, error) {
	if document := s.find(kind.Kind, namespace, name); document != nil {
		object, err := manifests.Object(document)
		if err == nil {
			object.SetNamespace(namespace)
		}
		return object, document, err
	}
	if s.Cluster == nil {
		return nil, nil, nil
	}
	found, err := listLive(ctx, s.Cluster, kube.Scope{Kind: kind, Namespace: namespace, Name: name})
	if apierrors.IsForbidden(err) || err == nil && len(found) == 0 {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	object := found[0]
	delete(object.Object, "status")
	object.Object["metadata"] = map[string]any{"name": name, "namespace": namespace}
	return object, nil, nil
}

// listLive lists in v1beta1 where the cluster has an older Kueue. A kind that the cluster lacks has no objects.
func listLive(ctx context.Context, client *kube.Client, scope kube.Scope) ([]*kube.Object, error) {
	found, err := client.List(ctx, scope)
	if meta.IsNoMatchError(err) && scope.Kind.Group == kueueGroup {
		scope.Kind.Version = "v1beta1"
		found, err = client.List(ctx, scope)
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return found, err
}
