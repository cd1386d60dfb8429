package fakes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/fakes/appwrapper"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kueue"
	"github.com/seatrial-k8s/seatrial/internal/fakes/mcad"
	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

type schema = apiextensionsv1.JSONSchemaProps

// The generated CRDs must have each field of upstream's, with the same constraints unless the field is refused.
// CEL rules and pod templates are checked by the fakes' webhooks instead, which testdata/edges compares with the real ones.
func TestSchemasAreAsStrictAsUpstreams(t *testing.T) {
	for _, tc := range []struct {
		model                   *sim.Model
		module, version, folder string
	}{
		{kueue.Model, "sigs.k8s.io/kueue", "v0.19.2", "config/components/crd/bases"},
		{ray.NewModel(nil), "github.com/ray-project/kuberay/ray-operator", "v1.8.0", "config/crd/bases"},
		{appwrapper.Model, "github.com/project-codeflare/appwrapper", "v1.2.3", "config/crd/bases"},
		{
			mcad.NewModel(kube.KindOf(mcad.APIVersion, "AppWrapper"), kube.KindOf(mcad.QuotaAPIVersion, "QuotaSubtree")),
			"github.com/project-codeflare/multi-cluster-app-dispatcher", "v1.40.0", "config/crd/bases",
		},
	} {
		t.Run(tc.model.Name, func(t *testing.T) {
			t.Parallel()
			module, err := build.ModuleDir(t.Context(), tc.module, tc.version)
			require.NoError(t, err)
			for _, ours := range tc.model.CRDs() {
				data, err := os.ReadFile(filepath.Join(module, tc.folder, ours.Spec.Group+"_"+ours.Spec.Names.Plural+".yaml"))
				require.NoError(t, err)
				var theirs apiextensionsv1.CustomResourceDefinition
				require.NoError(t, yaml.Unmarshal(data, &theirs))
				assert.Equal(t, theirs.Spec.Scope, ours.Spec.Scope, ours.Name)
				for _, version := range ours.Spec.Versions {
					if slices.Contains(tc.model.RefusedKinds, kube.KindOf(ours.Spec.Group+"/"+version.Name, ours.Spec.Names.Kind)) {
						continue
					}
					i := slices.IndexFunc(theirs.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version.Name })
					require.GreaterOrEqual(t, i, 0, ours.Name)
					compare(t, ours.Spec.Names.Kind+"/"+version.Name, theirs.Spec.Versions[i].Schema.OpenAPIV3Schema, version.Schema.OpenAPIV3Schema)
				}
			}
		})
	}
}

func compare(t *testing.T, path string, theirs, ours *schema) {
	if strings.HasPrefix(ours.Description, kube.RefusalPrefix) || strings.HasPrefix(ours.Description, kube.CoreTypePrefix) {
		return
	}
	// No scenario writes a status, so its fields only have to exist.
	if strings.Contains(path, ".status") {
		if ours.Properties == nil && ours.Items == nil {
			return
		}
	} else if want, got := constraints(theirs), constraints(ours); want != got {
		t.Errorf("%s\n  upstream: %s\n  the fake: %s", path, want, got)
	}
	for name, property := range theirs.Properties {
		own, exists := ours.Properties[name]
		if exists {
			compare(t, path+"."+name, &property, &own)
		} else {
			t.Errorf("%s lacks %s", path, name)
		}
	}
	if theirs.Items != nil && ours.Items != nil {
		compare(t, path+"[]", theirs.Items.Schema, ours.Items.Schema)
	}
	if theirs.AdditionalProperties != nil && ours.AdditionalProperties != nil {
		compare(t, path+"[]", theirs.AdditionalProperties.Schema, ours.AdditionalProperties.Schema)
	}
}

func constraints(s *schema) string {
	kept := schema{
		Type: s.Type, Enum: s.Enum, Minimum: s.Minimum, Maximum: s.Maximum, MaxLength: s.MaxLength, MinItems: s.MinItems, MaxItems: s.MaxItems,
		MaxProperties: s.MaxProperties, XListMapKeys: s.XListMapKeys, XEmbeddedResource: s.XEmbeddedResource, XPreserveUnknownFields: s.XPreserveUnknownFields,
	}
	// The patterns for a quantity are equivalent but spelt differently. A pattern for a name already excludes the empty string.
	if !s.XIntOrString {
		kept.Pattern = s.Pattern
	}
	if s.Pattern == "" {
		kept.MinLength = s.MinLength
	}
	// A default of {} only makes the defaults inside the object apply.
	if s.Default != nil && string(s.Default.Raw) != "{}" {
		kept.Default = s.Default
	}
	// A field with a default is never absent.
	kept.Required = slices.DeleteFunc(slices.Sorted(slices.Values(s.Required)), func(name string) bool { return s.Properties[name].Default != nil })
	text, _ := yaml.Marshal(kept)
	return fmt.Sprint(strings.Fields(string(text)))
}
