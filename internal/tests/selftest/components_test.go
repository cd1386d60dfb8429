package selftest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

func (s standIn) with(t *testing.T, c *component.Component) cluster.Existing {
	config := newConfig(t)
	c.Name = "mine"
	config.Components.Components = []*component.Component{c}
	return cluster.Existing{Config: config, Kubeconfig: s.kubeconfig}
}

func playOn(ctx context.Context, t *testing.T, existing cluster.Existing, steps string) report.Scenario {
	t.Helper()
	return prepare(t, "description: d\nneeds: [mine]\nsteps: "+steps, open(t, existing), testconfig.Options(t, existing.Config)).Play(ctx)
}

func (s standIn) create(t *testing.T, manifest string) {
	t.Helper()
	objects, err := manifests.Parse("manifest", []byte(manifest))
	require.NoError(t, err)
	_, err = s.Client.Create(t.Context(), objects[0])
	require.NoError(t, err)
}

func nothingHappens(length string) string {
	return "[{hold: {apiVersion: v1, kind: Pod}, count: 0, neverExists: true, for: " + length + "}]"
}

func TestNoScenarioRunsAgainstAControllerThatIsDownOrAltered(t *testing.T) {
	standIn := startStandIn(t)
	for name, tc := range map[string]struct{ labels, nodeSelector, want string }{
		"healthy": {"{}", "{}", ""},
		"down":    {"{}", "{such: none}", "Deployment default/down has no ready pod"},
		"altered": {"{seatrial.test/changed-by: rdead}", "{}", "run rdead changed Deployment default/altered and has not restored it"},
	} {
		t.Run(name, func(t *testing.T) {
			standIn.create(t, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: `+name+`, namespace: default, labels: `+tc.labels+`}
spec:
  selector: {matchLabels: {app: `+name+`}}
  template: {metadata: {labels: {app: `+name+`}}, spec: {nodeSelector: `+tc.nodeSelector+`, containers: [{name: c, image: i}]}}
`)
			existing := standIn.with(t, &component.Component{File: component.File{Controllers: []component.Controller{{Namespace: "default", Deployment: name}}}})
			if tc.want != "" {
				existing.Profile.Timeouts.Start = profile.Duration(5 * time.Second)
			}
			result := playOn(t.Context(), t, existing, nothingHappens("10ms"))
			assert.Equal(t, tc.want == "", result.Status == report.Passed, result.Reason)
			assert.Contains(t, result.Reason, tc.want)
		})
	}
}

func TestAScenarioThatCostsMoneyStopsInTimeToCleanUp(t *testing.T) {
	standIn := startStandIn(t)
	// The hook's hour, plus eleven stages of 3m20s each.
	const reserve = time.Hour + 2200*time.Second
	for name, tc := range map[string]struct {
		left         time.Duration
		length, want string
	}{
		"enough time":    {reserve + time.Hour, "10ms", ""},
		"too little":     {time.Hour, "10ms", "set-up: a scenario that costs money needs the last 1h36m40s"},
		"used up midway": {reserve + 3*time.Second, "1h", "a scenario that costs money needs the last 1h36m40s"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), tc.left)
			defer cancel()
			existing := standIn.with(t, &component.Component{File: component.File{CostsMoney: true, Hooks: []string{"slow"}}, Profile: profile.Component{OptIn: true}})
			existing.Hooks["slow"] = hook.Hook{CleanupTime: time.Hour}
			result := playOn(ctx, t, existing, nothingHappens(tc.length))
			assert.Equal(t, tc.want == "", result.Status == report.Passed, result.Reason)
			assert.Contains(t, result.Reason, tc.want)
		})
	}
}

func TestASweepDismantlesBeforeItDeletes(t *testing.T) {
	standIn := startStandIn(t)
	standIn.create(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: left, labels: {seatrial.test/run: rdead, seatrial.test/scenario: rdead-1}}")
	outcome, calls := errors.New("the cluster is still there"), 0
	existing := standIn.with(t, &component.Component{File: component.File{Hooks: []string{"mine"}}})
	existing.Hooks["mine"] = hook.Hook{Dismantle: func(ctx context.Context, scene *hook.Scene) error {
		namespace, err := scene.Client.Get(ctx, kube.Namespace, "", scene.Namespace)
		require.NoError(t, err)
		assert.Nil(t, namespace.GetDeletionTimestamp())
		assert.Equal(t, "rdead-1", scene.ID)
		calls++
		return scene.Wait(ctx, time.Minute, func() (string, error) { return "", outcome })
	}}
	require.ErrorIs(t, existing.Sweep(t.Context(), func(cluster.SweepAction, string) {}), outcome)
	outcome = nil
	require.NoError(t, existing.Sweep(t.Context(), func(cluster.SweepAction, string) {}))
	assert.Equal(t, 2, calls)
	assert.Empty(t, standIn.leftovers(t))
}
