package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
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
	config := Config{Fakes: map[string]*sim.Model{"queue": {}, "cloud": {}}, Components: component.Set{}.With(
		testcomponent.Load(t, "{name: queue, controllers: [{deployment: d, source: .}]}", nil),
		testcomponent.Load(t, "{name: mine, controllers: [{deployment: d, source: .}]}", nil),
		testcomponent.Load(t, "{name: closed, controllers: [{deployment: d}]}", nil),
		&component.Component{File: component.File{Name: "cloud"}},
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
		"two that must be real": {requirements: engine.Requirements{Real: true}, fakes: []string{"queue", "closed"}, skip: "use --real=all --real=closed=PATH, or"},
		"no program at all":     {requirements: engine.Requirements{Real: true}, fakes: []string{"cloud"}, skip: "needs the real cloud; use a cluster"},
		"real, without fakes":   {requirements: engine.Requirements{Real: true, FailsNode: true}},
		"real, on fakes of Kubernetes": {
			requirements: engine.Requirements{Real: true}, fakeKubernetes: true, skip: "needs Kubernetes' real controllers",
		},
		"a neighbor that configures the fake": {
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
	require.EqualError(t, err, "the fake taints does not model a failed node; use --real=all")
	assert.ErrorAs(t, err, new(*hook.Unmodelled))
	assert.NotErrorAs(t, err, new(hook.Skip))
}

func TestTheLocalClusterNeverAdvisesItself(t *testing.T) {
	for _, requirements := range []engine.Requirements{{Real: true}, {FailsNode: true}} {
		err := Local{All: true}.admitFakes(requirements, nil, true)
		assertSkip(t, "could not be installed", err)
		assert.NotContains(t, err.Error(), "--real")
	}
}

func TestARefusedLookupNamesATargetThatCanAnswerIt(t *testing.T) {
	simulation := sim.Writers{Fakes: fakekubernetes.Controllers}
	local := sim.Writers{Fakes: fakekubernetes.Nodes, Real: fakekubernetes.ControlPlane}
	for name, tc := range map[string]struct {
		writers sim.Writers
		path    []string
		advice  string
	}{
		"a controller writes it":     {simulation, []string{"metadata", "finalizers"}, "use --real=all, or a cluster"},
		"the same, among stand-ins":  {sim.Writers{Fakes: fakekubernetes.StandIns}, []string{"metadata", "finalizers"}, "use a cluster"},
		"a node that runs pods does": {simulation, []string{"status", "hostIP"}, "use --run-pods, or a cluster"},
		"the same, locally":          {local, []string{"status", "hostIP"}, "use --run-pods, or a cluster"},
		"only a real kubelet does":   {simulation, []string{"status", "containerStatuses", match.Item, "imageID"}, "use a cluster"},
		"only that, locally as well": {local, []string{"status", "containerStatuses", match.Item, "imageID"}, "use a cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			lookup := hook.Lookup{Kind: kube.Pod, Paths: [][]string{tc.path}}
			assert.ErrorContains(t, adviseBeyondNodes(tc.writers.Check(lookup), lookup), tc.advice)
		})
	}
}
