package pretend

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/node"
)

// reference is a ConfigMap or a Secret that a pod uses, with the keys that it names.
type reference struct {
	kind, name string
	optional   *bool
	keys       []string
}

// require returns an error for the first object or key that is missing and not optional.
func (r Runner) require(references []reference) error {
	for _, ref := range references {
		if ptr.Deref(ref.optional, false) {
			continue
		}
		keys, found := r.Node.Keys(ref.kind, r.Pod.Namespace, ref.name)
		if !found {
			return fmt.Errorf("%s %q not found", strings.ToLower(ref.kind), ref.name)
		}
		for _, key := range ref.keys {
			if !slices.Contains(keys, key) {
				return fmt.Errorf("couldn't find key %s in %s %s/%s", key, ref.kind, r.Pod.Namespace, ref.name)
			}
		}
	}
	return nil
}

func volumeReferences(pod *corev1.PodSpec) (references []reference) {
	for _, volume := range pod.Volumes {
		for _, source := range node.ProjectionsOf(volume) {
			if from := source.ConfigMap; from != nil {
				references = append(references, reference{"ConfigMap", from.Name, from.Optional, keysOf(from.Items)})
			}
			if from := source.Secret; from != nil {
				references = append(references, reference{"Secret", from.Name, from.Optional, keysOf(from.Items)})
			}
		}
	}
	return references
}

func keysOf(items []corev1.KeyToPath) (keys []string) {
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}

func envReferences(container *corev1.Container) (references []reference) {
	for _, source := range container.EnvFrom {
		if from := source.ConfigMapRef; from != nil {
			references = append(references, reference{"ConfigMap", from.Name, from.Optional, nil})
		}
		if from := source.SecretRef; from != nil {
			references = append(references, reference{"Secret", from.Name, from.Optional, nil})
		}
	}
	for _, variable := range container.Env {
		source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if from := source.ConfigMapKeyRef; from != nil {
			references = append(references, reference{"ConfigMap", from.Name, from.Optional, []string{from.Key}})
		}
		if from := source.SecretKeyRef; from != nil {
			references = append(references, reference{"Secret", from.Name, from.Optional, []string{from.Key}})
		}
	}
	return references
}
