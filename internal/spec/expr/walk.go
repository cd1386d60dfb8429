package expr

import (
	"maps"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/seatrial-k8s/seatrial/internal/match"
)

// walker computes the Usage of an expression.
type walker struct {
	checked *ast.AST
	usage   Usage
	err     error
	// variableReads counts the reads of objects and of bound variables. A subexpression without such reads is a constant.
	variableReads int
}

// scope has the variables that are bound at one node of an expression, and says whether the node may be negated.
type scope struct {
	bound map[string]origin
	// negative is set if a false value at this node may make the whole expression true.
	negative bool
}

func (s scope) negated() scope { return scope{bound: s.bound, negative: true} }

func (s scope) with(variable string, value origin) scope {
	bound := map[string]origin{}
	maps.Copy(bound, s.bound)
	bound[variable] = value
	return scope{bound: bound, negative: s.negative}
}

func usageOf(checked *ast.AST) (Usage, error) {
	w := walker{checked: checked}
	w.walk(checked.Expr(), scope{})
	return w.usage, w.err
}

// walk records what a node reads and compares, and returns the origin of its value.
func (w *walker) walk(node ast.Expr, in scope) origin {
	before := w.variableReads
	value := w.walkChildren(node, in)
	if w.variableReads > before {
		return value
	}
	fields := slices.DeleteFunc(slices.Clone(value), func(s source) bool { return s.field == nil })
	return merge(w.constant(node), fields)
}

func (w *walker) constant(node ast.Expr) origin {
	return origin{{constant: constant{part: newPart(w.checked, node)}}}
}

func (w *walker) walkChildren(node ast.Expr, in scope) (value origin) {
	switch node.Kind() {
	case ast.IdentKind:
		return w.walkVariable(node.AsIdent(), in)
	case ast.SelectKind:
		return w.walkSelect(node, in)
	case ast.CallKind:
		return w.walkCall(node.AsCall(), in)
	case ast.ComprehensionKind:
		return w.walkLoop(node.AsComprehension(), in)
	case ast.ListKind:
		for _, item := range node.AsList().Elements() {
			value = merge(value, w.walk(item, in.negated()).wrap(match.Item))
		}
	case ast.MapKind:
		for _, entry := range node.AsMap().Entries() {
			w.walk(entry.AsMapEntry().Key(), in.negated())
			key, isLiteral := literalText(entry.AsMapEntry().Key())
			if !isLiteral {
				key = anyKey
			}
			value = merge(value, w.walk(entry.AsMapEntry().Value(), in.negated()).wrap(key))
		}
	default:
	}
	return value
}

func (w *walker) walkVariable(name string, in scope) origin {
	value, isBound := in.bound[name]
	if isBound || holdsObjects(name) {
		w.variableReads++
	}
	if isBound {
		return value
	}
	return origin{{field: &Reference{Root: name}}}
}

func (w *walker) walkSelect(node ast.Expr, in scope) origin {
	selection := node.AsSelect()
	operand := w.walk(selection.Operand(), in.negated())
	field := w.read(operand, selection.FieldName(), selection.IsTestOnly())
	if !selection.IsTestOnly() {
		return field
	}
	key := ast.NewExprFactory().NewLiteral(0, types.String(selection.FieldName()))
	w.compare(operand.at(match.Each), w.constant(key), Comparison{Negative: in.negative})
	return nil
}

func (w *walker) walkLoop(loop ast.ComprehensionExpr, outer scope) origin {
	over := w.walk(loop.IterRange(), outer.negated())
	result := w.walk(loop.AccuInit(), outer.negated())
	inner := outer.with(loop.AccuVar(), nil)
	if loop.HasIterVar2() {
		inner = inner.with(loop.IterVar(), nil).with(loop.IterVar2(), w.read(over, match.Item, false))
	} else {
		inner = inner.with(loop.IterVar(), w.read(over, match.Each, false))
	}
	result = merge(result, w.walk(loop.LoopStep(), inner))
	return w.walk(loop.Result(), outer.with(loop.AccuVar(), result))
}

func (w *walker) walkCall(call ast.CallExpr, in scope) origin {
	name, nodes := call.FunctionName(), operandsOf(call)
	inner := in.negated()
	if name == operators.LogicalAnd || name == operators.LogicalOr {
		inner = in
	}
	operands := make([]origin, len(nodes))
	for i, node := range nodes {
		operands[i] = w.walk(node, inner)
	}
	switch name {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if name == operators.OptSelect || name == operators.OptIndex && w.checked.GetType(nodes[1].ID()).Kind() == types.StringKind {
			w.compare(operands[0].at(match.Each), operands[1], Comparison{Negative: in.negative})
		}
		return w.walkIndex(operands[0], nodes[1], name != operators.Index)
	case operators.Equals, operators.NotEquals:
		w.compareBothWays(nodes, operands, Comparison{Negative: in.negative || name == operators.NotEquals})
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		w.compareBothWays(nodes, operands, Comparison{Ordered: true})
	case operators.In:
		if key, ok := literalText(nodes[0]); ok {
			w.read(operands[1], key, true)
		}
		w.compareEntries(operands[0], operands[1].at(match.Each), in)
	case "sets.contains", "sets.intersects", "sets.equivalent":
		w.compareEntries(operands[0].at(match.Each), operands[1].at(match.Each), in)
	case "startsWith", "endsWith", "contains":
		w.compare(operands[0], operands[1], Comparison{Partial: true, Negative: in.negative})
	case "condition":
		entries := operands[0].at("status", "conditions", match.Item)
		w.usage.ImpliedReads = append(w.usage.ImpliedReads, entries.at("type").objectFields(), entries.at("status").objectFields())
		w.compare(entries.at("type"), operands[1], Comparison{Negative: in.negative})
	}
	return resultOf(name, nodes, operands)
}

// resultOf returns the origin of a call's result, for the functions that return their operands or parts of them.
func resultOf(function string, nodes []ast.Expr, operands []origin) origin {
	switch function {
	case "dyn", "value", "optional.of", "optional.ofNonZeroValue", "optional.unwrap", "unwrapOpt", "or", "orValue":
		return merge(operands...)
	case operators.Conditional:
		return merge(operands[1:]...)
	case "first", "last":
		return operands[0].at(match.Item)
	case "slice", "reverse", "distinct", "sort", "@sortByAssociatedKeys":
		return operands[0].at(match.Item).wrap(match.Item)
	case operators.Add:
		return merge(operands...).at(match.Item).wrap(match.Item)
	case "flatten":
		return operands[0].at(slices.Repeat([]string{match.Item}, flattenDepth(nodes))...)
	case "cel.@mapInsert":
		if len(operands) == 2 {
			return merge(operands...)
		}
		return operands[2].wrap(anyKey)
	}
	return nil
}

func flattenDepth(operands []ast.Expr) int {
	const deepest = 8
	if depth, isGiven := operands[len(operands)-1].AsLiteral().(types.Int); isGiven {
		return int(min(max(depth, 0), deepest))
	}
	return 1
}

func (w *walker) walkIndex(operand origin, index ast.Expr, optional bool) origin {
	if len(operand) == 1 && operand[0].field != nil && operand[0].field.Root == ObjectsVar && operand[0].field.Kind == nil {
		return w.objects(index)
	}
	if key, ok := literalText(index); ok {
		return w.read(operand, key, optional)
	}
	return w.read(operand, match.Item, false)
}

func (w *walker) objects(key ast.Expr) origin {
	reference := Reference{Root: ObjectsVar}
	text, err := cel.ExprToString(key, w.checked.SourceInfo())
	if err == nil {
		reference.Kind, err = Compile(text)
	}
	if err != nil {
		w.err = err
		return nil
	}
	w.usage.Reads = append(w.usage.Reads, []Reference{reference})
	return origin{{field: &reference}}
}

func (w *walker) read(from origin, key string, optional bool) origin {
	found, read := from.step(key)
	for i := range read {
		// If the value may come from several places, only one of them needs to have the field.
		read[i].Optional = optional || len(read) > 1
	}
	if len(read) > 0 {
		w.usage.Reads = append(w.usage.Reads, read)
	}
	return found
}

func (w *walker) compareBothWays(nodes []ast.Expr, sides []origin, c Comparison) {
	for i, side := range sides {
		other := 1 - i
		c.OtherType = ""
		// Leave OtherType empty for a constant, because callers check its value, which is stricter than checking its type.
		if len(sides[other].constants()) == 0 {
			c.OtherType = openAPITypes[w.checked.GetType(nodes[other].ID()).Kind()]
		}
		w.compare(side, sides[other], c)
	}
}

var openAPITypes = map[types.Kind]string{
	types.IntKind: "integer", types.UintKind: "integer", types.DoubleKind: "number", types.StringKind: "string", types.BoolKind: "boolean",
}

func (w *walker) compareEntries(a, b origin, in scope) {
	w.compare(a, b, Comparison{Negative: in.negative})
	w.compare(b, a, Comparison{Negative: in.negative})
}

// compare fills in a comparison and records it, if the first operand is a field of an object.
func (w *walker) compare(side, other origin, c Comparison) {
	c.Fields, c.defaults = side.objectFields(), side.constants()
	c.OtherFields, c.others = other.objectFields(), other.constants()
	if len(c.Fields) > 0 {
		w.usage.Comparisons = append(w.usage.Comparisons, c)
	}
}

// operandsOf returns the receiver of a call, if it has one, followed by the arguments.
func operandsOf(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

func literalText(node ast.Expr) (string, bool) {
	text, ok := node.AsLiteral().(types.String)
	return string(text), ok
}
