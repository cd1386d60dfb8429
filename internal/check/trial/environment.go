package trial

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Environment is what the files and the user's cluster say about where the workloads run.
type Environment struct {
	// Documents are all of the team's objects. Stand-ins are not among them.
	Documents []*yamlfile.Node
	// Kueue has the relevant fields of Kueue's Configuration.
	Kueue KueueConfig
	// InventedNodes is set if nothing is known of the real nodes.
	InventedNodes bool
	// Cluster is the user's cluster, which is only read. It may be nil.
	Cluster *kube.Client
	// Selects reports whether managedJobsNamespaceSelector, if there is one, matches a namespace.
	Selects func(namespace string) bool
	// OffNodes says why a ClusterQueue's work on the given flavors does not run on the existing nodes. It returns "" if it does run on them.
	// Without flavors, it considers all flavors of the queue.
	OffNodes func(clusterQueue string, flavors ...string) string
	// Suggest returns "; did you mean ...?" if one of the names is nearly the given one, and else nothing.
	Suggest func(name string, names []string) string
}

// KueueConfig is the part of Kueue's Configuration that decides which workloads it manages.
type KueueConfig struct {
	ManageJobsWithoutQueueName bool
	// Integrations.Frameworks is empty if the team's Configuration does not list any. All are then assumed to be on.
	Integrations struct{ Frameworks []string }
}

func nameOf(document *yamlfile.Node) string { return document.Get("metadata", "name").Text() }

func namespaceOf(document *yamlfile.Node) string {
	return cmp.Or(document.Get("metadata", "namespace").Text(), metav1.NamespaceDefault)
}

// all returns the documents of a kind. An empty namespace stands for any.
func (e *Environment) all(kind, namespace string) []*yamlfile.Node {
	return slices.DeleteFunc(slices.Clone(e.Documents), func(d *yamlfile.Node) bool {
		return d.Get("kind").Text() != kind || namespace != "" && namespaceOf(d) != namespace
	})
}

func (e *Environment) names(kind, namespace string) (names []string) {
	for _, document := range e.all(kind, namespace) {
		names = append(names, nameOf(document))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// find returns a document or nil. One that names no namespace matches any namespace.
func (e *Environment) find(kind, namespace, name string) *yamlfile.Node {
	for _, document := range e.all(kind, "") {
		if own := document.Get("metadata", "namespace").Text(); nameOf(document) == name && (own == "" || own == namespace) {
			return document
		}
	}
	return nil
}

// lookUp returns an object of the files, or else of the user's cluster. It returns nil if neither has it, or if it may not be read.
// The document is nil unless the files have it.
func (e *Environment) lookUp(ctx context.Context, kind kube.Kind, namespace, name string) (*kube.Object, *yamlfile.Node, error) {
	if document := e.find(kind.Kind, namespace, name); document != nil {
		object, err := manifests.Object(document)
		if err == nil {
			object.SetNamespace(namespace)
		}
		return object, document, err
	}
	if e.Cluster == nil {
		return nil, nil, nil
	}
	found, err := usercluster.List(ctx, e.Cluster, kube.Scope{Kind: kind, Namespace: namespace, Name: name})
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
