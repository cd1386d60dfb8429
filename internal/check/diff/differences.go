package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Difference is a changed field of one object. Before is nil if the field was added, and After is nil if it was removed.
type Difference struct {
	Field         string
	Before, After *Value
}

// Between returns the smallest parts in which two values differ.
func Between(field string, before, after *Value) []Difference {
	switch {
	case before.Canonical() == after.Canonical():
		return nil
	case strings.HasSuffix(field, "Selector"):
		// Report a selector as a whole, since its parts mean little alone.
	case before.IsMap() && after.IsMap(), (before == nil || after == nil) && len(cmp.Or(before, after).Fields) > 0 && !strings.HasSuffix(field, "]"):
		return fieldDifferences(field, before, after)
	case len(before.List()) > 0 && len(after.List()) > 0 && before.Items[0].IsMap():
		return itemDifferences(field, before, after)
	}
	return []Difference{{field, before, after}}
}

func fieldDifferences(field string, before, after *Value) []Difference {
	keys := sets.New[string]()
	for _, v := range []*Value{before, after} {
		if v != nil {
			keys.Insert(slices.Collect(maps.Keys(v.Fields))...)
		}
	}
	return lists.FlatMap(sets.List(keys), func(key string) []Difference {
		return Between(strings.TrimPrefix(field+"."+key, "."), before.Get(key), after.Get(key))
	})
}

// itemDifferences compares two lists of maps. An item is identified by its name if it has one, and otherwise by its index.
func itemDifferences(field string, before, after *Value) (found []Difference) {
	label := func(item *Value, index int) string { return cmp.Or(item.Get("name").String(), strconv.Itoa(index)) }
	partners, unpaired := pairItems(before.Items, after.Items)
	var order []int
	for i, item := range after.Items {
		var old *Value
		if j, isPaired := partners[i]; isPaired {
			old, order = before.Items[j], append(order, j)
		}
		found = append(found, Between(fmt.Sprintf("%s[%s]", field, label(item, i)), old, item)...)
	}
	for _, j := range unpaired {
		found = append(found, Difference{fmt.Sprintf("%s[%s]", field, label(before.Items[j], j)), before.Items[j], nil})
	}
	// Report the order if items were reordered, or if a named item was added, since its position matters too.
	if !after.Unordered && (!slices.IsSorted(order) || len(order) < len(after.Items) && len(order) > 0 && after.Items[0].Get("name") != nil) {
		names := func(list *Value) *Value {
			return &Value{At: list.At, Items: lists.Map(list.Items, func(item *Value) *Value { return cmp.Or(item.Get("name"), item) })}
		}
		found = append(found, Difference{field + " (order)", names(before), names(after)})
	}
	return found
}

// pairItems matches the items of two lists. It returns the old index for each new index, and the old indexes that have no match.
func pairItems(before, after []*Value) (partners map[int]int, unpaired []int) {
	partners = map[int]int{}
	taken := sets.New[int]()
	// Match equal items first, then by name, then by Key, and the remaining unnamed items in order.
	for _, key := range []func(*Value) string{
		(*Value).Canonical,
		func(item *Value) string { return item.Get("name").Canonical() },
		func(item *Value) string { return item.Key },
		func(item *Value) string {
			if item.Get("name") != nil {
				return ""
			}
			return "unnamed"
		},
	} {
		waiting := map[string][]int{}
		for j, item := range before {
			if k := key(item); k != "" && !taken.Has(j) {
				waiting[k] = append(waiting[k], j)
			}
		}
		for i, item := range after {
			k := key(item)
			if _, isPaired := partners[i]; !isPaired && len(waiting[k]) > 0 {
				partners[i], waiting[k] = waiting[k][0], waiting[k][1:]
				taken.Insert(partners[i])
			}
		}
	}
	for j := range before {
		if !taken.Has(j) {
			unpaired = append(unpaired, j)
		}
	}
	return partners, unpaired
}
