package sim

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// CustomKind is a kind whose CRD is generated from a Go type.
//
// Besides json, its fields may have these tags:
//
//	sim:"ignored", sim:"refused"  a field without this tag is modelled
//	required:"true"
//	default:"VALUE"
//	enum:"A|B"
//	min:"N", max:"N"              of a number, or of the size of a list, a map or a string
//	name:"label"                  or "subdomain": the string is such a DNS name
//	key:"A,B"                     no two entries of the list have the same values in these fields
//	immutable:"true"
//	embedded:"true"               the field holds an object with apiVersion and kind
type CustomKind struct {
	Kind          kube.Kind
	Type          reflect.Type
	ClusterScoped bool
	// Labels are the labels of its CRD.
	Labels map[string]string
	// InstalledByOthers is set if a real component installs the kind's CRD.
	InstalledByOthers bool
	// InlineStatus is set if the kind has no status subresource.
	InlineStatus bool
	// ToStored and FromStored convert an object in place between an older version and the stored one, if their fields differ.
	// A model lists the stored version of a kind first, and its fake sees only that version.
	ToStored, FromStored func(object *kube.Object)
}

// RefusedKind is the Go type of a kind that gets a CRD only so that its fake can refuse it by name.
type RefusedKind struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]any `json:"spec,omitempty" sim:"refused"`
}

type schemaProps = apiextensionsv1.JSONSchemaProps

const quantityPattern = `^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$`

var intOrString = []schemaProps{{Type: "integer"}, {Type: "string"}}

// fixedSchemas has the types whose schema is not generated. A pod's full schema would slow every start and every write, so the schema of a pod
// template preserves unknown fields. Its description names the Go type, so that the matcher can still check the fields.
var fixedSchemas = map[reflect.Type]schemaProps{
	reflect.TypeFor[resource.Quantity]():      {XIntOrString: true, AnyOf: intOrString, Pattern: quantityPattern},
	reflect.TypeFor[intstr.IntOrString]():     {XIntOrString: true, AnyOf: intOrString},
	reflect.TypeFor[metav1.Time]():            {Type: "string", Format: "date-time"},
	reflect.TypeFor[metav1.MicroTime]():       {Type: "string", Format: "date-time"},
	reflect.TypeFor[metav1.Duration]():        {Type: "string"},
	reflect.TypeFor[any]():                    {XPreserveUnknownFields: new(true)},
	reflect.TypeFor[map[string]any]():         {Type: "object", XPreserveUnknownFields: new(true)},
	reflect.TypeFor[runtime.RawExtension]():   {Type: "object", XPreserveUnknownFields: new(true)},
	reflect.TypeFor[metav1.ObjectMeta]():      {Type: "object", XPreserveUnknownFields: new(true)},
	reflect.TypeFor[corev1.PodTemplateSpec](): {Type: "object", XPreserveUnknownFields: new(true), Description: kube.CoreTypePrefix + "PodTemplateSpec"},
}

// CRDs generates the model's CRDs. Kinds that differ only in their version share one CRD, and the first of them is the storage version.
func (m *Model) CRDs() []*apiextensionsv1.CustomResourceDefinition {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range m.Kinds {
		if kind.InstalledByOthers {
			continue
		}
		resource, _ := meta.UnsafeGuessKindToResource(kind.Kind)
		name := resource.GroupResource().String()
		version := m.crdVersion(kind)
		if i := slices.IndexFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == name }); i >= 0 {
			crds[i].Spec.Versions = append(crds[i].Spec.Versions, version)
			continue
		}
		version.Storage = true
		crd := &apiextensionsv1.CustomResourceDefinition{
			// A group under k8s.io needs this annotation.
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: kind.Labels, Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a simulation"}},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: kind.Kind.Group, Scope: apiextensionsv1.NamespaceScoped,
				Names:    apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind.Kind, Plural: resource.Resource},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{version},
			},
		}
		if kind.ClusterScoped {
			crd.Spec.Scope = apiextensionsv1.ClusterScoped
		}
		crds = append(crds, crd)
	}
	return crds
}

func (m *Model) crdVersion(kind CustomKind) apiextensionsv1.CustomResourceDefinitionVersion {
	root := m.schemaOf(kind.Type)
	root.Properties["metadata"] = schemaProps{Type: "object"}
	version := apiextensionsv1.CustomResourceDefinitionVersion{
		Name: kind.Kind.Version, Served: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
	}
	if _, hasStatus := root.Properties["status"]; hasStatus && !kind.InlineStatus {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	return version
}

func (m *Model) schemaOf(t reflect.Type) schemaProps {
	if fixed, ok := fixedSchemas[t]; ok {
		return fixed
	}
	switch t.Kind() {
	case reflect.Pointer:
		return m.schemaOf(t.Elem())
	case reflect.String:
		return schemaProps{Type: "string"}
	case reflect.Bool:
		return schemaProps{Type: "boolean"}
	case reflect.Float32, reflect.Float64:
		return schemaProps{Type: "number"}
	case reflect.Int32:
		return schemaProps{Type: "integer", Format: "int32"}
	case reflect.Slice:
		return schemaProps{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(m.schemaOf(t.Elem()))}}
	case reflect.Map:
		return schemaProps{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(m.schemaOf(t.Elem()))}}
	case reflect.Struct:
		return m.structSchema(t)
	default:
		return schemaProps{Type: "integer"}
	}
}

func (m *Model) structSchema(t reflect.Type) schemaProps {
	object := schemaProps{Type: "object", Properties: map[string]schemaProps{}}
	for name, field := range yamlfile.JSONFields(t) {
		property := m.schemaOf(field.Type)
		applyTags(&property, field.Tag)
		if isRequired(t, field) {
			object.Required = append(object.Required, name)
		}
		if field.Tag.Get("sim") == "refused" {
			property.Description = kube.RefusalPrefix + m.unmodelled("this field").Error()
		}
		object.Properties[name] = property
	}
	slices.Sort(object.Required)
	return object
}
