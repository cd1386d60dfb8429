package run

import (
	"fmt"
	"io"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// List loads and checks all files, and prints how many scenarios are selected. With Options.List it prints each one first.
func List(o Options, out io.Writer) error {
	plan, err := NewPlan(o)
	if err != nil {
		return err
	}
	selected := scenariosOf(plan.runs)
	if o.List {
		printScenarios(out, selected, plan.runs)
	}
	fmt.Fprintf(out, "%d scenarios with %d runs, and no problem found\n", len(selected), len(plan.runs))
	return nil
}

func printScenarios(out io.Writer, selected []*scenario.Scenario, runs []scenario.Run) {
	for _, s := range selected {
		cases := lists.Map(lists.Filter(runs, func(run scenario.Run) bool { return run.Scenario == s && run.CaseName() != "" }), scenario.Run.CaseName)
		fmt.Fprintf(out, "%s\n    %s\n", s.Name, strings.Join(strings.Fields(s.Description), " "))
		for i, names := range [][]string{s.Needs, s.Without, cases} {
			if len(names) > 0 {
				fmt.Fprintf(out, "    %s: %s\n", []string{"needs", "without", "cases"}[i], strings.Join(names, ", "))
			}
		}
	}
}
