package sim

import (
	"reflect"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// nameFormats are the values of the tag "name".
var nameFormats = map[string]struct {
	pattern   string
	maxLength int64
}{
	"label":     {`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`, 63},
	"subdomain": {`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`, 253},
}

// applyTags adds the validation that a field's tags ask for. CustomKind lists them.
func applyTags(property *schemaProps, tag reflect.StructTag) {
	if value, ok := tag.Lookup("default"); ok {
		property.Default = new(tagValue(value, property.Type))
	}
	if values, ok := tag.Lookup("enum"); ok {
		for value := range strings.SplitSeq(values, "|") {
			property.Enum = append(property.Enum, tagValue(value, property.Type))
		}
	}
	applyBounds(property, tagNumber(tag, "min"), tagNumber(tag, "max"))
	if format, ok := nameFormats[tag.Get("name")]; ok {
		property.Pattern = format.pattern
		property.MaxLength = &format.maxLength
	}
	if keys, ok := tag.Lookup("key"); ok {
		property.XListType = new("map")
		property.XListMapKeys = strings.Split(keys, ",")
	}
	if tag.Get("immutable") == "true" {
		property.XValidations = apiextensionsv1.ValidationRules{{Rule: "self == oldSelf", Message: "field is immutable"}}
	}
	if tag.Get("embedded") == "true" {
		property.XEmbeddedResource = true
	}
}

// applyBounds limits the size of a list, a map or a string, or the value of a number. Either bound may be nil.
func applyBounds(property *schemaProps, least, most *int64) {
	switch property.Type {
	case "array":
		property.MinItems, property.MaxItems = least, most
	case "object":
		property.MinProperties, property.MaxProperties = least, most
	case "string":
		property.MinLength, property.MaxLength = least, most
	default:
		if least != nil {
			property.Minimum = new(float64(*least))
		}
		if most != nil {
			property.Maximum = new(float64(*most))
		}
	}
}

func tagNumber(tag reflect.StructTag, key string) *int64 {
	number, err := strconv.ParseInt(tag.Get(key), 10, 64)
	if err != nil {
		return nil
	}
	return &number
}

func tagValue(text, schemaType string) apiextensionsv1.JSON {
	if schemaType == "string" {
		text = strconv.Quote(text)
	}
	return apiextensionsv1.JSON{Raw: []byte(text)}
}

// isRequired reports whether a struct's field is required in the schema. Kubernetes' own types have no tag for that.
// Their fields are required unless they have omitempty or are pointers.
func isRequired(holder reflect.Type, field reflect.StructField) bool {
	if !strings.HasPrefix(holder.PkgPath(), "k8s.io/") {
		return field.Tag.Get("required") == "true"
	}
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	// The sources of a projected volume are marked optional only in a comment.
	return options == "" && field.Type.Kind() != reflect.Pointer && name != "sources"
}
