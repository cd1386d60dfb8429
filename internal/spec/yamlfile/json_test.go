package yamlfile_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"a\/b": "\ud83d\ude00", "<<": "yes", "n": [1e3, -0.5, null, true, "! 1"]}`: `[{"a/b": "😀", "<<": "yes", "n": [1000, -0.5, null, true, "! 1"]}]`,
		"\ufeff{\r\n\t\"a\"\r\n\t: 1\r\n}{\"a\": 2}\n[3]\n":                          `[{"a": 1}, {"a": 2}, [3]]`,
		"\xff\xfe{\x00}\x00{\x00}\x00":                                               `[{}, {}]`,
		"{\"a\": 1}\n---\n{a: 2} # YAML\n":                                           `[{"a": 1}, {"a": 2}]`,
	} {
		documents, err := yamlfile.Read("f.json", strings.NewReader(text))
		require.NoError(t, err, text)
		var values []any
		for _, document := range documents {
			value, err := document.Value(nil, yamlfile.Rules{})
			require.NoError(t, err)
			values = append(values, value)
		}
		got, _ := json.Marshal(values)
		assert.JSONEq(t, want, string(got))
	}
	for want, text := range map[string]string{
		"f.json:3: this is not valid JSON: unexpected EOF":              "{\n\"a\": [\n1",
		"f.json:3: the key \"a\" appears twice; it was first on line 2": "{\n\"a\": 1,\n\"a\": 2}",
		"nested deeper than the limit":                                  strings.Repeat("[", 1<<20),
	} {
		_, err := yamlfile.Read("f.json", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestAnyTextInJSONIsKept(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		key, text := rapid.String().Draw(t, "key"), rapid.String().Draw(t, "text")
		data, _ := json.MarshalIndent(map[string]string{key: text}, "", "\t")
		document, err := yamlfile.ReadOne("f", strings.NewReader(string(data)))
		require.NoError(t, err)
		assert.Equal(t, text, document.Get(key).Text())
		assert.Equal(t, 2, document.Get(key).Line)
	})
}
