package manifests

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// early are the kinds that other objects depend on, in the order of those dependencies.
// late are the webhooks, which would otherwise be called for other objects before their servers run.
var (
	early = []string{
		"CustomResourceDefinition", "Namespace", "PriorityClass", "RuntimeClass", "StorageClass", "ServiceAccount",
		"ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding", "ConfigMap", "Secret", "LimitRange", "ResourceQuota",
		"PersistentVolume", "PersistentVolumeClaim", "Service",
		"Topology", "ResourceFlavor", "AdmissionCheck", "WorkloadPriorityClass", "Cohort", "ClusterQueue", "LocalQueue",
		"Queue", "QuotaSubtree", "ClusterTrainingRuntime", "TrainingRuntime", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	}
	late = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
)

// InOrder returns objects in an order in which they can be applied.
func InOrder(documents []*yamlfile.Node) []*yamlfile.Node {
	rank := func(document *yamlfile.Node) int {
		kind := document.Get("kind").Text()
		if i := slices.Index(early, kind); i >= 0 {
			return i - len(early)
		}
		return 1 + slices.Index(late, kind)
	}
	return slices.SortedStableFunc(slices.Values(documents), func(a, b *yamlfile.Node) int { return cmp.Compare(rank(a), rank(b)) })
}

// withoutCopies drops duplicate objects. Two different objects of the same name are an error, because only one could be applied.
func withoutCopies(documents []*yamlfile.Node) (distinct []*yamlfile.Node, _ error) {
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	seen := map[identity]*yamlfile.Node{}
	for _, document := range documents {
		id := identity{
			kind:      schema.FromAPIVersionAndKind(document.Get("apiVersion").Text(), document.Get("kind").Text()).GroupKind(),
			namespace: document.Get("metadata", "namespace").Text(), name: document.Get("metadata", "name").Text(),
		}
		switch first := seen[id]; {
		case first == nil || id.name == "":
			seen[id] = document
			distinct = append(distinct, document)
		case equal(first, document):
		case first.Pos == document.Pos:
			return nil, document.Errorf("the %s %s comes twice from here, and differs; name the files of one cluster, or give seatrial check its variables with --var", id.kind.Kind, id.name)
		default:
			return nil, document.Errorf("the %s %s is also at %s, and differs there; if these are overlays, name one of them", id.kind.Kind, id.name, first.Pos)
		}
	}
	return distinct, nil
}

// shareMetadata merges the labels and annotations that deliveries added to the copies of a cluster-scoped object, so that the copies compare equal.
// It skips Namespaces, whose copies must really agree, because their labels decide which queues they may use.
func (s *Set) shareMetadata() {
	copies := map[string][]*yamlfile.Node{}
	for _, document := range s.Documents {
		if kind := document.Get("kind").Text(); s.deliveredBy[document] != nil && kind != "Namespace" && isClusterWide(document) && document.Get("metadata").IsMap() {
			_, id := nameOf(document)
			copies[id] = append(copies[id], document.Get("metadata"))
		}
	}
	for _, all := range copies {
		merged := yamlfile.Merge(all...)
		for _, metadata := range all {
			*metadata = *merged.Clone()
		}
	}
}

func equal(a, b *yamlfile.Node) bool {
	return b != nil && a.Text() == b.Text() && len(a.Fields) == len(b.Fields) && slices.EqualFunc(a.Items, b.Items, equal) &&
		!slices.ContainsFunc(a.Fields, func(field yamlfile.Field) bool { return !equal(field.Value, b.Get(field.Key)) })
}

// Object converts a document to an object, without evaluating expressions. It drops the fields that an API server wrote into an exported object.
func Object(document *yamlfile.Node) (*unstructured.Unstructured, error) {
	metadata := document.Get("metadata")
	if err := checkType(document); err != nil {
		return nil, err
	}
	if metadata.Get("name").Text()+metadata.Get("generateName").Text() == "" {
		return nil, document.Errorf("this %s needs metadata.name", document.Get("kind").Text())
	}
	document.Remove("status")
	metadata.Get("annotations").Remove(corev1.LastAppliedConfigAnnotation)
	if metadata.Get("uid") != nil {
		metadata.Remove("ownerReferences", "finalizers", "deletionTimestamp", "deletionGracePeriodSeconds")
	}
	metadata.Remove("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
	if _, err := metadata.Value(reflect.TypeFor[metav1.ObjectMeta](), yamlfile.Rules{}); err != nil {
		return nil, err
	}
	return convert(document)
}

func checkType(document *yamlfile.Node) error {
	if document.Get("apiVersion").Text() == "" || document.Get("kind").Text() == "" {
		return document.Errorf("an object needs apiVersion and kind")
	}
	return nil
}

func convert(document *yamlfile.Node) (*unstructured.Unstructured, error) {
	if err := checkType(document); err != nil {
		return nil, err
	}
	body, err := document.Value(nil, yamlfile.Rules{})
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: body.(map[string]any)}, nil
}
