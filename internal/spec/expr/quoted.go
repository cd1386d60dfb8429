package expr

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// Quoted returns the expression's text literals.
func (e *Expr) Quoted() []string { return quotedIn(e.checked.NativeRep().Expr()) }

// QuotedFor returns the text literals that the expression compares with a field of this name, by ==, != or in.
func (e *Expr) QuotedFor(field string) (texts []string) {
	ast.PreOrderVisit(e.checked.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		call := node.AsCall()
		if !slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, call.FunctionName()) {
			return
		}
		for i, side := range call.Args() {
			other := call.Args()[1-i]
			if lastFieldOf(side) == field && (other.Kind() == ast.LiteralKind || other.Kind() == ast.ListKind) {
				texts = append(texts, quotedIn(other)...)
			}
		}
	}))
	return texts
}

func quotedIn(root ast.Expr) (texts []string) {
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) {
		if text, ok := literalText(node); ok && text != "" {
			texts = append(texts, text)
		}
	}))
	return texts
}

// lastFieldOf returns the name of the field that a node reads, or "".
func lastFieldOf(node ast.Expr) string {
	switch call := node.AsCall(); call.FunctionName() {
	case "orValue", "value":
		return lastFieldOf(call.Target())
	case operators.Index, operators.OptIndex, operators.OptSelect:
		name, _ := literalText(call.Args()[1])
		return name
	}
	return node.AsSelect().FieldName()
}
