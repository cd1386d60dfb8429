package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// Requirements are conditions on a replay's figures.
type Requirements []*expr.Expr

const oldVariable = "old"

var variables = []string{"total", "queues", "clusterQueues", oldVariable}

// CompileRequirements compiles the values of --require. It also tries them on figures of the right form, so that a misspelled field or queue is found
// before the long run. old is nil unless there is an old configuration.
func CompileRequirements(sources []string, now, old *Assignment) (Requirements, error) {
	sample := &report.Replay{Figures: now.sampleFigures()}
	if old != nil {
		sample.Old = new(old.sampleFigures())
	}
	var all Requirements
	for _, source := range sources {
		e, err := expr.CompileConditionOn(source, variables...)
		switch {
		case err != nil:
		case e.Uses(oldVariable) && old == nil:
			err = fmt.Errorf("%s: there is no old configuration without --against", source)
		case !slices.ContainsFunc(variables, e.Uses):
			err = fmt.Errorf("%s: this uses none of the figures in %s", source, strings.Join(variables, ", "))
		default:
			_, err = e.Bool(varsOf(sample))
		}
		if err != nil {
			return nil, fmt.Errorf("--require: %w", err)
		}
		all = append(all, e)
	}
	return all, nil
}

// sampleFigures returns the figures of a replay in which every job has run at once.
func (a *Assignment) sampleFigures() report.Figures {
	r := a.newResult()
	for job := range r.outcomes {
		r.outcomes[job].started, r.outcomes[job].finished = r.submitted(job), r.submitted(job)
	}
	return r.Figures()
}

// varsOf returns the figures as report.json has them, but with the queues by their name. Queues without jobs are left out, since they have no waits.
func varsOf(replay *report.Replay) expr.Vars {
	side := func(figures *report.Figures) (vars map[string]any) {
		byName := func(queues []report.QueueFigures) map[string]report.QueueFigures {
			named := map[string]report.QueueFigures{}
			for _, queue := range lists.Filter(queues, func(q report.QueueFigures) bool { return q.Jobs > 0 }) {
				named[queue.Name] = queue
			}
			return named
		}
		// The figures are plain data, so neither call can fail.
		data, _ := json.Marshal(map[string]any{"total": figures.Total, "queues": byName(figures.Queues), "clusterQueues": byName(figures.ClusterQueues)})
		_ = json.Unmarshal(data, &vars)
		return vars
	}
	vars := side(&replay.Figures)
	if replay.Old != nil {
		vars[oldVariable] = side(replay.Old)
	}
	return vars
}

// Check evaluates the requirements on a complete replay.
//
// A job that never starts has no wait, so a limit on waits alone would pass when a queue starves. Such jobs therefore fail the check,
// unless a requirement says how many there may be.
func (all Requirements) Check(replay *report.Replay) []report.Requirement {
	vars := varsOf(replay)
	results := lists.Map(all, func(e *expr.Expr) report.Requirement {
		return report.Requirement{Expression: e.Source, Failure: whyNot(e, vars)}
	})
	counts := map[string]int{"neverStarted": replay.Total.NeverStarted, "neverFinished": replay.Total.NeverFinished}
	for _, field := range slices.Sorted(maps.Keys(counts)) {
		if len(all) > 0 && counts[field] > 0 && !slices.ContainsFunc(all, func(e *expr.Expr) bool { return strings.Contains(e.Source, field) }) {
			results = append(results, report.Requirement{
				Expression: "total." + field + " == 0",
				Failure:    fmt.Sprintf("total.%s is %d; this is required unless another requirement names %[1]s", field, counts[field]),
			})
		}
	}
	return results
}

// whyNot returns "" if a requirement holds.
func whyNot(e *expr.Expr, vars expr.Vars) string {
	holds, err := e.Bool(vars)
	if err != nil {
		return fmt.Sprintf("it has no value, as when no job of a queue has started: %v", err)
	} else if holds {
		return ""
	}
	values := lists.Map(e.Operands(vars), func(o expr.Operand) string {
		text, _ := json.Marshal(o.Value)
		return fmt.Sprintf("%s is %.200s", o.Source, text)
	})
	if names := queuesToBlame(e, vars); len(names) > 0 {
		values = append(values, "it is false for "+strings.Join(names, ", "))
	}
	return cmp.Or(strings.Join(values, "; "), "it is false")
}

// queuesToBlame returns the queues for which a condition on all queues is false.
func queuesToBlame(e *expr.Expr, vars expr.Vars) (names []string) {
	for _, variable := range []string{"queues", "clusterQueues"} {
		if !strings.HasPrefix(e.Source, variable+".all(") {
			continue
		}
		queues, _ := vars[variable].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(queues)) {
			if holds, err := e.Bool(vars.With(variable, map[string]any{name: queues[name]})); !holds && err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}
