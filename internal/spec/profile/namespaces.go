package profile

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Namespaces is the metadata that each namespace of a scenario gets.
type Namespaces struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// checkNamespaces reports invalid labels and annotations with their line in the profile. The API server would reject them in every scenario.
func checkNamespaces(namespaces *yamlfile.Node) error {
	var problems []error
	for _, section := range []string{"labels", "annotations"} {
		for _, entry := range namespaces.Get(section).Entries() {
			var reasons []string
			if section == "labels" {
				reasons = slices.Concat(validation.IsQualifiedName(entry.Key), validation.IsValidLabelValue(entry.Value.Text()))
			} else {
				reasons = validation.IsQualifiedName(strings.ToLower(entry.Key))
			}
			if strings.HasPrefix(entry.Key, "seatrial.test/") || entry.Key == corev1.LabelMetadataName {
				reasons = append(reasons, "the run sets this key itself, so choose another")
			}
			if len(reasons) > 0 {
				problems = append(problems, entry.Errorf("namespaces.%s: %s: %s", section, entry.Key, strings.Join(reasons, "; ")))
			}
		}
	}
	return errors.Join(problems...)
}
