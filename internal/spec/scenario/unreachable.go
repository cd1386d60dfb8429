package scenario

import (
	"errors"
	"path"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// checkReachable refuses a step whose `when` is false in every case, whatever the cluster and the profile are.
// It skips the steps of a file outside the scenario's folder, because other scenarios may run those.
func (l *loader) checkReachable(*yamlfile.Node) error {
	reachable := map[yamlfile.Pos]bool{}
	for _, run := range l.Runs() {
		vars := run.staticVars()
		for _, step := range l.AllSteps() {
			reachable[step.Pos] = reachable[step.Pos] || mayRun(step, vars)
		}
	}
	steps := l.AllSteps()
	i := slices.IndexFunc(steps, func(step *Step) bool { return !reachable[step.Pos] && path.Dir(step.File) == path.Dir(l.Pos.File) })
	if i < 0 {
		return nil
	}
	return steps[i].Errorf("this step would never run, because its when is false in every case: %s", steps[i].WhenExpr.Source)
}

// staticVars returns the variables case and values, as far as they are known before a run.
func (r Run) staticVars() expr.Vars {
	values := map[string]any{}
	vars := expr.Vars{"case": renderStatic("case", r.Case, expr.Vars{}), "values": values}
	for _, value := range r.Values {
		values[value.Name] = renderStatic("values", map[string]any{value.Name: value.Template}, vars)[value.Name]
	}
	return vars
}

func mayRun(step *Step, vars expr.Vars) bool {
	if step.WhenExpr == nil {
		return true
	}
	for _, include := range step.Includes {
		vars = vars.With("with", renderStatic("with", include.With, vars))
	}
	wanted, err := step.WhenExpr.Bool(vars)
	return wanted || err != nil
}

// renderStatic renders each entry of a variable separately. An entry that needs other variables becomes a value that fails when it is read.
// Leaving it out would let has() and orValue() give a wrong answer.
func renderStatic(prefix string, templates map[string]any, vars expr.Vars) map[string]any {
	rendered := map[string]any{}
	for key, template := range templates {
		value, err := expr.Render(template, vars)
		if err != nil {
			value = expr.Failing(errors.New(prefix + "." + key + " is known only during a run"))
		}
		rendered[key] = value
	}
	return rendered
}
