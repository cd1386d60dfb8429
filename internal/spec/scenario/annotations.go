package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	annotationDomain     = "seatrial.test"
	runsForAnnotation    = annotationDomain + "/runs-for"
	exitCodeAnnotation   = annotationDomain + "/exit-code"
	readyAfterAnnotation = annotationDomain + "/ready-after"
	stopsAfterAnnotation = annotationDomain + "/stops-after"
	goldenAnnotation     = annotationDomain + "/golden"
)

// userAnnotations are Seatrial's annotations that a user may set.
var userAnnotations = []string{exitCodeAnnotation, goldenAnnotation, readyAfterAnnotation, runsForAnnotation, stopsAfterAnnotation}

// checkAnnotations returns an error for the first annotation of Seatrial in a manifest that would have no effect.
// It also returns the path of that annotation, such as .metadata.annotations.KEY.
func checkAnnotations(value any) (path string, _ error) {
	children, _ := value.(map[string]any)
	if path, err := checkMetadata(children); err != nil {
		return path, err
	}
	if list, isList := value.([]any); isList {
		children = map[string]any{}
		for i, item := range list {
			children[fmt.Sprintf("[%d]", i)] = item
		}
	}
	for _, key := range slices.Sorted(maps.Keys(children)) {
		if path, err := checkAnnotations(children[key]); err != nil {
			return "." + key + path, err
		}
	}
	return "", nil
}

// checkMetadata checks the metadata of an object, or of a template inside one.
func checkMetadata(owner map[string]any) (path string, _ error) {
	metadata, _ := owner["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if message := annotationMistake(key, annotations[key], owner); message != "" {
			return ".metadata.annotations." + key, errors.New(message)
		}
	}
	labels, _ := metadata["labels"].(map[string]any)
	for _, key := range userAnnotations {
		if _, isLabel := labels[key]; isLabel {
			return ".metadata.labels." + key, errors.New(key + " is an annotation, and has no effect as a label")
		}
	}
	return "", nil
}

// annotationMistake describes what is wrong with an annotation. It returns "" if the annotation is valid, or is not meant for Seatrial.
func annotationMistake(key string, value any, owner map[string]any) string {
	text, _ := value.(string)
	switch {
	case isTemplate(key) || !isMeantForSeatrial(key):
		return ""
	case !slices.Contains(userAnnotations, key):
		return fmt.Sprintf("unknown annotation %q; %s", key, yamlfile.Suggest(key, userAnnotations))
	case key == goldenAnnotation && value != nil && text != "false" && text != "true" && !isTemplate(text):
		return fmt.Sprintf(`%s is %q; want "false" or "true"`, key, fmt.Sprint(value))
	case key == goldenAnnotation:
		return ""
	case (key == readyAfterAnnotation || key == stopsAfterAnnotation) && (owner["kind"] == "RayJob" || !mayReachPod(owner)):
		return key + " has no effect here; it belongs in the metadata of a pod or a pod template"
	case !mayReachPod(owner):
		return key + " has no effect here; it belongs in the metadata of a pod, a pod template or a RayJob"
	}
	if _, isText := value.(string); isText && !isTemplate(text) {
		if want := wantedValue(key, text); want != "" {
			return fmt.Sprintf("%s is %q; want %s", key, text, want)
		}
	}
	return ""
}

// wantedValue returns "" if text is a valid value for a pod annotation, and otherwise a description of the valid values.
func wantedValue(key, text string) string {
	if key == exitCodeAnnotation {
		if _, err := strconv.ParseUint(text, 10, 8); err != nil {
			return "a number from 0 to 255"
		}
		return ""
	}
	switch length, err := time.ParseDuration(text); {
	case err == nil && length >= 0:
		return ""
	case key == runsForAnnotation:
		return "a time such as 30s"
	case text != "never":
		return "a time such as 30s, or never"
	}
	return ""
}

// isMeantForSeatrial reports whether a key has Seatrial's domain, even misspelt, or is a known annotation under a domain such as seatrial.io.
func isMeantForSeatrial(key string) bool {
	domain, name, _ := strings.Cut(strings.ToLower(key), "/")
	if len(domain) > 2*len(annotationDomain) {
		return false
	}
	return levenshtein.ComputeDistance(domain, annotationDomain) <= 2 ||
		strings.HasPrefix(domain, "seatrial") && slices.Contains(userAnnotations, annotationDomain+"/"+name)
}

// mayReachPod reports whether the annotations of an object or template can end up on a pod.
// It is true for a custom kind without a pod template, because its controller may copy them to its pods.
func mayReachPod(owner map[string]any) bool {
	apiVersion, _ := owner["apiVersion"].(string)
	kind, _ := owner["kind"].(string)
	spec, _ := owner["spec"].(map[string]any)
	if kind == "Pod" || kind == "RayJob" || spec["containers"] != nil {
		return true
	}
	return !hasContainers(spec) && !scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(apiVersion, kind))
}

func hasContainers(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, hasContainers)
	case map[string]any:
		return v["containers"] != nil || slices.ContainsFunc(slices.Collect(maps.Values(v)), hasContainers)
	}
	return false
}
