package component

import (
	"cmp"
	"errors"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// scopedVariables exist only in some parts of a component.yaml, or only in scenarios.
var scopedVariables = []string{"self", "local", "cluster", "id", "index", "case", "values", "with", "nodes", "saved", expr.FilesVar, expr.ObjectsVar}

// clusterVars declares the variables that only extra manifests can read. Only its keys matter.
var clusterVars = expr.Vars{"cluster": map[string]any{"local": nil}}

// checkExpressions compiles the file's expressions, and checks that each uses only the variables that exist in its part of the file.
func (c *Component) checkExpressions() error {
	var problems []error
	template := func(node *yamlfile.Node, vars expr.Vars) {
		_, err := node.Value(nil, c.templateRules(vars))
		problems = append(problems, err)
	}
	condition := func(node *yamlfile.Node, vars expr.Vars) { problems = append(problems, c.checkCondition(node, vars)) }
	self := expr.Vars{"self": nil}

	for _, node := range c.document.Get("controllers").List() {
		ports := map[string]any{}
		for _, field := range node.Get("local", "ports").Entries() {
			ports[field.Key] = nil
		}
		template(node.Get("local"), expr.Vars{"local": map[string]any{"ports": ports, "root": nil, "kubeconfig": nil}})
	}
	for _, node := range c.document.Get("extraManifests").List() {
		condition(node.Get("when"), clusterVars)
		template(node.Get("object"), clusterVars)
		template(node.Get("patch"), clusterVars)
	}
	template(c.document.Get("apis"), nil)
	for _, node := range c.document.Get("ready").List() {
		template(cmp.Or(node.Get("create"), node.Get("get")), nil)
		condition(node.Get("check"), self)
	}
	for _, node := range c.document.Get("summary").List() {
		template(node.Get("apiVersion"), nil)
		template(node.Get("fields"), self)
		condition(node.Get("when"), self)
		for _, state := range node.Get("states").List() {
			condition(state.Get("when"), self)
		}
	}
	return errors.Join(problems...)
}

func (c *Component) templateRules(vars expr.Vars) yamlfile.Rules {
	return expr.TemplateRules(func(e *expr.Expr, at yamlfile.Pos) error { return c.checkExpression(e, at, vars) })
}

func (c *Component) checkCondition(node *yamlfile.Node, vars expr.Vars) error {
	if node.IsNull() {
		return nil
	}
	e, err := expr.CompileCondition(node.Text())
	if err != nil {
		return node.Errorf("%w", err)
	}
	return c.checkExpression(e, node.Pos, vars)
}

func (c *Component) checkExpression(e *expr.Expr, at yamlfile.Pos, vars expr.Vars) error {
	for _, name := range scopedVariables {
		if _, exists := vars[name]; !exists && e.Uses(name) {
			return at.Errorf("%s does not exist in this part of a %s", strings.TrimPrefix(name, "@"), FileName)
		}
	}
	references, err := e.References()
	if err != nil {
		return at.Errorf("%w", err)
	}
	for _, read := range references {
		if err := read.CheckIn(vars); err != nil {
			return at.Errorf("%w", err)
		}
		c.references = append(c.references, expr.Use{Pos: at, Reference: read})
	}
	return nil
}

// checkReferences reports a parameter or an image that an expression requires and the profile lacks.
func (c *Component) checkReferences(p profile.Profile) error {
	for _, read := range c.references {
		if err := read.CheckIn(c.Vars(p)); err != nil && !read.MayBeAbsent(c.references) {
			return read.Errorf("%w", err)
		}
	}
	return nil
}
