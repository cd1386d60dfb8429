package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Document is one object of a configuration.
type Document struct {
	*yamlfile.Node
	Kind            kube.Kind
	Namespace, Name string
}

// NewDocument reads an object's kind and name. The default namespace is default.
func NewDocument(node *yamlfile.Node) *Document {
	return &Document{
		Node: node, Kind: kube.KindOf(node.Get("apiVersion").Text(), node.Get("kind").Text()),
		Namespace: cmp.Or(node.Get("metadata", "namespace").Text(), metav1.NamespaceDefault), Name: node.Get("metadata", "name").Text(),
	}
}

// NodeOf converts an object that is not in the files to a YAML node. Every field gets the given position.
func NodeOf(object map[string]any, at yamlfile.Pos) (*yamlfile.Node, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	node, err := yamlfile.ReadOne(at.File, bytes.NewReader(data))
	if err == nil {
		manifests.Place(node, at)
	}
	return node, err
}

func (d *Document) String() string {
	// Omit the namespace that kustomize adds to cluster-scoped custom resources.
	if manifests.IsClusterWide(d.Kind.GroupKind()) {
		return d.Kind.Kind + " " + d.Name
	}
	return d.Kind.Kind + " " + path.Join(d.Get("metadata", "namespace").Text(), d.Name)
}

// At returns the position of a field, such as spec.flavors[0].name. If the field is missing, it returns the position of the nearest parent.
func (d *Document) At(field string) yamlfile.Pos {
	at, _ := d.Find(field)
	return at
}

// DecodeSpec decodes the spec into target. It ignores errors, because the API server later reports them with a better message.
func (d *Document) DecodeSpec(target any) {
	if spec, err := d.Get("spec").Value(nil, yamlfile.Rules{}); err == nil {
		data, _ := json.Marshal(spec)
		_ = json.Unmarshal(data, target)
	}
}

// Documents are the objects of a configuration.
type Documents []*Document

// NewDocuments calls NewDocument for each node.
func NewDocuments(nodes []*yamlfile.Node) Documents { return lists.Map(nodes, NewDocument) }

// Find returns the object with the given kind and name, or nil.
func (all Documents) Find(kind, name string) *Document {
	return lists.Find(all, func(d *Document) bool { return d.Kind.Kind == kind && d.Name == name })
}

// NamesOf returns the names of the objects of a kind.
func (all Documents) NamesOf(kind string) (names []string) {
	for _, d := range all {
		if d.Kind.Kind == kind {
			names = append(names, d.Name)
		}
	}
	return names
}

// Nodes returns the documents as they were read.
func (all Documents) Nodes() []*yamlfile.Node {
	return lists.Map(all, func(d *Document) *yamlfile.Node { return d.Node })
}

// Identity identifies an object regardless of its API version.
type Identity struct {
	kind            schema.GroupKind
	namespace, name string
}

// IdentityOf returns an object's identity. It ignores the namespace of a cluster-scoped kind, because kustomize may have added one.
func IdentityOf(kind kube.Kind, namespace, name string) Identity {
	if manifests.IsClusterWide(kind.GroupKind()) {
		namespace = ""
	}
	return Identity{kind.GroupKind(), cmp.Or(namespace, metav1.NamespaceDefault), name}
}

// ByIdentity indexes the documents. Objects with the same generateName get a suffix, in their order.
func (all Documents) ByIdentity() map[Identity]*Document {
	objects := map[Identity]*Document{}
	for _, d := range all {
		id := IdentityOf(d.Kind, d.Namespace, d.Name+d.Get("metadata", "generateName").Text())
		for objects[id] != nil {
			id.name += "+"
		}
		objects[id] = d
	}
	return objects
}
