package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/match"
)

// fieldPath is the path of a field. It has match.Item for the entries of a list.
type fieldPath []string

// parsePath parses a path in the notation of Writes: a.b[].c, or metadata.labels[KEY].
func parsePath(text string) (path fieldPath) {
	for text != "" {
		var step string
		switch end := strings.IndexAny(text, ".["); {
		case strings.HasPrefix(text, match.Item):
			step, text = match.Item, text[len(match.Item):]
		case text[0] == '[':
			step, text, _ = strings.Cut(text[1:], "]")
		case end < 0:
			step, text = text, ""
		default:
			step, text = text[:end], text[end:]
		}
		path = append(path, step)
		text = strings.TrimPrefix(text, ".")
	}
	return path
}

// overlaps reports whether one path is a prefix of the other. Item also matches any key of a map.
func (p fieldPath) overlaps(other fieldPath) bool {
	for i := range min(len(p), len(other)) {
		if p[i] != other[i] && p[i] != match.Item && other[i] != match.Item {
			return false
		}
	}
	return true
}

// covers reports whether p is a prefix of the other path, or equal to it.
func (p fieldPath) covers(other fieldPath) bool { return len(other) >= len(p) && p.overlaps(other) }

// leafPaths returns the path to each scalar, empty map and empty list in a value.
func leafPaths(value any, at fieldPath) (paths []fieldPath) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			paths = append(paths, leafPaths(v[key], append(slices.Clip(at), key))...)
		}
	case []any:
		for _, entry := range v {
			paths = append(paths, leafPaths(entry, append(slices.Clip(at), match.Item))...)
		}
	}
	if len(paths) == 0 && len(at) > 0 {
		return []fieldPath{at}
	}
	return paths
}

// removeFrom returns a copy of value without the field at the path. It does not modify value.
func (p fieldPath) removeFrom(value any) any {
	switch v := value.(type) {
	case map[string]any:
		child, found := v[p[0]]
		if !found {
			return v
		}
		rest := maps.Clone(v)
		delete(rest, p[0])
		if len(p) > 1 {
			rest[p[0]] = p[1:].removeFrom(child)
		}
		return rest
	case []any:
		var rest []any
		if len(p) == 1 {
			return rest
		}
		for _, entry := range v {
			rest = append(rest, p[1:].removeFrom(entry))
		}
		return rest
	}
	return value
}
