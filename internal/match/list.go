package match

import (
	"fmt"
	"slices"
	"strings"
)

// diffList compares a list of objects as an unordered subset, and any other list entry by entry.
func (c comparison) diffList(want, got []any, schema *Schema, path string) []Difference {
	entries, _ := schema.child(Item)
	if len(want) > 0 && TypeOf(want[0]) == "object" {
		return c.diffUnordered(want, got, entries, path)
	}
	if len(want) == 0 && onlyDefaults(got, path) {
		return nil
	}
	if slices.EqualFunc(want, got, func(w, g any) bool { return len(c.diff(w, g, entries, path)) == 0 }) {
		return nil
	}
	if got == nil {
		return []Difference{{path, Show(want), Show(nil)}}
	}
	return []Difference{{path, Show(want), Show(got)}}
}

// diffUnordered pairs each wanted entry with a different actual entry, and reports the wanted entries that have no match.
func (c comparison) diffUnordered(want, got []any, entries *Schema, path string) []Difference {
	// between[w][g] holds the differences between want[w] and got[g].
	between := make([][][]Difference, len(want))
	for w := range want {
		for g := range got {
			between[w] = append(between[w], c.diffEntry(want[w], got[g], entries, path, g))
		}
	}
	// taken maps an index in got to the index in want that it is paired with.
	taken := map[int]int{}
	var unmatched []int
	for w := range want {
		if !assign(w, between, taken, map[int]bool{}) {
			unmatched = append(unmatched, w)
		}
	}
	var differences []Difference
	for _, w := range unmatched {
		if closest := closestFree(want[w], got, between[w], taken); closest >= 0 {
			differences = append(differences, between[w][closest]...)
		} else {
			differences = append(differences, Difference{path, "an entry " + Show(want[w]), describeEntries(got)})
		}
	}
	return differences
}

func (c comparison) diffEntry(want, got any, entries *Schema, listPath string, index int) []Difference {
	path := fmt.Sprintf("%s[%d]", listPath, index)
	if key, name := identity(got); key != "" {
		path = fmt.Sprintf("%s[%s=%s]", listPath, key, name)
	}
	differences := c.diff(want, got, entries, path)
	if c.underStatus && strings.HasSuffix(listPath, "conditions") && stale(got, c.generation) {
		observed := got.(map[string]any)["observedGeneration"]
		differences = append(differences, Difference{path + ".observedGeneration", Show(c.generation), Show(observed) + " (stale)"})
	}
	return differences
}

// assign pairs the wanted entry w with a matching actual entry, and reports whether it succeeded.
// If that entry is already paired, it tries to find another match for its current partner. This is the augmenting-path step of bipartite matching.
func assign(w int, between [][][]Difference, taken map[int]int, tried map[int]bool) bool {
	for g, differences := range between[w] {
		if len(differences) > 0 || tried[g] {
			continue
		}
		tried[g] = true
		if holder, isTaken := taken[g]; !isTaken || assign(holder, between, taken, tried) {
			taken[g] = w
			return true
		}
	}
	return false
}

// closestFree returns the index of the unpaired entry that the user most likely meant, or -1.
func closestFree(want any, got []any, differences [][]Difference, taken map[int]int) int {
	key, name := identity(want)
	closest := -1
	for g := range got {
		_, isTaken := taken[g]
		fields, _ := got[g].(map[string]any)
		if !isTaken && (key == "" || fields[key] == name) && (closest < 0 || len(differences[g]) < len(differences[closest])) {
			closest = g
		}
	}
	return closest
}

func identity(entry any) (key, name string) {
	fields, _ := entry.(map[string]any)
	for _, key := range []string{"name", "type"} {
		if name, ok := fields[key].(string); ok {
			return key, name
		}
	}
	return "", ""
}

func describeEntries(entries []any) string {
	if len(entries) == 0 {
		return "no entries"
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		_, names[i] = identity(entry)
		if names[i] == "" {
			names[i] = Show(entry)
		}
	}
	return "only " + strings.Join(names, ", ")
}
