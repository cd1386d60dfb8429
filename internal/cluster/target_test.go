package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

func TestGroups(t *testing.T) {
	config := Config{Components: component.Set{Components: []*component.Component{
		{File: component.File{Name: "old"}}, {File: component.File{Name: "new", Conflicts: []string{"old"}}}, {File: component.File{Name: "queue"}},
	}}}
	simulation := Simulation{Config: config}
	runs := []scenario.Run{
		{Scenario: &scenario.Scenario{Name: "old", File: scenario.File{Needs: []string{"old"}}}},
		{Scenario: &scenario.Scenario{Name: "new", File: scenario.File{Needs: []string{"new"}}}},
		{Scenario: &scenario.Scenario{Name: "queue", File: scenario.File{Needs: []string{"queue"}}}},
		{Scenario: &scenario.Scenario{Name: "no-queue", File: scenario.File{Without: []string{"queue"}}}},
	}
	for name, tc := range map[string]struct {
		target Target
		want   [][]string
	}{
		"simulation": {simulation, [][]string{{"old", "queue", "no-queue"}, {"new"}}},
		"real queue": {Local{Simulation: simulation, Real: []string{"queue"}}, [][]string{{"old", "no-queue"}, {"new"}, {"queue"}}},
		"all real":   {Local{Simulation: simulation, All: true}, [][]string{{"old", "queue"}, {"new", "no-queue"}}},
		"KinD":       {Kind{Config: config}, [][]string{{"old", "queue"}, {"new", "no-queue"}}},
		"cluster":    {Existing{Config: config}, [][]string{{"old", "new", "queue", "no-queue"}}},
	} {
		got := lists.Map(Groups(tc.target, runs), func(group []scenario.Run) []string { return lists.Map(group, scenario.Run.FullName) })
		assert.Equal(t, tc.want, got, name)
	}
}
