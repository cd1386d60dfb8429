package helmrelease

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

func TestValues(t *testing.T) {
	const (
		flux = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec: "
		argo = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec:\n  source:\n    helm: "
		data = "\n---\n{kind: ConfigMap, metadata: {name: m}, data: {values.yaml: '{a: 1, b: 1, c: 1}', one: '3'}}"
	)
	for name, c := range map[string]struct {
		text, want string
		unread     int
	}{
		"Flux's order": {
			text: flux + "{values: {b: 2, c: 2}, valuesFrom: [{kind: ConfigMap, name: m, valuesKey: one, targetPath: c}, {kind: ConfigMap, name: m}]}" + data,
			want: "{a: 1, b: 2, c: 3}",
		},
		"a Secret":             {text: flux + "{valuesFrom: [{kind: Secret, name: m}]}" + data, want: "null", unread: 1},
		"an object, and text":  {text: argo + "{values: 'a: 1', valuesObject: {b: 2}}", want: "{b: 2}"},
		"parameters":           {text: argo + `{values: 'a: [x, z]', parameters: [{name: 'a[1].b\.c', value: '2'}, {name: d, value: '1.10'}]}`, want: "{a: [x, {b.c: 2}], d: '1.10'}"},
		"a parameter, as text": {text: argo + "{parameters: [{name: a, value: 'true', forceString: true}]}", want: "{a: 'true'}"},
		"a template": {
			text: "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nspec: {template: {spec: {source: {helm: {valuesObject: {a: '{{ .a }}'}}}}}}",
			want: "null", unread: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			documents, err := yamlfile.Read("f", strings.NewReader(c.text))
			require.NoError(t, err)
			releases := In(documents[0], documents)
			require.Len(t, releases, 1)
			values, err := releases[0].Values.Value(nil, yamlfile.Rules{})
			require.NoError(t, err)
			got, _ := yaml.Marshal(values)
			assert.YAMLEq(t, c.want, string(got))
			assert.Len(t, releases[0].Unread, c.unread)
		})
	}
}
