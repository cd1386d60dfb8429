package scenario

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

func (l *loader) rules() yamlfile.Rules {
	return expr.TemplateRules(func(e *expr.Expr, at yamlfile.Pos) error { return l.checkExpression(e, at, "") })
}

// condition compiles CEL that is written without ${{ }}. The expression may use the common variables, and the variable that extra names.
func (l *loader) condition(node *yamlfile.Node, extra string) (*expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	e, err := expr.CompileCondition(node.Text())
	if err != nil {
		return nil, node.Errorf("%w", err)
	}
	return e, l.checkExpression(e, node.Pos, extra)
}

func (l *loader) checkExpression(e *expr.Expr, at yamlfile.Pos, extra string) error {
	if extra != "self" && e.Uses("self") {
		return at.Errorf("self exists only in a step's check")
	}
	if extra != expr.ObjectsVar && e.Uses(expr.ObjectsVar) {
		return at.Errorf("objects() exists only in invariants")
	}
	if e.Uses("local") {
		return at.Errorf("local exists only in a component.yaml")
	}
	references, err := e.References()
	if err != nil {
		return at.Errorf("%w", err)
	}
	l.exprs = append(l.exprs, e)
	for _, reference := range references {
		l.uses = append(l.uses, expr.Use{Pos: at, Reference: reference})
		if reference.Root == "with" {
			l.arguments = append(l.arguments, reference)
		}
		if len(reference.Path) != 1 {
			continue
		}
		switch name := reference.Path[0]; {
		case reference.Root == expr.FilesVar:
			err = l.loadText(name, at)
		case reference.Root == "saved" && name != match.Item && !slices.Contains(l.saved, name):
			err = at.Errorf("no earlier step saves %q", name)
		case reference.Root == "case" && name != match.Item && !slices.ContainsFunc(l.Cases, func(c Case) bool { _, ok := c[name]; return ok }):
			err = at.Errorf("no case has the key %q", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) loadText(name string, at yamlfile.Pos) error {
	data, err := read(l, name, at, yamlfile.ReadBytes)
	if err == nil && !utf8.Valid(data) {
		err = at.Errorf("%s is not UTF-8 text", name)
	}
	if l.Files[at.File] == nil {
		l.Files[at.File] = map[string]string{}
	}
	// Remove the byte order mark and carriage returns, so that a script that was saved on Windows runs in a Linux container.
	l.Files[at.File][name] = strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	return err
}

// Uses reports whether any of the scenario's expressions names a variable.
func (s *Scenario) Uses(variable string) bool {
	return slices.ContainsFunc(s.exprs, func(e *expr.Expr) bool { return e.Uses(variable) })
}

// Reads reports whether any of the scenario's expressions names a field of a variable.
func (s *Scenario) Reads(variable, field string) bool {
	return slices.ContainsFunc(s.uses, func(u expr.Use) bool { return u.Root == variable && len(u.Path) > 0 && u.Path[0] == field })
}

// CheckVariables reports each field that an expression requires and that the given variables lack.
func (s *Scenario) CheckVariables(given map[string]any) error {
	values := map[string]any{}
	for _, value := range s.Values {
		values[value.Name] = nil
	}
	given = expr.Vars(given).With("values", values)
	var problems []error
	reported := map[string]bool{}
	for _, u := range s.uses {
		if err := u.CheckIn(given); err != nil && !reported[err.Error()] && !u.MayBeAbsent(s.uses) {
			reported[err.Error()] = true
			problems = append(problems, u.Errorf("%w", err))
		}
	}
	return errors.Join(problems...)
}
