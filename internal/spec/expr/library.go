package expr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// Internal variables, which users cannot name. The macros file() and objects() expand to lookups in them.
const (
	FilesVar   = "@files"
	ObjectsVar = "@objects"
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	record := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(
		cel.Variable("id", cel.StringType),
		cel.Variable(namespaceVar, cel.StringType),
		cel.Variable("index", cel.IntType),
		cel.Variable("images", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("params", record),
		cel.Variable("case", record),
		cel.Variable("values", record),
		cel.Variable("with", record),
		cel.Variable("cluster", record),
		cel.Variable("self", record),
		cel.Variable("local", record),
		cel.Variable("nodes", cel.ListType(record)),
		cel.Variable("saved", cel.MapType(cel.StringType, cel.ListType(record))),
		cel.Variable(FilesVar, cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable(ObjectsVar, cel.MapType(cel.StringType, cel.ListType(record))),
		cel.Macros(cel.GlobalMacro("file", 1, expandFile), cel.GlobalMacro("objects", 2, expandObjects)),
		cel.Function("milli", cel.Overload("milli_dyn", []*cel.Type{cel.DynType}, cel.IntType, cel.UnaryBinding(milli))),
		cel.Function("sum", cel.Overload("sum_list", []*cel.Type{cel.ListType(cel.DynType)}, cel.DynType, cel.UnaryBinding(sum))),
		cel.Function("json", cel.Overload("json_dyn", []*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(toJSON))),
		cel.Function("condition", cel.Overload("condition_dyn_string", []*cel.Type{cel.DynType, cel.StringType}, cel.BoolType,
			cel.BinaryBinding(condition))),
		cel.Function("fits", cel.Overload("fits_list_list", []*cel.Type{cel.ListType(cel.DynType), cel.ListType(cel.DynType)}, cel.BoolType,
			cel.BinaryBinding(fits))),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Lists(), ext.Math(), ext.Sets(), ext.Bindings(), ext.Encoders(), ext.TwoVarComprehensions(),
		// Failure messages quote parts of an expression, and need the macros in their original form.
		cel.EnableMacroCallTracking(),
	)
})

func expandFile(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
	if _, ok := literalText(args[0]); !ok {
		return nil, f.NewError(args[0].ID(), "file() takes a file name in quotes")
	}
	return f.NewCall(operators.Index, f.NewIdent(FilesVar), args[0]), nil
}

func expandObjects(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
	key := f.NewCall(operators.Add, f.NewCall(operators.Add, args[0], f.NewLiteral(types.String(" "))), args[1])
	return f.NewCall(operators.Index, f.NewIdent(ObjectsVar), key), nil
}

func milli(value ref.Val) ref.Val {
	quantity, err := resource.ParseQuantity(fmt.Sprint(value.Value()))
	if err != nil {
		return types.NewErr("milli(): %v is not a quantity", value.Value())
	}
	return types.Int(quantity.MilliValue())
}

func sum(list ref.Val) ref.Val {
	var total ref.Val = types.IntZero
	for items, first := list.(traits.Lister).Iterator(), true; items.HasNext() == types.True; first = false {
		item := items.Next()
		if first {
			total = item
			continue
		}
		adder, ok := total.(traits.Adder)
		if !ok {
			return types.NewErr("sum() takes numbers of one type")
		}
		total = adder.Add(item)
	}
	return total
}

func toJSON(value ref.Val) ref.Val {
	document, err := plain(value)
	if err != nil {
		return types.WrapErr(err)
	}
	data, err := json.Marshal(document)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(data)
}

func condition(object, conditionType ref.Val) ref.Val {
	fields, ok := object.Value().(map[string]any)
	if !ok {
		return types.NewErr("condition() takes an object")
	}
	return types.Bool(match.Condition(fields, conditionType.Value().(string)))
}

// fits reports whether pods with these requests can all be placed on nodes with these capacities.
func fits(nodeList, requestList ref.Val) ref.Val {
	nodes, nodesErr := readAmounts(nodeList, false)
	requests, requestsErr := readAmounts(requestList, true)
	if err := cmp.Or(nodesErr, requestsErr); err != nil {
		return types.WrapErr(fmt.Errorf("fits(): %w", err))
	}
	return types.Bool(capacity.Fit(nodes, requests))
}

func readAmounts(list ref.Val, cpuInCores bool) (all []capacity.Amounts, err error) {
	items, err := plain(list)
	if err != nil {
		return nil, err
	}
	for _, item := range items.([]any) {
		fields, ok := item.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%v is not a map of resources", item)
		}
		read := capacity.Amounts{}
		for name, value := range fields {
			quantity, err := resource.ParseQuantity(fmt.Sprint(value))
			if err != nil {
				return nil, fmt.Errorf("%v is not a quantity", value)
			}
			read[corev1.ResourceName(name)] = quantity.Value()
			if name == "cpu" && cpuInCores {
				read[corev1.ResourceCPU] = quantity.MilliValue()
			}
		}
		all = append(all, read)
	}
	return all, nil
}
