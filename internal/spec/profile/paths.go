package profile

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

func resolveProfilePaths(document map[string]any, dir string) {
	ResolvePaths(document["kind"], dir, "config")
	environments, _ := document["environments"].(map[string]any)
	for _, environment := range environments {
		ResolveEnvironmentPaths(environment, dir)
	}
	components, _ := document["components"].(map[string]any)
	for _, component := range components {
		ResolveComponentPaths(component, dir)
	}
}

// ResolveEnvironmentPaths resolves the relative paths in the fields of an Environment against dir.
func ResolveEnvironmentPaths(environment any, dir string) {
	fields, _ := environment.(map[string]any)
	mounts, _ := fields["mounts"].(map[string]any)
	ResolvePaths(fields, dir, "dir")
	ResolvePaths(mounts, dir, slices.Collect(maps.Keys(mounts))...)
}

// ResolveComponentPaths resolves the relative paths in a component's fields against dir. It leaves paths inside a module unchanged.
func ResolveComponentPaths(component any, dir string) {
	fields, _ := component.(map[string]any)
	ResolvePaths(fields, dir, "binary", "source")
	if install, _ := fields["install"].(map[string]any); install["module"] == nil {
		ResolvePaths(install, dir, "kustomize", "manifests", "chart")
		ResolvePaths(install["kustomization"], dir, "resources")
	}
	releases, _ := fields["releases"].(map[string]any)
	for _, release := range releases {
		ResolvePaths(release, dir, "binary", "source")
	}
}

// IsURL reports whether a location is a URL, and not a path.
func IsURL(location string) bool { return strings.Contains(location, "://") }

// ResolvePaths resolves the relative paths under some keys of a map against dir. Each key holds one path or a list of paths.
func ResolvePaths(parent any, dir string, keys ...string) {
	resolve := func(value any) any {
		if path, ok := value.(string); ok && path != "" && !IsURL(path) && !filepath.IsAbs(path) {
			return filepath.Join(dir, path)
		}
		return value
	}
	fields, _ := parent.(map[string]any)
	for _, key := range keys {
		if list, ok := fields[key].([]any); ok {
			for i := range list {
				list[i] = resolve(list[i])
			}
		} else if fields[key] != nil {
			fields[key] = resolve(fields[key])
		}
	}
}
