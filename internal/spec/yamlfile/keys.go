package yamlfile

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

var fieldsOfType sync.Map

// JSONFields returns a struct's fields by their JSON names, with those of inlined structs.
func JSONFields(structType reflect.Type) map[string]reflect.StructField {
	if cached, ok := fieldsOfType.Load(structType); ok {
		return cached.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for field := range structType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, JSONFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field
		}
	}
	fieldsOfType.Store(structType, fields)
	return fields
}

// Suggest returns a hint for an error message. The hint names the known word that was probably meant, or else lists all known words.
func Suggest(word string, known []string) string {
	const longestName = 100
	best, distance := "", min(3, len(word)/2+1)
	for _, candidate := range known {
		if len(word) > longestName {
			break
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < distance {
			best, distance = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "none is known"
	}
	return "known: " + strings.Join(known, ", ")
}
