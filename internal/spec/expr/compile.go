// Package expr compiles and evaluates the CEL of scenarios: checks, and ${{ }} inside values.
package expr

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Vars are the values of an expression's variables.
type Vars map[string]any

// With returns a copy that has one more variable.
func (v Vars) With(name string, value any) Vars {
	wider := make(Vars, len(v)+1)
	maps.Copy(wider, v)
	wider[name] = value
	return wider
}

// Failing returns a value for a variable or a field. An expression that uses the value fails with the error.
func Failing(err error) any { return types.WrapErr(err) }

// Expr is a compiled expression.
type Expr struct {
	Source  string
	checked *cel.Ast
	whole   *part
	usage   func() (Usage, error)
}

var compiled sync.Map

// Compile parses and checks an expression.
func Compile(source string) (*Expr, error) {
	source = strings.TrimSpace(source)
	if cached, ok := compiled.Load(source); ok {
		return cached.(*Expr), nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	e, err := compileIn(env, source)
	if err != nil {
		return nil, err
	}
	// The same source always gives the same *Expr, so that callers can compare the pointers.
	first, _ := compiled.LoadOrStore(source, e)
	return first.(*Expr), nil
}

func compileIn(env *cel.Env, source string) (*Expr, error) {
	checked, issues := env.Compile(escapeNamespace(source))
	if issues.Err() != nil {
		return nil, fmt.Errorf("bad expression %q: %s", source, issues.Errors()[0].Message)
	}
	tree := checked.NativeRep()
	e := &Expr{Source: source, checked: checked, whole: newPart(tree, tree.Expr())}
	e.usage = sync.OnceValues(func() (Usage, error) { return usageOf(tree) })
	return e, nil
}

// CompileCondition compiles bare CEL that must give true or false.
func CompileCondition(source string) (*Expr, error) { return asCondition(source, Compile) }

// CompileConditionOn is like CompileCondition, for a condition outside a scenario. It can name the given variables, which are maps.
func CompileConditionOn(source string, variables ...string) (*Expr, error) {
	return asCondition(source, func(source string) (*Expr, error) {
		env, err := environment()
		for _, name := range variables {
			if err == nil {
				env, err = env.Extend(cel.Variable(name, cel.MapType(cel.StringType, cel.DynType)))
			}
		}
		if err != nil {
			return nil, err
		}
		return compileIn(env, strings.TrimSpace(source))
	})
}

func asCondition(source string, compile func(string) (*Expr, error)) (*Expr, error) {
	e, err := compile(source)
	switch {
	case err != nil && strings.Contains(source, "${{"):
		return nil, errors.New("this is CEL already; leave out ${{ }}")
	case err != nil:
		return nil, err
	case !slices.Contains([]types.Kind{types.BoolKind, types.DynKind}, e.checked.OutputType().Kind()):
		return nil, fmt.Errorf("%s gives neither true nor false", e.Source)
	}
	return e, nil
}

// Uses reports whether the expression names a variable.
func (e *Expr) Uses(variable string) bool {
	for _, reference := range e.checked.NativeRep().ReferenceMap() {
		if reference.Name == variable {
			return true
		}
	}
	return false
}

// Eval returns the expression's value, in the Go types of decoded JSON.
func (e *Expr) Eval(vars Vars) (any, error) {
	value, err := e.whole.eval(vars)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Source, err)
	}
	return value, nil
}

// Bool evaluates a condition.
func (e *Expr) Bool(vars Vars) (bool, error) {
	value, err := e.Eval(vars)
	truth, ok := value.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("%s gives neither true nor false", e.Source)
	}
	return truth, err
}

// plain converts a value to the Go types of decoded JSON. It returns an error if the value is too large.
func plain(value ref.Val) (any, error) {
	if err := checkSize(sizeOf(value, maxSize)); err != nil {
		return nil, err
	}
	return native(value)
}

func native(value ref.Val) (any, error) {
	switch v := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, types.Double, types.String:
		return v.Value(), nil
	case types.Uint:
		return int64(v), nil
	case types.Duration:
		return v.String(), nil
	case traits.Mapper:
		result := map[string]any{}
		for keys := v.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			name, ok := key.Value().(string)
			if !ok {
				return nil, errors.New("a map's keys must be text")
			}
			var err error
			result[name], err = native(v.Get(key))
			if err != nil {
				return nil, err
			}
		}
		return result, nil
	case traits.Lister:
		result := []any{}
		for items := v.Iterator(); items.HasNext() == types.True; {
			item, err := native(items.Next())
			if err != nil {
				return nil, err
			}
			result = append(result, item)
		}
		return result, nil
	}
	return nil, fmt.Errorf("a value of type %s cannot go into a document", value.Type().TypeName())
}

// CEL reserves the word "namespace", so the variable is renamed to namespaceVar before an expression is compiled.
const namespaceVar = "__namespace__"

// namespaceWord also matches string literals and field selections, so that the word inside them is left alone.
var namespaceWord = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.\??\s*\w+|\bnamespace\b`)

func escapeNamespace(source string) string {
	return namespaceWord.ReplaceAllStringFunc(source, func(found string) string {
		if found == "namespace" {
			return namespaceVar
		}
		return found
	})
}

// WithNamespace returns a copy in which the variable "namespace" is set.
func (v Vars) WithNamespace(name string) Vars { return v.With(namespaceVar, name) }
