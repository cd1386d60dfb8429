package check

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

// difference is a changed field of one object. before is nil if the field was added, and after is nil if it was removed.
type difference struct {
	field         string
	before, after *value
}

// differences returns the smallest parts in which two values differ.
func differences(field string, before, after *value) []difference {
	switch {
	case before.canonical() == after.canonical():
		return nil
	case strings.HasSuffix(field, "Selector"):
		// Report a selector as a whole, since its parts mean little alone.
	case before.isMap() && after.isMap(), (before == nil || after == nil) && len(cmp.Or(before, after).fields) > 0 && !strings.HasSuffix(field, "]"):
		return fieldDifferences(field, before, after)
	case len(before.list()) > 0 && len(after.list()) > 0 && before.items[0].isMap():
		return itemDifferences(field, before, after)
	}
	return []difference{{field, before, after}}
}

func fieldDifferences(field string, before, after *value) []difference {
	keys := sets.New[string]()
	for _, v := range []*value{before, after} {
		if v != nil {
			keys.Insert(slices.Collect(maps.Keys(v.fields))...)
		}
	}
	return lists.FlatMap(sets.List(keys), func(key string) []difference {
		return differences(strings.TrimPrefix(field+"."+key, "."), before.get(key), after.get(key))
	})
}

// itemDifferences compares two lists of maps. An item is identified by its name if it has one, and otherwise by its index.
func itemDifferences(field string, before, after *value) (found []difference) {
	label := func(item *value, index int) string { return cmp.Or(item.get("name").String(), strconv.Itoa(index)) }
	partners, unpaired := pairItems(before.items, after.items)
	var order []int
	for i, item := range after.items {
		var old *value
		if j, isPaired := partners[i]; isPaired {
			old, order = before.items[j], append(order, j)
		}
		found = append(found, differences(fmt.Sprintf("%s[%s]", field, label(item, i)), old, item)...)
	}
	for _, j := range unpaired {
		found = append(found, difference{fmt.Sprintf("%s[%s]", field, label(before.items[j], j)), before.items[j], nil})
	}
	// Report the order if items were reordered, or if a named item was added, since its position matters too.
	if !after.unordered && (!slices.IsSorted(order) || len(order) < len(after.items) && len(order) > 0 && after.items[0].get("name") != nil) {
		names := func(list *value) *value {
			return &value{at: list.at, items: lists.Map(list.items, func(item *value) *value { return cmp.Or(item.get("name"), item) })}
		}
		found = append(found, difference{field + " (order)", names(before), names(after)})
	}
	return found
}

// pairItems matches the items of two lists. It returns the old index for each new index, and the old indexes that have no match.
func pairItems(before, after []*value) (partners map[int]int, unpaired []int) {
	partners = map[int]int{}
	taken := sets.New[int]()
	// Match equal items first, then by name, then resource groups by their resources, and the remaining unnamed items in order.
	for _, key := range []func(*value) string{
		(*value).canonical,
		func(item *value) string { return item.get("name").canonical() },
		func(item *value) string { return item.get("coveredResources").canonical() },
		func(item *value) string {
			if item.get("name") != nil {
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
