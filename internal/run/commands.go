package run

import (
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
)

// Command carries out --list, --lint or --sweep, and reports whether one was asked for.
func Command(flags *Flags, inputs Inputs, config *envconf.Config, out io.Writer) (asked bool, err error) {
	if !flags.List && !flags.Lint && !flags.Sweep {
		return false, nil
	}
	plan, err := Configure(flags, inputs)
	if err == nil && flags.Sweep {
		return true, plan.sweep(out)
	}
	if err == nil {
		err = plan.Select(inputs, config)
	}
	if err != nil {
		return true, err
	}
	if flags.List {
		plan.list(out)
	}
	fmt.Fprintf(out, "%d scenarios with %d runs, and no problem found\n", len(plan.selected()), len(plan.runs))
	return true, nil
}

func (p *Plan) list(out io.Writer) {
	for _, s := range p.selected() {
		var cases []string
		for _, run := range p.runs {
			if run.Scenario == s && run.CaseName() != "" {
				cases = append(cases, run.CaseName())
			}
		}
		fmt.Fprintf(out, "%s\n    %s\n", s.Name, strings.Join(strings.Fields(s.Description), " "))
		for i, names := range [][]string{s.Needs, s.Without, cases} {
			if len(names) > 0 {
				fmt.Fprintf(out, "    %s: %s\n", []string{"needs", "without", "cases"}[i], strings.Join(names, ", "))
			}
		}
	}
}
