package scenario

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// use is a field that an expression reads.
type use struct {
	yamlfile.Pos
	expr.Reference
}

func (l *loader) rules() yamlfile.Rules {
	return yamlfile.Rules{Expression: func(text string, at yamlfile.Pos) error {
		template, err := expr.ParseTemplate(text)
		if err != nil {
			return at.Errorf("%w", err)
		}
		for _, e := range template.Exprs {
			if err := l.checkExpression(e, at, ""); err != nil {
				return err
			}
		}
		return nil
	}}
}

// condition compiles bare CEL. Besides the common variables it may use the one that is named.
func (l *loader) condition(node *yamlfile.Node, extra string) (*expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	e, err := expr.Compile(node.Text())
	switch {
	case err != nil && isTemplate(node.Text()):
		return nil, node.Errorf("this is CEL already; leave out ${{ }}")
	case err != nil:
		return nil, node.Errorf("%w", err)
	case !e.CanBeBool():
		return nil, node.Errorf("%s gives neither true nor false", e.Source)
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
	references, err := e.References()
	if err != nil {
		return at.Errorf("%w", err)
	}
	l.exprs = append(l.exprs, e)
	for _, reference := range references {
		l.uses = append(l.uses, use{at, reference})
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
	// A script saved on Windows must run in a Linux container.
	l.Files[at.File][name] = strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	return err
}

func (l *loader) loadInvariants(document *yamlfile.Node) error {
	for _, node := range document.Get("invariants").List() {
		format, source := InvariantFormat{Name: node.Text()}, node
		if node.IsMap() {
			if err := node.Decode(&format); err != nil {
				return err
			}
			source = node.Get("check")
		}
		if source.Text() == "" {
			return node.Errorf("an invariant is an expression, or a map with name and check")
		}
		check, err := l.condition(source, expr.ObjectsVar)
		if err != nil {
			return err
		}
		if !check.Uses(expr.ObjectsVar) {
			return source.Errorf("this invariant looks at no object; read them with objects(APIVERSION, KIND)")
		}
		if format.Name == "" {
			format.Name = check.Source
		}
		l.Invariants = append(l.Invariants, Invariant{node.Pos, format.Name, check, format.NeverExists})
	}
	return nil
}

// Uses reports whether any of the scenario's expressions names a variable.
func (s *Scenario) Uses(variable string) bool {
	return slices.ContainsFunc(s.exprs, func(e *expr.Expr) bool { return e.Uses(variable) })
}

// Reads reports whether any of the scenario's expressions names a field of a variable.
func (s *Scenario) Reads(variable, field string) bool {
	return slices.ContainsFunc(s.uses, func(u use) bool { return u.Root == variable && len(u.Path) > 0 && u.Path[0] == field })
}

// CheckVariables reports each field that an expression requires of the given variables and that they lack.
func (s *Scenario) CheckVariables(given map[string]any) error {
	values := map[string]any{}
	for _, value := range s.Values {
		values[value.Name] = nil
	}
	given = expr.Vars(given).With("values", values)
	var problems []error
	reported := map[string]bool{}
	for _, u := range s.uses {
		parent, ok := lookUp(given[u.Root], u.Path[:max(len(u.Path)-1, 0)]).(map[string]any)
		if !ok || len(u.Path) == 0 {
			continue
		}
		key, name := u.Path[len(u.Path)-1], u.Root+"."+strings.Join(u.Path, ".")
		if _, found := parent[key]; found || key == match.Item || reported[name] || s.allowsAbsence(u) {
			continue
		}
		reported[name] = true
		problems = append(problems, u.Errorf("%s is not set; %s", name, yamlfile.Suggest(key, slices.Sorted(maps.Keys(parent)))))
	}
	return errors.Join(problems...)
}

func (s *Scenario) allowsAbsence(of use) bool {
	return slices.ContainsFunc(s.uses, func(u use) bool { return u.Optional && u.Root == of.Root && slices.Equal(u.Path, of.Path) })
}

func lookUp(value any, path []string) any {
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}
