package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

type anyObject struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
}

// objects reads a file name, one object or a list of these.
func (l *loader) objects(node *yamlfile.Node, verb Verb, with map[string]any) ([]Object, error) {
	var objects []Object
	for _, entry := range entriesOf(node) {
		documents, err := l.documents(entry)
		if err != nil {
			return nil, err
		}
		documents = yamlfile.UnwrapLists(documents)
		if len(documents) == 0 {
			return nil, entry.Errorf("%s holds no object", strings.TrimSpace("this "+entry.Text()))
		}
		for _, document := range documents {
			object, err := l.object(document, verb)
			if err != nil {
				return nil, err
			}
			object.With = with
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// entriesOf returns the items of a list, and any other node as a list of one.
func entriesOf(node *yamlfile.Node) []*yamlfile.Node {
	if node.IsList() {
		return node.Items
	}
	return []*yamlfile.Node{node}
}

func (l *loader) documents(entry *yamlfile.Node) ([]*yamlfile.Node, error) {
	switch {
	case entry.IsMap():
		return []*yamlfile.Node{entry}, nil
	case entry.Text() == "":
		return nil, entry.Errorf("want a file name or an object")
	case isTemplate(entry.Text()):
		return nil, entry.Errorf("a file name takes no expression; choose between steps with when")
	case l.manifests[entry.Text()] != nil:
		return l.manifests[entry.Text()].Clone().Items, nil
	case l.isTree(entry):
		return l.readTree(entry)
	}
	return read(l, entry.Text(), entry.Pos, yamlfile.Read)
}

func (l *loader) object(node *yamlfile.Node, verb Verb) (Object, error) {
	if !node.IsMap() {
		return Object{}, node.Errorf("want an object with apiVersion and kind")
	}
	writes := verb == Apply || verb == Reject
	if isExport(node) {
		stripExport(node, writes)
	}
	rules := l.rules()
	gvk := schema.FromAPIVersionAndKind(node.Get("apiVersion").Text(), node.Get("kind").Text())
	goType, err := l.typeOf(gvk)
	if err != nil {
		return Object{}, node.Get("kind").Errorf("%w", err)
	}
	if err := l.checkMetric(node, gvk, verb); err != nil {
		return Object{}, err
	}
	if gvk.Kind == "Secret" {
		if err := l.checkSecret(node); err != nil {
			return Object{}, err
		}
	}
	// Unknown fields are allowed in two cases. The Go types of custom kinds omit fields, and a reject step may test a field that does not exist.
	rules.IsPartial = func(t reflect.Type) bool {
		return verb == Reject || verb == rejectedPatch || !strings.HasPrefix(t.PkgPath(), "k8s.io/")
	}
	body, err := node.Value(goType, rules)
	metadata := node.Get("metadata")
	switch {
	case err != nil:
		return Object{}, err
	case node.Get("apiVersion").Text() == "" || gvk.Kind == "":
		return Object{}, node.Errorf("an object needs apiVersion and kind")
	case writes && metadata.Get("name").Text()+metadata.Get("generateName").Text()+metadata.Text() == "":
		return Object{}, node.Errorf("this %s needs metadata.name", gvk.Kind)
	case verb == Logs && gvk.Kind != "Pod":
		return Object{}, node.Errorf("logs selects pods, and this is a %s", gvk.Kind)
	}
	object := Object{Pos: node.Pos, Body: body.(map[string]any), written: writes || verb == Patch || verb == rejectedPatch}
	if path, err := checkAnnotations(body); err != nil && object.written {
		at, _ := node.Find(path)
		return Object{}, at.Errorf("%w", err)
	}
	return object, nil
}

func (l *loader) typeOf(kind schema.GroupVersionKind) (reflect.Type, error) {
	if goType := l.known.Types[kind]; goType != nil {
		return goType, nil
	}
	for known := range l.known.Types {
		if strings.EqualFold(known.Kind, kind.Kind) && known.GroupVersion() == kind.GroupVersion() {
			return nil, fmt.Errorf("unknown kind %q; did you mean %q?", kind.Kind, known.Kind)
		}
	}
	return reflect.TypeFor[anyObject](), nil
}

// checkSecret must run before the other checks, because their messages would quote a Secret's value.
func (l *loader) checkSecret(node *yamlfile.Node) error {
	for _, data := range []*yamlfile.Node{node.Get("data"), node.Get("stringData")} {
		if data.IsNull() {
			continue
		}
		if !data.IsMap() && !isTemplate(data.Text()) {
			return data.Errorf("a Secret's data is a map")
		}
		for _, field := range data.Fields {
			if _, err := field.Value.Value(reflect.TypeFor[string](), yamlfile.Rules{}); err != nil {
				return field.Errorf("the Secret's %s is not text; put quotes around it", field.Key)
			}
		}
	}
	return nil
}

// isExport reports whether an object looks like the output of kubectl get.
func isExport(node *yamlfile.Node) bool {
	uid := node.Get("metadata", "uid").Text()
	return uid != "" && !isTemplate(uid) && node.Get("metadata", "creationTimestamp").Text() != ""
}

// stripExport removes the fields that are only valid in the cluster from which an object was exported.
func stripExport(node *yamlfile.Node, writes bool) {
	metadata, spec := node.Get("metadata"), node.Get("spec")
	metadata.Remove("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink", "namespace",
		"ownerReferences", "finalizers", "deletionTimestamp", "deletionGracePeriodSeconds")
	metadata.Get("annotations").Remove("kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
		annotationDomain+"/name")
	if writes {
		node.Remove("status")
	}
	switch node.Get("kind").Text() {
	case "Job":
		if spec.Get("manualSelector").Text() != "true" {
			spec.Remove("selector")
			for _, labels := range []*yamlfile.Node{metadata.Get("labels"), spec.Get("template", "metadata", "labels")} {
				labels.Remove("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
			}
		}
	case "Pod":
		spec.Remove("nodeName", "priority")
	case "Service":
		if !slices.Contains([]string{"", "None"}, spec.Get("clusterIP").Text()) {
			spec.Remove("clusterIP", "clusterIPs")
		}
	}
}

// Mentions reports whether a text occurs in any of the scenario's objects, cases or arguments.
func (s *Scenario) Mentions(text string) bool {
	written := []any{s.Cases, s.File.Values, s.Files}
	for _, step := range s.AllSteps() {
		written = append(written, step.With)
		for _, object := range step.Objects {
			written = append(written, object.Body)
		}
		for _, include := range step.Includes {
			written = append(written, include.With)
		}
	}
	return strings.Contains(fmt.Sprint(written), text)
}
