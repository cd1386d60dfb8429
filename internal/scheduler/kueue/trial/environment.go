package trial

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Environment is what the files and the user's cluster say about where the workloads run.
type Environment struct {
	// Documents has all of the team's objects, without the stand-ins that the check added.
	Documents []*yamlfile.Node
	// Kueue has the relevant fields of Kueue's Configuration.
	Kueue KueueConfig
	// GeneratedNodes is set if the check generated the nodes, because the user gave none.
	GeneratedNodes bool
	// Cluster is the user's cluster, which is only read. It may be nil.
	Cluster *kube.Client
	// Selects reports whether managedJobsNamespaceSelector, if there is one, matches a namespace.
	Selects func(namespace string) bool
	// WhyNotScheduled returns the reason why a ClusterQueue's work on the given flavors does not run on the existing nodes, or "" if it does. If no flavors are given,
	// it considers all flavors of the queue.
	WhyNotScheduled func(clusterQueue string, flavors ...string) string
	// Suggest returns "; did you mean ...?" if one of the names is close to the given name, and otherwise "".
	Suggest func(name string, names []string) string
}

// KueueConfig is the part of Kueue's Configuration that decides which workloads it manages.
type KueueConfig struct {
	ManageJobsWithoutQueueName bool
	// Integrations.Frameworks is empty if the team's Configuration lists none. All integrations are then assumed to be enabled.
	Integrations struct{ Frameworks []string }
}

func nameOf(document *yamlfile.Node) string { return document.Get("metadata", "name").Text() }

func namespaceOf(document *yamlfile.Node) string {
	return cmp.Or(document.Get("metadata", "namespace").Text(), metav1.NamespaceDefault)
}

// all returns the documents of a kind in a namespace. An empty namespace matches all namespaces.
func (e *Environment) all(kind, namespace string) []*yamlfile.Node {
	return slices.DeleteFunc(slices.Clone(e.Documents), func(d *yamlfile.Node) bool {
		return d.Get("kind").Text() != kind || namespace != "" && namespaceOf(d) != namespace
	})
}

func (e *Environment) names(kind, namespace string) []string {
	return lists.Unique(lists.Map(e.all(kind, namespace), nameOf))
}

// find returns the document with the given kind, namespace and name, or nil. A document without a namespace matches any namespace.
func (e *Environment) find(kind, namespace, name string) *yamlfile.Node {
	for _, document := range e.all(kind, "") {
		if own := document.Get("metadata", "namespace").Text(); nameOf(document) == name && (own == "" || own == namespace) {
			return document
		}
	}
	return nil
}

// lookUp returns an object from the files, or else from the user's cluster. It returns nil if neither has the object, or if reading it is forbidden. It also
// returns the object's document if the object is in the files.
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
