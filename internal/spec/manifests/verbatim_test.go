package manifests

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestParseReadsValuesAsKubectlDoes(t *testing.T) {
	for name, spec := range map[string]string{
		"repeated keys":    "{a: 1, b: {c: 2, c: 3}, a: 4}",
		"booleans":         `{a: yes, b: Off, c: y, d: "no", e: yEs, f: !!str on, on: true}`,
		"tags":             "{a: !custom 1, b: !custom {c: d}, e: =, f: !!binary aGk=}",
		"numbers":          "{a: 0644, b: 0x10, c: 1.0, d: 1e3, e: 18446744073709551615, f: -1, 8080: g}",
		"times and nulls":  "{a: 2020-01-02, b: 2020-01-02T03:04:05Z, c: ~, d: }",
		"aliases":          "{a: &a {b: no}, c: &c {b: 1, d: 2}, e: {<<: *a, <<: *c, f: 3}, g: &g key, h: {*g : 1}}",
		"a file over 4MiB": "{a: " + strings.Repeat("b", 5<<20) + "}",
	} {
		t.Run(name, func(t *testing.T) {
			text := []byte("apiVersion: v1\nkind: Thing\nspec: " + spec)
			want, err := yaml.YAMLToJSON(text)
			require.NoError(t, err)
			objects, err := Parse("file.yaml", text)
			require.NoError(t, err)
			got, err := json.Marshal(objects)
			require.NoError(t, err)
			assert.JSONEq(t, "["+string(want)+"]", string(got))
		})
	}
}

func TestParseReadsEachFormOfFile(t *testing.T) {
	const a, b = `{"apiVersion": "v1", "kind": "A"}`, `{"apiVersion": "v1", "kind": "B"}`
	for name, text := range map[string]string{
		"a BOM and CRLF":   "\ufeff---\r\n" + a + "\r\n---\r\n# empty\r\n---\r\n" + b + "\r\n",
		"a stream of JSON": "\ufeff" + a + "\n" + b,
		"nested Lists":     "{kind: List, items: [" + a + ", {kind: BList, items: [" + b + "]}]}",
	} {
		objects, err := Parse("file.yaml", []byte(text))
		require.NoError(t, err, name)
		require.Len(t, objects, 2, name)
		assert.Equal(t, "AB", objects[0].GetKind()+objects[1].GetKind(), name)
	}
	_, err := Parse("file.yaml", []byte(a+"\n---\nkind: B"))
	assert.EqualError(t, err, "file.yaml:3: an object needs apiVersion and kind")
}
