package expr

import (
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
)

// part is an expression, or a subexpression that can be evaluated on its own.
type part struct {
	program func() (cel.Program, error)
}

func newPart(checked *ast.AST, node ast.Expr) *part {
	return &part{program: sync.OnceValues(func() (cel.Program, error) {
		env, err := environment()
		if err != nil {
			return nil, err
		}
		tree := ast.NewCheckedAST(ast.NewAST(node, checked.SourceInfo()), checked.TypeMap(), checked.ReferenceMap())
		return env.PlanProgram(tree, limits(env)...)
	})}
}

func (p *part) eval(vars Vars) (any, error) {
	program, err := p.program()
	if err != nil {
		return nil, err
	}
	result, _, err := program.Eval(map[string]any(vars))
	if err != nil && strings.Contains(err.Error(), "cost limit exceeded") {
		return nil, errTooCostly
	}
	if err != nil {
		return nil, err
	}
	return plain(result)
}

// Operand is one side of a comparison, with the value that it had.
type Operand struct {
	Source string
	Value  any
}

// Operands evaluates the operands of the comparisons outside any loop, so that a message can explain the result.
// It skips literals, operands that fail, and plain fields of objects, which Usage lists.
func (e *Expr) Operands(vars Vars) (operands []Operand) {
	checked := e.checked.NativeRep()
	for _, node := range comparedNodes(checked.Expr()) {
		if node.Kind() == ast.LiteralKind || node.Kind() == ast.ListKind || isObjectField(node) {
			continue
		}
		text, err := parser.Unparse(node, checked.SourceInfo(), parser.WrapOnOperators())
		if err != nil {
			continue
		}
		text = strings.ReplaceAll(text, namespaceVar, "namespace")
		value, err := newPart(checked, node).eval(vars)
		if err == nil && !slices.ContainsFunc(operands, func(o Operand) bool { return o.Source == text }) {
			operands = append(operands, Operand{Source: text, Value: value})
		}
	}
	return operands
}

func comparedNodes(node ast.Expr) (nodes []ast.Expr) {
	switch call := node.AsCall(); call.FunctionName() {
	case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Conditional:
		for _, operand := range call.Args() {
			nodes = append(nodes, comparedNodes(operand)...)
		}
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals, operators.In:
		return call.Args()
	}
	return nodes
}

// isObjectField reports whether a node is a chain of fields and indexes that begins with self.
func isObjectField(node ast.Expr) bool {
	switch {
	case node.Kind() == ast.SelectKind:
		return isObjectField(node.AsSelect().Operand())
	case node.AsCall().FunctionName() == operators.Index:
		return isObjectField(node.AsCall().Args()[0])
	}
	return node.AsIdent() == "self"
}
