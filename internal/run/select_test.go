package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

func TestSelectRuns(t *testing.T) {
	labelled := &scenario.Scenario{Name: "a/one", File: scenario.File{Labels: scenario.Labels{"size": "big"}}}
	table := &scenario.Scenario{Name: "b/two", File: scenario.File{Cases: []scenario.Case{{"name": "first row"}, {"name": "second"}}}}
	big := map[string][]string{"size": {"huge", "big"}}
	for name, tc := range map[string]struct {
		run, skip string
		config    *envconf.Config
		want      []string
	}{
		"all":           {want: []string{"a/one", "b/two/first row", "b/two/second"}},
		"an area":       {run: "Test/^a$", want: []string{"a/one"}},
		"a case":        {run: "/b//first row", want: []string{"b/two/first row"}},
		"a step":        {run: "Test/a/one/03", want: []string{"a/one"}},
		"alternatives":  {run: "Test/a|Test/b/two/(second|x[/|])", want: []string{"a/one", "b/two/second"}},
		"skip":          {skip: "Test/b", want: []string{"a/one"}},
		"skip of steps": {run: "Test/a", skip: "Test/a/one/03", want: []string{"a/one"}},
		"labels":        {config: envconf.New().WithLabels(big), want: []string{"a/one"}},
		"skip labels":   {config: envconf.New().WithSkipLabels(big).WithFeatureRegex("one|second"), want: []string{"b/two/second"}},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.config == nil {
				tc.config = envconf.New()
			}
			runs, err := selectRuns(append(labelled.Runs(), table.Runs()...), "Test", tc.run, tc.skip, tc.config)
			require.NoError(t, err)
			var got []string
			for _, run := range runs {
				got = append(got, run.FullName())
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestAFaultThatNobodyClaimsAndAScenarioThatClaimsNothing(t *testing.T) {
	idle := &scenario.Scenario{Name: "idle"}
	excused := &scenario.Scenario{Name: "excused", File: scenario.File{CatchesNothing: "a reason"}}
	p := &Plan{builtIn: []*scenario.Scenario{idle, excused}, runs: append(idle.Runs(), excused.Runs()...), whole: true}
	p.Components.Components = []*component.Component{{File: component.File{Name: "fake"}}}
	p.Fakes = map[string]*sim.Model{"fake": {Name: "fake", Faults: []*sim.Fault{{Name: "caught"}, {Name: "free"}}}}
	var trials []trial
	for name := range p.Faults() {
		if name != "fake/free" {
			trials = append(trials, trial{fault: name, ok: true})
		}
	}
	assert.Equal(t, []string{"idle has neither a fault in catches nor a reason in catchesNothing", "no scenario catches fake/free"}, p.judgeTrials(trials))
}
