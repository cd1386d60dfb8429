package engine

import (
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// StepSettings holds the settings of a start or restart step, without the values that are known only at run time.
type StepSettings struct {
	Step     *scenario.Step
	Settings map[string]any
}

// PreviewSettings returns the settings of the steps that are certain to run, as far as that can be told without a cluster.
func PreviewSettings(run scenario.Run, p profile.Profile) (steps []StepSettings) {
	vars := Variables(p, false).With("case", map[string]any(run.Case)).With(expr.FilesVar, run.Files[run.Pos.File])
	vars["cluster"].(map[string]any)["runsContainers"] = unknown
	preview := newPreview(run, vars)
	isTrue := func(condition *expr.Expr, vars expr.Vars) bool {
		met, err := condition.Bool(vars)
		return met && err == nil
	}
	if slices.ContainsFunc(run.Requires, func(c scenario.Condition) bool { return !isTrue(c.Check, preview.vars) }) {
		return nil
	}
	for _, step := range run.AllSteps() {
		vars := preview.stepVars(step)
		if step.Component != "" && (step.WhenExpr == nil || isTrue(step.WhenExpr, vars)) {
			steps = append(steps, StepSettings{step, renderLeaves(step.With, vars)})
		}
	}
	return steps
}

// renderLeaves renders the values inside nested maps, and leaves out those that cannot be worked out yet.
func renderLeaves(templates map[string]any, vars expr.Vars) map[string]any {
	rendered := map[string]any{}
	for key, template := range templates {
		name, err := expr.RenderText(key, vars)
		if err != nil {
			continue
		}
		if inner, isMap := template.(map[string]any); isMap {
			rendered[name] = renderLeaves(inner, vars)
		} else if value, err := expr.Render(template, vars); err == nil && value != nil {
			rendered[name] = value
		}
	}
	return rendered
}
