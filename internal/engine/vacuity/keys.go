package vacuity

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// warnAboutKeys warns about labels and annotations of a manifest that are meant for a component, and that it will not see.
func warnAboutKeys(at yamlfile.Pos, object *kube.Object, components []*component.Component, warn Warn) {
	kube.WalkMaps(object.Object, func(fields map[string]any) {
		part := &kube.Object{Object: fields}
		labels, annotations := kube.Labels(part), kube.Field[map[string]any](part, "metadata", "annotations")
		if len(labels)+len(annotations) == 0 {
			return
		}
		for _, c := range components {
			for _, key := range slices.Sorted(maps.Keys(labels)) {
				switch meant := keyMeantBy(key, c); {
				case slices.Contains(c.Labels, key):
					if isIgnoredInTemplate(key, object, c) {
						warn(at, "%s ignores the label %s on a pod template; put it on the %s itself", c.Name, key, object.GetKind())
					}
				case slices.Contains(c.Annotations, key) && annotations[key] == nil:
					warn(at, "%s is a label here, and %s reads it only as an annotation", key, c.Name)
				case meant != "" && labels[meant] == nil && annotations[meant] == nil:
					warn(at, "%s knows no label %s; did you mean %s?", c.Name, key, meant)
				}
			}
			for _, key := range slices.Sorted(maps.Keys(annotations)) {
				switch meant := keyMeantBy(key, c); {
				case slices.Contains(c.Annotations, key):
				case slices.Contains(c.Labels, key) && labels[key] == nil && strings.Contains(key, "/"):
					warn(at, "%s is an annotation here, and %s reads it only as a label", key, c.Name)
				case meant != "" && labels[meant] == nil && annotations[meant] == nil:
					warn(at, "%s knows no annotation %s; did you mean %s?", c.Name, key, meant)
				}
			}
		}
	})
}

// isIgnoredInTemplate reports whether a label is missing from the object's own metadata, and the component ignores it in this kind's pod templates.
func isIgnoredInTemplate(key string, object *kube.Object, c *component.Component) bool {
	return kube.Labels(object)[key] == nil && slices.ContainsFunc(c.References, func(r component.Reference) bool {
		return r.Label == key && slices.Contains(r.IgnoredInTemplatesOf, object.GetKind())
	})
}

// keyMeantBy returns the component's label or annotation that an unknown key was probably meant to be, or "".
func keyMeantBy(key string, c *component.Component) string {
	known := slices.Concat(c.Labels, c.Annotations)
	if slices.Contains(known, key) {
		return ""
	}
	// A key without a prefix could belong to any component.
	known = slices.DeleteFunc(known, func(other string) bool { return !strings.Contains(other, "/") })
	if meant, found := match.Nearest(key, known); found {
		return meant
	}
	prefix, name := splitKey(key)
	for _, other := range known {
		otherPrefix, otherName := splitKey(other)
		if name == otherName && prefix != "" && firstPart(prefix, ".") == firstPart(otherPrefix, ".") {
			return other
		}
	}
	// For a label that routes work, two more mistakes are recognized: a missing prefix, and a name that only shares its first word.
	for _, reference := range c.References {
		otherPrefix, otherName := splitKey(reference.Label)
		if reference.Label != "" && (key == otherName || prefix == otherPrefix && strings.Contains(strings.ToLower(name), firstPart(otherName, "-"))) {
			return reference.Label
		}
	}
	return ""
}

func splitKey(key string) (prefix, name string) {
	if prefix, name, found := strings.Cut(key, "/"); found {
		return prefix, name
	}
	return "", key
}

func firstPart(text, separator string) string {
	first, _, _ := strings.Cut(text, separator)
	return first
}
