package match

import (
	"slices"
	"strings"
)

// The rules in this file let a manifest match its object after the API server has applied defaults.

// isNullTimestamp recognises the creationTimestamp: null that kubectl and Go's types write into every manifest.
func isNullTimestamp(want any, path string) bool {
	return want == nil && strings.HasSuffix(path, "metadata.creationTimestamp")
}

// emptyIsSignificant reports whether {} at a path means something other than an absent field. That is true in the status, as in a container's running: {}.
// It is also true for an emptyDir, and for a label selector, where {} selects everything.
func (c comparison) emptyIsSignificant(schema *Schema, path string) bool {
	if hasFreeKeys := schema != nil && schema.Entries != nil; hasFreeKeys || path == "status" {
		return false
	}
	isSelector := strings.HasSuffix(strings.ToLower(path), "selector") && !strings.HasSuffix(path, "nodeSelector")
	return c.underStatus || isSelector || strings.HasSuffix(path, ".emptyDir")
}

// onlyDefaults reports whether a list in a pod has only the entries that admission adds to every pod.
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
