package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// Replacements gives modules the versions to build with. In YAML it is a map from a module's path to a version.
// In Go it is a sorted list of MODULE@VERSION with spaces between them, so that releases and programs can be compared and used as keys.
type Replacements string

// All returns each module with its version.
func (r Replacements) All() map[string]string {
	versions := map[string]string{}
	for entry := range strings.FieldsSeq(string(r)) {
		module, version, _ := strings.Cut(entry, "@")
		versions[module] = version
	}
	return versions
}

var (
	modulePath    = regexp.MustCompile(`^\w[\w.~/-]*$`)
	moduleVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+[\w.+-]*$`)
)

// UnmarshalJSON reads the map.
func (r *Replacements) UnmarshalJSON(data []byte) error {
	var versions map[string]string
	if json.Unmarshal(data, &versions) != nil {
		return errors.New("want a map from a module to its version, such as {example.com/apis: v1.2.3}")
	}
	var entries []string
	for _, module := range slices.Sorted(maps.Keys(versions)) {
		if !modulePath.MatchString(module) || !moduleVersion.MatchString(versions[module]) {
			return fmt.Errorf("want a module's path and a version such as v1.2.3, got %s: %s", module, versions[module])
		}
		entries = append(entries, module+"@"+versions[module])
	}
	*r = Replacements(strings.Join(entries, " "))
	return nil
}

// MarshalJSON writes the map.
func (r Replacements) MarshalJSON() ([]byte, error) { return json.Marshal(r.All()) }

// JSONSchema describes the map.
func (Replacements) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "string"}}
}
