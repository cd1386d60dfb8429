package explore

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestAnOptionalActionMovesToItsLane(t *testing.T) {
	action := Optional("create", "", Apply(Named(kube.ConfigMap, Lane{}.Name("a")).In(Lane{}).Set(3, "size")))
	for lane, suffix := range map[Lane]string{{}: "", laneAt(7, 8): "-007"} {
		want := Named(kube.ConfigMap, "${{ id }}"+suffix+"-a").Set("${{ namespace }}"+suffix, "metadata", "namespace").Set(int64(3), "size")
		assert.Equal(t, scenario.Objects{want}, action.Step(lane).Apply)
	}
}

func TestEachActionOnAnEditableChangesIt(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		object := &Editable{Object: Named(kube.ConfigMap, "a"), Fields: []Field{OneOf("data free", "x", "y", nil), Immutable("data fixed", "x", "y")}}
		all := Editables{object, object}
		setup := all.CreateAll(random)
		require.Len(t, setup, 1)
		var data Map
		for action, round := setup[0], 0; round < 30; action, round = Choose(random, all.Choices(random)...), round+1 {
			switch step := action.Step(Lane{}); action.Kind {
			case "create-configmap":
				require.Nil(t, data)
				data = step.Apply[0].(Object)["data"].(Map)
				require.Equal(t, "x", data["free"])
			case "edit-configmap":
				patch := step.Patch[0].(Object)["data"].(Map)
				require.NotContains(t, patch, "fixed")
				require.NotEqual(t, data["free"], patch["free"])
				data["free"] = patch["free"]
			default:
				require.NotNil(t, data)
				require.Len(t, step.Delete, 1)
				data = nil
			}
		}
	})
}

func TestAFactIsNamedAsInAHistoryThatRunsAlone(t *testing.T) {
	fact := Fact{Kind: kube.Node, About: "name", Value: "size(self.metadata.name)", Only: "self.metadata.name.endsWith('a')"}
	reader, err := newFactReader([]Fact{fact})
	require.NoError(t, err)
	values, err := reader.read(Snapshot{kube.NewObject(kube.Node, "", "run-007-a"), kube.NewObject(kube.Node, "", "run-007-b")}, "run-007")
	require.NoError(t, err)
	assert.Equal(t, state{{Fact: fact, name: "${{ id }}-a"}: "9"}, values)
}
