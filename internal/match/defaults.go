package match

import (
	"slices"
	"strings"
)

// This file has the rules that let a manifest match the object that the API server made of it.

// isPlaceholder recognises the creationTimestamp: null that kubectl and Go's types write into every manifest.
func isPlaceholder(want any, path string) bool {
	return want == nil && strings.HasSuffix(path, "metadata.creationTimestamp")
}

// emptyMeansSomething reports whether {} at a path says more than its absence would. That is so for a part of the
// status, such as a container's running: {}, for an emptyDir, and for a label selector, which then selects everything.
func (c comparison) emptyMeansSomething(schema *Schema, path string) bool {
	if hasFreeKeys := schema != nil && schema.Entries != nil; hasFreeKeys || path == "status" {
		return false
	}
	isSelector := strings.HasSuffix(strings.ToLower(path), "selector") && !strings.HasSuffix(path, "nodeSelector")
	return c.underStatus || isSelector || strings.HasSuffix(path, ".emptyDir")
}

// onlyDefaults reports whether a list of a pod has only the entries that admission gives to every pod.
func onlyDefaults(entries []any, path string) bool {
	return !slices.ContainsFunc(entries, func(entry any) bool { return !isDefault(entry, path) })
}

func isDefault(entry any, path string) bool {
	fields, _ := entry.(map[string]any)
	switch {
	case path == "spec.tolerations":
		return (fields["key"] == "node.kubernetes.io/not-ready" || fields["key"] == "node.kubernetes.io/unreachable") && fields["tolerationSeconds"] != nil
	case path == "spec.volumes", strings.HasSuffix(path, ".volumeMounts"):
		name, _ := fields["name"].(string)
		return strings.HasPrefix(name, "kube-api-access-")
	}
	return false
}
