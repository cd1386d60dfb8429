// Package lists has the functions on slices that the standard library lacks. None of them changes its argument.
package lists

import (
	"cmp"
	"slices"
)

// Map converts each item. It returns nil if there are none.
func Map[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// FlatMap converts each item to a list, and concatenates those.
func FlatMap[T, U any](items []T, convert func(T) []U) []U {
	return slices.Concat(Map(items, convert)...)
}

// Filter returns the items for which keep is true.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Find returns the first item that matches, or the zero value.
func Find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return found
}

// Sum adds up a number of each item.
func Sum[T any, N ~int | ~int64](items []T, number func(T) N) (total N) {
	for _, item := range items {
		total += number(item)
	}
	return total
}

// Unique returns each item once, sorted.
func Unique[T cmp.Ordered](items []T) []T { return slices.Compact(slices.Sorted(slices.Values(items))) }

// Group puts each item into the first group whose first item is alike, or else into a new one. It keeps their order.
func Group[T any](items []T, alike func(a, b T) bool) (groups [][]T) {
	for _, item := range items {
		i := slices.IndexFunc(groups, func(group []T) bool { return alike(group[0], item) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
