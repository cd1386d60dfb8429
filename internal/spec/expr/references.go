package expr

import (
	"maps"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/seatrial-k8s/seatrial/internal/match"
)

// Reference is a chain of fields that an expression reads. CEL's has() hides a misspelt one,
// so callers check these against the schema.
type Reference struct {
	// Root is a variable's name.
	Root string
	// Kind evaluates to "APIVERSION KIND". It is set if the root is a call of objects().
	Kind *Expr
	// Path has match.Item where it goes into a list.
	Path []string
	// Optional is set where the expression allows for the last field's absence.
	Optional bool
	// lists counts the lists that map() and filter() have put around the value.
	lists int
}

// References lists what the expression reads.
func (e *Expr) References() ([]Reference, error) {
	w := referenceWalker{info: e.checked.NativeRep().SourceInfo(), walked: map[int64]*Reference{}}
	w.walk(e.checked.NativeRep().Expr(), map[string]*Reference{})
	return w.found, w.err
}

type referenceWalker struct {
	info   *ast.SourceInfo
	walked map[int64]*Reference
	found  []Reference
	err    error
}

// walk returns what the node refers to, or nil for a computed value.
func (w *referenceWalker) walk(node ast.Expr, bound map[string]*Reference) *Reference {
	switch node.Kind() {
	case ast.IdentKind:
		if reference, ok := bound[node.AsIdent()]; ok {
			return reference
		}
		return &Reference{Root: node.AsIdent()}
	case ast.SelectKind:
		return w.extend(w.walk(node.AsSelect().Operand(), bound), node.AsSelect().FieldName(), node.AsSelect().IsTestOnly())
	case ast.CallKind:
		return w.walkCall(node.AsCall(), bound)
	case ast.ComprehensionKind:
		return w.walkLoop(node.AsComprehension(), bound)
	case ast.ListKind:
		for _, item := range node.AsList().Elements() {
			w.walked[item.ID()] = w.walk(item, bound)
		}
	case ast.MapKind:
		for _, entry := range node.AsMap().Entries() {
			w.walk(entry.AsMapEntry().Key(), bound)
			w.walk(entry.AsMapEntry().Value(), bound)
		}
	default:
	}
	return nil
}

func (w *referenceWalker) walkCall(call ast.CallExpr, bound map[string]*Reference) *Reference {
	var operands []*Reference
	if call.IsMemberFunction() {
		operands = append(operands, w.walk(call.Target(), bound))
	}
	for _, arg := range call.Args() {
		operands = append(operands, w.walk(arg, bound))
	}
	switch name := call.FunctionName(); name {
	case "orValue", "or", "value":
		return operands[0]
	case operators.In:
		if key, ok := literalText(call.Args()[0]); ok {
			w.extend(operands[1], key, true)
		}
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return w.walkIndex(operands[0], call.Args()[1], name != operators.Index)
	}
	return nil
}

func (w *referenceWalker) walkIndex(operand *Reference, index ast.Expr, optional bool) *Reference {
	if operand != nil && operand.Root == ObjectsVar && operand.Kind == nil {
		return w.objects(index)
	}
	if key, ok := literalText(index); ok {
		return w.extend(operand, key, optional)
	}
	return w.extend(operand, match.Item, false)
}

func (w *referenceWalker) objects(key ast.Expr) *Reference {
	reference := &Reference{Root: ObjectsVar}
	source, err := cel.ExprToString(key, w.info)
	if err == nil {
		reference.Kind, err = Compile(source)
	}
	if err != nil {
		w.err = err
		return nil
	}
	w.found = append(w.found, *reference)
	return reference
}

func (w *referenceWalker) walkLoop(loop ast.ComprehensionExpr, outer map[string]*Reference) *Reference {
	over := w.walk(loop.IterRange(), outer)
	bound := maps.Clone(outer)
	bound[loop.AccuVar()] = w.walk(loop.AccuInit(), outer)
	bound[loop.IterVar()] = w.extend(over, match.Item, false)
	w.walk(loop.LoopStep(), bound)
	w.walk(loop.Result(), bound)
	if item := collectedItem(loop); item != nil && w.walked[item.ID()] != nil {
		list := *w.walked[item.ID()]
		list.lists++
		return &list
	}
	return nil
}

// collectedItem returns the item that a loop appends to its result, or nil. map() and filter() expand to
// a loop whose step is "result + [item]", which may be inside a conditional.
func collectedItem(loop ast.ComprehensionExpr) ast.Expr {
	step := loop.LoopStep().AsCall()
	if step.FunctionName() == operators.Conditional {
		step = step.Args()[1].AsCall()
	}
	if step.FunctionName() != operators.Add || step.Args()[1].AsList().Size() != 1 {
		return nil
	}
	return step.Args()[1].AsList().Elements()[0]
}

func (w *referenceWalker) extend(from *Reference, step string, optional bool) *Reference {
	if from == nil {
		return nil
	}
	if from.lists > 0 {
		item := *from
		item.lists--
		return &item
	}
	longer := Reference{Root: from.Root, Kind: from.Kind, Path: append(slices.Clone(from.Path), step), Optional: optional}
	w.found = append(w.found, longer)
	return &longer
}

func literalText(node ast.Expr) (string, bool) {
	if node.Kind() != ast.LiteralKind {
		return "", false
	}
	text, ok := node.AsLiteral().Value().(string)
	return text, ok
}
