package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// faultTrial is one scenario under one fault, or under none.
type faultTrial struct {
	fault, scenario string
	// ok is set if the scenario failed an assertion under its fault, or passed without one.
	ok     bool
	detail string
}

// runFaultMatrix runs each scenario under each fault that it claims to catch. It also runs each scenario without a fault,
// because a scenario that always fails would seem to catch them all.
func runFaultMatrix(ctx context.Context, e *execution) {
	defer func() {
		if e.host.Failed() {
			e.fail(e.artifacts.WriteFailure(errors.New("the fault matrix does not hold")))
		}
	}()
	var trials []faultTrial
	e.forEachGroup(ctx, func(runs []scenario.Run) error {
		var tasks []task
		for _, s := range scenariosOf(runs) {
			if len(s.Catches) == 0 {
				continue
			}
			cases := lists.Filter(runs, func(r scenario.Run) bool { return r.Scenario == s })
			for _, fault := range append([]string{""}, s.Catches...) {
				tasks = append(tasks, task{alone: s.Exclusive, needs: s.Needs, do: func(opened cluster.Cluster, _ func()) {
					outcome := tryFault(ctx, e, opened, cases, fault)
					e.mu.Lock()
					defer e.mu.Unlock()
					trials = append(trials, outcome)
				}})
			}
		}
		return e.clusters.run(ctx, tasks)
	})
	if e.host.Failed() {
		return
	}
	progress.Say("the fault matrix:\n%s", matrix(trials))
	for _, problem := range checkTrials(e.Plan, trials) {
		e.host.Fail(problem)
	}
}

// tryFault runs a scenario's cases under a fault, until one fails.
func tryFault(ctx context.Context, e *execution, opened cluster.Cluster, cases []scenario.Run, fault string) faultTrial {
	outcome := faultTrial{fault: fault, scenario: cases[0].Name, ok: fault == "", detail: "it passes"}
	options := e.engine
	options.Artifacts, options.Profile.KnownFailures = "", nil
	if fault != "" {
		options.Faults = []string{fault}
	}
	for _, run := range cases {
		r := e.newRun(ctx, run, opened, options)
		result := r.Play(ctx)
		switch {
		case fault != "" && r.FailedAssertion():
			outcome.ok, outcome.detail = true, strings.TrimPrefix(run.CaseName()+": "+result.Steps[len(result.Steps)-1].Name, ": ")
			return outcome
		case result.Status == report.Failed:
			outcome.ok, outcome.detail = false, "it fails, and not by an assertion under a fault: "+result.Reason
			return outcome
		case result.Status == report.Skipped:
			outcome.detail = "it is skipped: " + result.Reason
		}
	}
	return outcome
}

func matrix(trials []faultTrial) string {
	slices.SortFunc(trials, func(a, b faultTrial) int { return strings.Compare(a.fault+" "+a.scenario, b.fault+" "+b.scenario) })
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FAULT\tSCENARIO\tCAUGHT AT")
	faults, claims, caught := map[string]bool{}, 0, 0
	for _, t := range trials {
		if t.fault == "" {
			continue
		}
		at := "MISSED"
		claims++
		if t.ok {
			at, faults[t.fault] = t.detail, true
			caught++
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", t.fault, t.scenario, at)
	}
	_ = table.Flush()
	return fmt.Sprintf("%s%d of %d claims hold, and %d faults are caught", text.String(), caught, claims, len(faults))
}

// checkTrials returns a problem for each claim that does not hold, each built-in scenario without a claim, and each fault that is not caught.
func checkTrials(p *Plan, trials []faultTrial) (problems []string) {
	claimed := map[string]bool{}
	for _, t := range trials {
		claimed[t.fault] = true
		switch {
		case !t.ok && t.fault == "":
			problems = append(problems, fmt.Sprintf("%s must pass without a fault, but %s", t.scenario, t.detail))
		case !t.ok:
			problems = append(problems, fmt.Sprintf("%s claims to catch %s, but %s", t.scenario, t.fault, t.detail))
		}
	}
	for _, s := range scenariosOf(p.runs) {
		if slices.Contains(p.loaded.builtIn, s) && len(s.Catches) == 0 && s.CatchesNothing == "" {
			problems = append(problems, s.Name+" has neither a fault in catches nor a reason in catchesNothing")
		}
	}
	for _, fault := range slices.Sorted(maps.Keys(p.Faults())) {
		if len(p.runs) == len(p.loaded.runs) && len(p.loaded.builtIn) > 0 && !claimed[fault] {
			problems = append(problems, "no scenario catches "+fault)
		}
	}
	if len(trials) == 0 {
		problems = append(problems, "no selected scenario claims to catch a fault")
	}
	return problems
}
