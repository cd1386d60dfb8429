package scenario

import (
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

// userAnnotations are those of Seatrial that a manifest may have.
var userAnnotations = []string{exitCodeAnnotation, goldenAnnotation, readyAfterAnnotation, runsForAnnotation, stopsAfterAnnotation}

// annotationError is an annotation of Seatrial that would have no effect.
type annotationError struct {
	// path leads to it from the top of the manifest.
	path    []string
	message string
}

func (e *annotationError) Error() string { return e.message }

// in returns the position of the annotation in the node that the manifest was read from.
func (e *annotationError) in(node *yamlfile.Node) yamlfile.Pos {
	for _, key := range e.path {
		next := node.Get(key)
		if index, err := strconv.Atoi(key); err == nil && index < len(node.Items) {
			next = node.Items[index]
		}
		if next == nil {
			break
		}
		node = next
	}
	return node.Pos
}

// checkAnnotations returns the first annotation of Seatrial in a manifest that is misspelt or in the wrong place, or nil.
func checkAnnotations(value any, path ...string) *annotationError {
	children := map[string]any{}
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			children[strconv.Itoa(i)] = item
		}
	case map[string]any:
		if err := checkMetadata(v, path); err != nil {
			return err
		}
		children = v
	}
	for _, key := range slices.Sorted(maps.Keys(children)) {
		if err := checkAnnotations(children[key], append(slices.Clip(path), key)...); err != nil {
			return err
		}
	}
	return nil
}

// checkMetadata checks the metadata of an object, or of a template inside one.
func checkMetadata(owner map[string]any, path []string) *annotationError {
	metadata, _ := owner["metadata"].(map[string]any)
	for _, section := range []string{"annotations", "labels"} {
		entries, _ := metadata[section].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			message := ""
			if section == "annotations" {
				message = annotationMistake(key, entries[key], owner)
			} else if slices.Contains(userAnnotations, key) {
				message = key + " is an annotation, and has no effect as a label"
			}
			if message != "" {
				return &annotationError{path: slices.Concat(path, []string{"metadata", section, key}), message: message}
			}
		}
	}
	return nil
}

// annotationMistake is empty for an annotation that is right, or is not meant for Seatrial.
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

// wantedValue describes the values of an annotation for pods, unless the text is one of them.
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

// isMeantForSeatrial also recognises a misspelt domain, and a known name under another ending such as seatrial.io.
func isMeantForSeatrial(key string) bool {
	domain, name, _ := strings.Cut(strings.ToLower(key), "/")
	if len(domain) > 2*len(annotationDomain) {
		return false
	}
	return levenshtein.ComputeDistance(domain, annotationDomain) <= 2 ||
		strings.HasPrefix(domain, "seatrial") && slices.Contains(userAnnotations, annotationDomain+"/"+name)
}

// mayReachPod reports whether the annotations of an object or template can end up on a pod.
// A custom kind without a pod template gets the benefit of the doubt, because its controller may pass them on.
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
