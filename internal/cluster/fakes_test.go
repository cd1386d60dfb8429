package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

// assertSkip wants a hook.Skip with this text, or no error if the text is empty.
func assertSkip(t *testing.T, want string, err error) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err)
		return
	}
	assert.ErrorAs(t, err, new(hook.Skip))
	assert.ErrorContains(t, err, want)
}

func TestAdmitFakes(t *testing.T) {
	config := Config{Fakes: map[string]*sim.Model{"queue": {}}, Components: component.Set{}.With(
		testcomponent.Load(t, "{name: queue, controllers: [{deployment: d, source: .}]}", nil),
		testcomponent.Load(t, "{name: mine, controllers: [{deployment: d, source: .}]}", nil),
		testcomponent.Load(t, "{name: closed, controllers: [{deployment: d}]}", nil),
		&component.Component{File: component.File{Name: "framework", Configures: map[string]map[string]any{"queue": {"frameworks": []any{"mine"}}}}},
	)}
	for name, tc := range map[string]struct {
		requirements   engine.Requirements
		fakes          []string
		fakeKubernetes bool
		skip           string
	}{
		"a fake":                {fakes: []string{"queue"}, fakeKubernetes: true},
		"no fake":               {fakes: []string{"mine"}, skip: "needs the real mine, which has no fake; use --real=all, or a cluster"},
		"no fake and no source": {fakes: []string{"closed"}, skip: "use --real=closed=PATH"},
		"real, with a fake":     {requirements: engine.Requirements{Real: true}, fakes: []string{"queue"}, skip: "needs the real queue; use --real=all"},
		"real, without fakes":   {requirements: engine.Requirements{Real: true, FailsNode: true}},
		"real, on fakes of Kubernetes": {
			requirements: engine.Requirements{Real: true}, fakeKubernetes: true, skip: "needs Kubernetes' real controllers",
		},
		"a neighbour that configures the fake": {
			requirements: engine.Requirements{Needs: []string{"framework", "queue"}}, fakes: []string{"queue"}, skip: "needs the real queue",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assertSkip(t, tc.skip, config.admitFakes(tc.requirements, config.Components.Named(tc.fakes...), tc.fakeKubernetes))
		})
	}
}

func TestTheFakesOfKubernetesRefuseAFailedNode(t *testing.T) {
	err := Config{}.admitFakes(engine.Requirements{FailsNode: true}, nil, true)
	require.ErrorContains(t, err, "does not model a failed node")
	assert.ErrorAs(t, err, new(*hook.Unmodelled))
	assert.NotErrorAs(t, err, new(hook.Skip))
}
