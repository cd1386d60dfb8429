package scenario

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// Count is how many objects must match a pattern. The zero value means that the step has no count.
type Count struct {
	Given bool
	// Max is math.MaxInt if there is no upper bound.
	Min, Max int
}

// Exactly returns the count of exactly n objects.
func Exactly(n int) Count { return Count{Given: true, Min: n, Max: n} }

// Between returns a value of the option Count that has both bounds.
func Between(least, most int) *Number {
	return &Number{map[string]any{"min": int64(least), "max": int64(most)}}
}

// AtLeast returns a value of the option Count that has no upper bound.
func AtLeast(least int) *Number { return &Number{map[string]any{"min": int64(least)}} }

// IsNone reports whether no object may match.
func (c Count) IsNone() bool { return c.Given && c.Max == 0 }

// AllowsNone reports whether the count is met if no object matches. A typo in the pattern then makes the step pass.
func (c Count) AllowsNone() bool { return c.Given && c.Min == 0 }

func (c Count) String() string {
	switch {
	case c.Min == c.Max:
		return strconv.Itoa(c.Min)
	case c.Max == math.MaxInt:
		return fmt.Sprintf("at least %d", c.Min)
	case c.Min == 0:
		return fmt.Sprintf("at most %d", c.Max)
	}
	return fmt.Sprintf("%d to %d", c.Min, c.Max)
}

// Count evaluates the option count.
func (n *Number) Count(vars expr.Vars) (count Count, err error) {
	if n == nil {
		return Count{}, nil
	}
	bounds, isRange := n.template.(map[string]any)
	if !isRange {
		exact, err := n.Eval(vars, 0)
		return Exactly(exact), err
	}
	count = Count{Given: true, Max: math.MaxInt}
	for _, key := range slices.Sorted(maps.Keys(bounds)) {
		bound := map[string]*int{"min": &count.Min, "max": &count.Max}[key]
		if bound == nil {
			return count, fmt.Errorf("a count has min and max, and no %s", key)
		}
		if *bound, err = (&Number{bounds[key]}).Eval(vars, 0); err != nil {
			return count, fmt.Errorf("%s: %w", key, err)
		}
	}
	switch {
	case count.Min > count.Max:
		return count, fmt.Errorf("min is %d, which is more than the max of %d", count.Min, count.Max)
	case count.Min == 0 && count.Max == math.MaxInt:
		return count, errors.New("any number of objects meets this count; give a min above 0, or a max")
	}
	return count, nil
}

func (n *Number) hasExpression() bool {
	bounds, _ := n.template.(map[string]any)
	return isTemplate(n.template) || slices.ContainsFunc(slices.Collect(maps.Values(bounds)), isTemplate)
}
