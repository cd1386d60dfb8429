package provisioner_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/profile"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/runner"
	"github.com/seatrial-k8s/seatrial/internal/scenario"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/sim/provisioner"
	"github.com/seatrial-k8s/seatrial/internal/target"
)

// Upstream's CRDs are installed under another group, beside the fake's.
const upstreamGroup = "upstream.seatrial.test"

// recordingVenue keeps every state of every Cluster API object.
type recordingVenue struct {
	target.Venue
	client *kube.Client
	states []*kube.Object
}

func (v *recordingVenue) Enter(ctx context.Context, demand runner.Demand) (runner.Stage, error) {
	demand.Observer = recorder{demand.Observer, v}
	stage, err := v.Venue.Enter(ctx, demand)
	if err == nil {
		v.client = stage.Client()
	}
	return stage, err
}

type recorder struct {
	kube.Observer
	venue *recordingVenue
}

func (r recorder) Changed(change kube.Change) {
	if change.Object.GroupVersionKind().Group == "cluster.x-k8s.io" && !change.Deleted {
		r.venue.states = append(r.venue.states, change.Object)
	}
	r.Observer.Changed(change)
}

func TestScenariosPassWithObjectsThatUpstreamAccepts(t *testing.T) {
	module, err := install.ModuleDir(t.Context(), "sigs.k8s.io/cluster-api", "v1.14.2")
	require.NoError(t, err)
	for _, version := range []string{provisioner.V1beta1, provisioner.V1beta2} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			venue := playScenarios(t, version)
			// This one does not record, so that no world hears of the copies.
			client, err := kube.New(venue.client.Config)
			require.NoError(t, err)
			installUpstream(t, client, module, version)
			kinds := map[string]bool{}
			for i, state := range venue.states {
				kinds[state.GetKind()] = true
				require.Equal(t, version, state.GroupVersionKind().Version)
				require.NoError(t, submit(t.Context(), client, fmt.Sprint("copy-", i), state), "%v", state.Object)
			}
			assert.Len(t, kinds, 3)

			wrong := venue.states[slices.IndexFunc(venue.states, func(o *kube.Object) bool { return o.GetKind() == "Cluster" })].DeepCopy()
			wrong.Object["status"] = map[string]any{"unheardOf": true}
			assert.ErrorContains(t, submit(t.Context(), client, "wrong", wrong), "unknown field", "the check itself can fail")
		})
	}
}

func playScenarios(t *testing.T, version string) *recordingVenue {
	p := catalog.BuiltIn().DefaultProfile()
	p.Params = profile.Merge(p.Params, map[string]any{"kcm": map[string]any{"clusterAPI": version}})
	components, err := catalog.BuiltIn().Resolve(p)
	require.NoError(t, err)
	folder, err := fs.Sub(fixtures.FS, "provisioning")
	require.NoError(t, err)
	scenarios, err := scenario.LoadAll(scenario.Root{FS: folder}, components.Vocabulary())
	require.NoError(t, err)

	simulation := target.Simulation{Setting: target.Setting{Run: "test", Profile: p, Components: components}}
	opened, err := simulation.Open(t.Context(), []string{"kcm", "aws", "azure"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opened.Close(context.Background())) })
	venue, number := &recordingVenue{Venue: opened}, 0
	play := func(s *scenario.Scenario, faults ...*sim.Fault) report.Scenario {
		number++
		return runner.New(s.Runs()[0], number, venue, runner.Options{RunID: "test", Profile: p, Components: components, Faults: faults}).Play(t.Context())
	}
	for _, s := range scenarios {
		result := play(s)
		assert.Equal(t, report.Passed, result.Status, "%s: %s", s.Name, result.Reason)
		// A failed Machine has fields of its own. Teardown must also clear a cluster that no step deleted.
		if slices.Contains(s.Catches, "kcm/machine-fails") {
			reason := play(s, components.Faults()["kcm/machine-fails"]).Reason
			assert.Contains(t, reason, "has failed: the instance was terminated")
			assert.NotContains(t, reason, "teardown")
		}
	}
	return venue
}

func installUpstream(t *testing.T, client *kube.Client, module, version string) {
	var crds []*kube.Object
	for _, plural := range []string{"clusters", "machinedeployments", "machines"} {
		data, err := os.ReadFile(filepath.Join(module, "core/config/crd/bases", "cluster.x-k8s.io_"+plural+".yaml"))
		require.NoError(t, err)
		parsed, err := install.Parse(data)
		require.NoError(t, err)
		crd := parsed[0]
		crd.SetName(plural + "." + upstreamGroup)
		versions := slices.DeleteFunc(kube.Field[[]any](crd, "spec", "versions"), func(v any) bool { return v.(map[string]any)["name"] != version })
		versions[0].(map[string]any)["storage"] = true
		spec := kube.Field[map[string]any](crd, "spec")
		spec["group"], spec["versions"] = upstreamGroup, versions
		crds = append(crds, crd)
	}
	require.NoError(t, install.Apply(t.Context(), client, "", crds))
}

// submit has the API server judge a copy strictly, with its status.
func submit(ctx context.Context, client *kube.Client, name string, state *kube.Object) error {
	kind := state.GroupVersionKind()
	kind.Group = upstreamGroup
	object := kube.NewObject(kind, "default", name)
	object.Object["spec"] = state.Object["spec"]
	_, err := client.Create(ctx, object)
	if status := state.Object["status"]; status != nil && err == nil {
		_, err = client.Merge(ctx, object, map[string]any{"status": status}, "status")
	}
	return err
}
