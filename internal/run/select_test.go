package run

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

func TestSelectRuns(t *testing.T) {
	labelled := &scenario.Scenario{Name: "a/one", File: scenario.File{Labels: scenario.Labels{"size": "big"}}}
	table := &scenario.Scenario{Name: "b/two", File: scenario.File{Cases: []scenario.Case{{"name": "first row"}, {"name": "second"}}}}
	big := map[string][]string{"size": {"huge", "big"}}
	for name, tc := range map[string]struct {
		Selection
		want []string
	}{
		"all":           {want: []string{"a/one", "b/two/first row", "b/two/second"}},
		"an area":       {Selection{Run: "Test/^a$"}, []string{"a/one"}},
		"a case":        {Selection{Run: "/b//first row"}, []string{"b/two/first row"}},
		"a step":        {Selection{Run: "Test/a/one/03"}, []string{"a/one"}},
		"alternatives":  {Selection{Run: "Test/a|Test/b/two/(second|x[/|])"}, []string{"a/one", "b/two/second"}},
		"skip":          {Selection{Skip: "Test/b"}, []string{"a/one"}},
		"skip of steps": {Selection{Run: "Test/a", Skip: "Test/a/one/03"}, []string{"a/one"}},
		"labels":        {Selection{Labels: big}, []string{"a/one"}},
		"skip labels":   {Selection{SkipLabels: big, Name: regexp.MustCompile("one|second")}, []string{"b/two/second"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.Parent = "Test"
			runs, err := tc.apply(append(labelled.Runs(), table.Runs()...))
			require.NoError(t, err)
			assert.Equal(t, tc.want, lists.Map(runs, scenario.Run.FullName))
		})
	}
}

func TestFeaturesAreTreatedLikeLoadedScenarios(t *testing.T) {
	feature := func(name string, needs ...string) *scenario.Scenario {
		return &scenario.Scenario{
			Name: name, Pos: yamlfile.Pos{File: "my_test.go", Line: 7}, File: scenario.File{Description: "In Go.", Needs: needs, Labels: scenario.Labels{"in": "go"}},
			Steps: []*scenario.Step{{StepFormat: scenario.StepFormat{Name: "a check"}, Go: func() {}}},
		}
	}
	for want, features := range map[string][]*scenario.Scenario{
		"mine\n    In Go.\n    needs: kueue\n1 scenarios":            {feature("mine", "kueue")},
		"its name must be a path":                                    {feature("/mine")},
		"it has no Assess step":                                      {{Name: "mine"}},
		"Assess[0] needs both a Name and a Run":                      {{Name: "mine", Steps: []*scenario.Step{{}}}},
		`my_test.go:7: the feature "mine": unknown component "kuue"`: {feature("mine", "kuue")},
		"my_test.go:7: its name kueue/quota is also that of":         {feature("kueue/quota")},
		"my_test.go:7: appwrapper and mcad cannot share a cluster":   {feature("mine", "mcad", "appwrapper")},
	} {
		var out strings.Builder
		err := List(in(t.TempDir(), Options{List: true, Features: features, Selection: Selection{Labels: map[string][]string{"in": {"go"}}}}), &out)
		assert.Contains(t, fmt.Sprint(out.String(), err), want)
	}
}

func TestAFaultThatNobodyClaimsAndAScenarioThatClaimsNothing(t *testing.T) {
	idle := &scenario.Scenario{Name: "idle"}
	excused := &scenario.Scenario{Name: "excused", File: scenario.File{CatchesNothing: "a reason"}}
	runs := append(idle.Runs(), excused.Runs()...)
	p := &Plan{Setup: &Setup{}, loaded: loadedScenarios{builtIn: []*scenario.Scenario{idle, excused}, runs: runs}, runs: runs}
	p.Components.Components = []*component.Component{{File: component.File{Name: "fake"}}}
	p.Fakes = map[string]*sim.Model{"fake": {Name: "fake", Faults: []*sim.Fault{{Name: "caught"}, {Name: "free"}}}}
	var trials []faultTrial
	for name := range p.Faults() {
		if name != "fake/free" {
			trials = append(trials, faultTrial{fault: name, ok: true})
		}
	}
	assert.Equal(t, []string{"idle has neither a fault in catches nor a reason in catchesNothing", "no scenario catches fake/free"}, checkTrials(p, trials))
}
