package lists

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestListsKeepTheOrderAndTheirArgument(t *testing.T) {
	items, isEven := []int{3, 4, 1, 2, 3}, func(n int) bool { return n%2 == 0 }
	assert.Equal(t, []string{"3", "4", "1", "2", "3"}, Map(items, strconv.Itoa))
	assert.Equal(t, []int{3, -3, 4, -4}, FlatMap(items[:2], func(n int) []int { return []int{n, -n} }))
	assert.Equal(t, []int{4, 2}, Filter(items, isEven))
	assert.Equal(t, 4, Find(items, isEven))
	assert.Zero(t, Find(items[:1], isEven))
	assert.Equal(t, 26, Sum(items, func(n int) int { return 2 * n }))
	assert.Equal(t, []int{1, 2, 3, 4}, Unique(items))
	assert.Equal(t, [][]int{{3, 1, 3}, {4, 2}}, Group(items, func(a, b int) bool { return isEven(a) == isEven(b) }))
	assert.Equal(t, []int{3, 4, 1, 2, 3}, items)
}
