package checker

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// withKueueConfig returns a result with a Configuration of Kueue. The text starts on line 3 of its file.
func withKueueConfig(t *testing.T, text string) *measurement {
	t.Helper()
	r := &measurement{configuration: configurationOf(t, "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"+text)}
	r.profile.Components = map[string]profile.Component{"kueue": {Namespace: "kueue-system", Release: profile.Release{Version: "v1"}}}
	r.applyKueueConfig(&r.profile)
	return r
}

func TestSettingsForProbes(t *testing.T) {
	for name, c := range map[string]struct{ text, key, want string }{
		"no wait":            {"", "waitForPodsReady", "{timeout: 100000h}"},
		"a wait that blocks": {"waitForPodsReady: {timeout: 1m, recoveryTimeout: 1m, blockAdmission: true}", "waitForPodsReady", "{timeout: 100000h, recoveryTimeout: 100000h, blockAdmission: false}"},
		"an invalid wait":    {"waitForPodsReady: {timeout: -1m, blockAdmission: maybe}", "waitForPodsReady", "{timeout: -1m, blockAdmission: maybe}"},
		"a slow client":      {"clientConnection: {qps: 0.5, burst: 1}", "clientConnection", "{qps: 2000, burst: 4000}"},
		"an invalid client":  {"clientConnection: {qps: many, burst: 1.5}", "clientConnection", "{qps: many, burst: 1.5}"},
		"no map":             {"clientConnection: fast", "clientConnection", "fast"},
	} {
		t.Run(name, func(t *testing.T) {
			r := withKueueConfig(t, c.text)
			before := fmt.Sprint(r.profile.Components)
			got, err := yaml.Marshal(adjustKueue(r.profile, false).Components["kueue"].Settings["config"].(map[string]any)[c.key])
			require.NoError(t, err)
			assert.YAMLEq(t, c.want, string(got))
			assert.Equal(t, before, fmt.Sprint(r.profile.Components))
			assert.Empty(t, r.Warnings)
		})
	}
}

func TestProbesGetTheFrameworkOfJobs(t *testing.T) {
	r := withKueueConfig(t, "integrations:\n  frameworks: [pod]")
	assert.Equal(t, []any{"batch/job"}, adjustKueue(r.profile, false).Components["kueue"].Settings["frameworks"])
	assert.Nil(t, r.profile.Components["kueue"].Settings["frameworks"])
	require.Len(t, r.Warnings, 1)
	assert.Equal(t, "jobs-not-managed", r.Warnings[0].ID)
	assert.Equal(t, "f:4", r.Warnings[0].At)
}

func TestARefusedConfigurationHasItsLine(t *testing.T) {
	const text = `fairShareing: {}
featureGates:
  Gone: true
integrations:
  frameworks:
    - batch/job
    - ray
controller:
  groupKindConcurrency: 3
waitForPodsReady:
  timeout: 5min
`
	for reason, want := range map[string]string{
		`strict decoding error: unknown field "fairShareing"`:                                                                              "f:3",
		`featureGates: Invalid value: {"Gone":true}: unrecognized feature gate: Gone`:                                                      "f:5",
		`[integrations.frameworks[1]: Unsupported value: "ray", resources: Required value]`:                                                "f:9",
		`json: cannot unmarshal number into Go struct field Spec.ControllerManager.controller.groupKindConcurrency of type map[string]int`: "f:11",
		`time: unknown unit "min" in duration "5min"`:                                                                                      "f:13",
		`waitForPodsReady.recoveryTimeout: Required value`:                                                                                 "f:12",
		`something new`: "f:1",
	} {
		r := withKueueConfig(t, text)
		log := fmt.Errorf("its log ends:\n    {\"msg\":\"Unable to load the configuration\",\"error\":%q}", reason)
		require.NoError(t, r.explainStart(&hook.ExitError{Name: "kueue", Reason: log}))
		require.Len(t, r.Problems, 1)
		assert.Equal(t, want, r.Problems[0].At, reason)
		assert.Contains(t, r.Problems[0].Text, reason)
	}
	other := &hook.ExitError{Name: "kueue", Reason: errors.New(`{"msg":"Unable to start manager","error":"no route"}`)}
	assert.Equal(t, other, withKueueConfig(t, text).explainStart(other))
}

func TestOnlyALiveClustersObsoleteGatesAreDropped(t *testing.T) {
	start := func(_ context.Context, settings profile.Profile, _ ...string) (*cluster.LocalCluster, error) {
		gates := settings.Components["kueue"].Settings["config"].(map[string]any)["featureGates"].(map[string]any)
		for gate, reason := range map[string]string{"Gone": "unrecognized feature gate: Gone", "Locked": "cannot set feature gate Locked to false, feature is locked to true"} {
			if gates[gate] != nil {
				return nil, &hook.ExitError{Name: "kueue", Reason: fmt.Errorf("\n{\"msg\":\"conflicting feature gates detected\",\"error\":%q}", reason)}
			}
		}
		assert.Equal(t, map[string]any{"Kept": true}, gates)
		return &cluster.LocalCluster{}, nil
	}
	r := withKueueConfig(t, "featureGates: {Gone: true, Kept: true, Locked: false}")
	_, err := r.startCluster(t.Context(), start, false)
	require.NoError(t, r.explainStart(err))
	require.Len(t, r.Problems, 1)
	assert.Contains(t, r.Problems[0].Text, "--real=kueue@VERSION")

	manifests.Place(r.kueueConfig.Node, yamlfile.Pos{File: "the cluster's ConfigMap"})
	_, err = r.startCluster(t.Context(), start, false)
	require.NoError(t, err)
	require.Len(t, r.Warnings, 2)
	assert.ElementsMatch(t, []string{"feature-gate-dropped/Gone", "feature-gate-dropped/Locked"}, []string{r.Warnings[0].ID, r.Warnings[1].ID})
}
