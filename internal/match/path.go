package match

import (
	"maps"
	"slices"
)

const (
	// Item is the path element for any entry of a list or map.
	Item = "[]"
	// Each is the path element for the values of a CEL loop variable: the entries of a list, or the keys of a map.
	Each = "[each]"
)

// ShowPath formats a path for a message.
func ShowPath(path []string) (text string) {
	for _, key := range path {
		if key == Item || key == Each {
			text += Item
		} else {
			text = join(text, key)
		}
	}
	return text
}

// ValuesAt returns all values at a path in a document.
func ValuesAt(document any, path []string) (values []any) {
	if document == nil {
		return nil
	}
	if len(path) == 0 {
		return []any{document}
	}
	fields, _ := document.(map[string]any)
	if path[0] != Item && path[0] != Each {
		return ValuesAt(fields[path[0]], path[1:])
	}
	entries, _ := document.([]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if path[0] == Each {
			entries = append(entries, key)
		} else {
			entries = append(entries, fields[key])
		}
	}
	for _, entry := range entries {
		values = append(values, ValuesAt(entry, path[1:])...)
	}
	return values
}
