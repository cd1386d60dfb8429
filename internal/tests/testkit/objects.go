package testkit

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Objects parses one object from each YAML text.
func Objects(t testing.TB, texts ...string) (objects []*unstructured.Unstructured) {
	t.Helper()
	for _, text := range texts {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(text), object), text)
		objects = append(objects, object)
	}
	return objects
}

// Fields parses a YAML map, which need not be a complete object.
func Fields(t require.TestingT, text string) (fields map[string]any) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &fields), text)
	return fields
}
