package expr

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

const (
	// MaxCost limits the cost of one evaluation. One unit of CEL's cost is about one operation.
	MaxCost = 5_000_000
	// maxSize limits the serialized size of a value, in bytes.
	// Lists can share their entries, so a value that is cheap to build can be far larger than this.
	maxSize = 16 << 20
	// valueSize is the fixed number of bytes that is counted for each value, in addition to the length of its string.
	valueSize = 16
	// bytesPerCost is the number of bytes of text that cost one unit. CEL itself uses the same rate.
	bytesPerCost = 10
)

var (
	errTooCostly = fmt.Errorf("it costs more than the limit of %d operations", MaxCost)
	errTooLarge  = fmt.Errorf("it expands to more than the limit of %d MiB", maxSize>>20)
)

func limits(env *cel.Env) []cel.ProgramOption {
	return []cel.ProgramOption{cel.CostLimit(MaxCost), cel.CostTracking(resultCost{}), cel.CustomDecoratorV2(guardCalls(env))}
}

// resultCost adds a cost for results that CEL counts as free: those of this package's functions, and of calls whose types are known only at run time.
type resultCost struct{}

func (resultCost) CallCost(function, overload string, _ []ref.Val, result ref.Val) *uint64 {
	if overload != "" && function != operators.Add && function != "json" && function != "sum" && function != "format" {
		return nil
	}
	switch value := result.(type) {
	case types.String, types.Bytes:
		return new(uint64(1 + textSize(value)/bytesPerCost))
	case traits.Lister:
		if length(value)*valueSize > maxSize {
			return new(uint64(MaxCost + 1))
		}
		// Adding two lists copies nothing.
		if function != operators.Add {
			return new(uint64(1 + length(value)))
		}
	}
	return nil
}

// guards check the arguments of the functions that could exhaust memory or time in one call. CEL counts a call's cost only after the call.
var guards = map[string]func(args []ref.Val) error{
	"json.encode": guardWholeValues, "format": guardWholeValues, "sum": guardWholeValues, "milli": guardWholeValues,
	"distinct": guardPairs, "sets.contains": guardPairs, "sets.intersects": guardPairs, "sets.equivalent": guardPairs,
	operators.Equals: guardEquality, operators.NotEquals: guardEquality,
	operators.In: func(args []ref.Val) error { return guardWholeValues(args[:1]) },
	"flatten":    func(args []ref.Val) error { return checkSize(valueSize * countNested(args[0], maxSize/valueSize)) },
	"join": func(args []ref.Val) error {
		return checkSize(sizeOf(args[0], maxSize) + length(args[0])*textSize(args[len(args)-1]))
	},
	"replace": func(args []ref.Val) error {
		return checkSize(textSize(args[0]) + occurrences(args, 3)*textSize(args[2]))
	},
	"split": func(args []ref.Val) error { return checkSize(occurrences(args, 2) * valueSize) },
}

func guardWholeValues(args []ref.Val) error {
	size := 0
	for _, arg := range args {
		size += sizeOf(arg, maxSize)
	}
	return checkSize(size)
}

// guardPairs guards the functions that compare every pair of entries, from two lists or from the same list.
func guardPairs(args []ref.Val) error {
	if length(args[0])*length(args[len(args)-1]) > MaxCost {
		return errTooCostly
	}
	return guardWholeValues(args)
}

// guardEquality allows one large operand, because a comparison stops at the end of the smaller one.
func guardEquality(args []ref.Val) error {
	if guardWholeValues(args[1:]) == nil {
		return nil
	}
	return guardWholeValues(args[:1])
}

// guardCalls wraps each function that has a guard, so that the guard runs first.
func guardCalls(env *cel.Env) interpreter.InterpretableDecoratorV2 {
	return func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, isCall := node.(interpreter.InterpretableCall)
		if !isCall || guards[call.Function()] == nil {
			return node, nil
		}
		guard := guards[call.Function()]
		function, err := implementation(env, call.Function())
		if err != nil {
			return nil, err
		}
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			if err := guard(args); err != nil {
				return types.WrapErr(err)
			}
			return function(args...)
		}), nil
	}
}

func implementation(env *cel.Env, name string) (func(args ...ref.Val) ref.Val, error) {
	// The interpreter implements == and != itself, so they have no binding to look up.
	switch name {
	case operators.Equals:
		return func(args ...ref.Val) ref.Val { return types.Equal(args[0], args[1]) }, nil
	case operators.NotEquals:
		return func(args ...ref.Val) ref.Val { return types.Bool(types.Equal(args[0], args[1]) != types.True) }, nil
	}
	overloads, err := env.Functions()[name].Bindings()
	if err != nil {
		return nil, err
	}
	for _, overload := range overloads {
		if overload.Operator != name {
			continue
		}
		return func(args ...ref.Val) ref.Val {
			switch {
			case len(args) == 1 && overload.Unary != nil:
				return overload.Unary(args[0])
			case len(args) == 2 && overload.Binary != nil:
				return overload.Binary(args[0], args[1])
			}
			return overload.Function(args...)
		}, nil
	}
	return nil, fmt.Errorf("the function %s has no implementation", name)
}

func checkSize(size int) error {
	if size > maxSize {
		return errTooLarge
	}
	return nil
}

// sizeOf returns a value's size, counting shared entries each time that they occur. It stops once the size is over the limit.
func sizeOf(value ref.Val, limit int) int {
	size := valueSize + textSize(value)
	switch v := value.(type) {
	case *types.Optional:
		if v.HasValue() {
			size += sizeOf(v.GetValue(), limit-size)
		}
	case traits.Mapper:
		for keys := v.Iterator(); size <= limit && keys.HasNext() == types.True; {
			key := keys.Next()
			size += textSize(key) + sizeOf(v.Get(key), limit-size)
		}
	case traits.Lister:
		for items := v.Iterator(); size <= limit && items.HasNext() == types.True; {
			size += sizeOf(items.Next(), limit-size)
		}
	}
	return size
}

// countNested counts a list, its entries and those of the lists in it. It stops once the count is over the limit.
func countNested(value ref.Val, limit int) int {
	count := 1
	if list, isList := value.(traits.Lister); isList {
		for items := list.Iterator(); count <= limit && items.HasNext() == types.True; {
			count += countNested(items.Next(), limit-count)
		}
	}
	return count
}

func textSize(value ref.Val) int {
	switch v := value.(type) {
	case types.String:
		return len(v)
	case types.Bytes:
		return len(v)
	}
	return 0
}

func length(value ref.Val) int {
	if list, isList := value.(traits.Lister); isList {
		return int(list.Size().(types.Int))
	}
	return 0
}

// occurrences counts how often args[1] occurs in args[0]. If args[limitIndex] exists and is not negative, it caps the count.
func occurrences(args []ref.Val, limitIndex int) int {
	text, _ := args[0].(types.String)
	part, _ := args[1].(types.String)
	count := strings.Count(string(text), string(part))
	if len(args) > limitIndex {
		if limit, _ := args[limitIndex].(types.Int); limit >= 0 {
			return min(count, int(limit))
		}
	}
	return count
}
