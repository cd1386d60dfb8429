// Package schemas makes the JSON Schemas of the files that users write.
package schemas

import (
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Formats maps the name of each schema to a value of the Go type that defines the file's format.
var Formats = map[string]any{"scenario": scenario.File{}, "golden": scenario.Golden{}, "profile": profile.Profile{}, "component": component.File{}}

// Of returns the text of the named schema.
func Of(name string) ([]byte, error) {
	reflector := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, Mapper: func(t reflect.Type) *jsonschema.Schema {
		switch t {
		case reflect.TypeFor[resource.Quantity]():
			return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}}}
		case reflect.TypeFor[metav1.Time]():
			return &jsonschema.Schema{Type: "string"}
		}
		return nil
	}}
	data, err := json.MarshalIndent(reflector.Reflect(Formats[name]), "", "  ")
	return append(data, '\n'), err
}
