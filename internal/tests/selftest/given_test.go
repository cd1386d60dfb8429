package selftest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const givenObjects = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: team}, data: {text: "${{ stays text }}"}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
`

// The results must be the same on a cluster that the run creates, and on one that already has the configuration.
func TestAScenarioCannotChangeItsGivenConfiguration(t *testing.T) {
	const head = "description: d\ngiven: ../config\nsteps:\n"
	const limits = "{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: team}"
	dir := testkit.WriteFiles(t, map[string]string{
		"config/objects.yaml":   givenObjects,
		"reads/scenario.yaml":   head + "  - {expect: " + limits + "}, check: \"self.data.text.endsWith('stays text }}')\"}\n",
		"patches/scenario.yaml": head + "  - patch: " + limits + ", data: {text: other}}\n  - expect: " + limits + "}\n",
		"deletes/scenario.yaml": head + "  - delete: " + limits + "}\n  - expect: " + limits + "}\n",
		"applies/scenario.yaml": head + "  - apply: " + limits + "}\n  - expect: " + limits + "}\n",
	})
	config := newConfig(t)
	play := func(opened cluster.Cluster) map[string]report.Scenario {
		results := map[string]report.Scenario{}
		for _, s := range load(t, dir, config) {
			results[s.Name] = engine.New(s.Runs()[0], int(numbers.Add(1)), opened, testconfig.Options(t, config)).Play(t.Context())
		}
		return results
	}
	assertResults := func(results map[string]report.Scenario) {
		assert.Equal(t, report.Passed, results["reads"].Status, results["reads"].Reason)
		assert.Contains(t, results["patches"].Reason, "is not this scenario's")
		assert.Contains(t, results["deletes"].Reason, "is not this scenario's")
		assert.Regexp(t, "is not this scenario's|did not create it", results["applies"].Reason)
	}
	assertResults(play(simulated(t)))

	standIn := startStandIn(t)
	existing := open(t, cluster.Existing{Config: config, Kubeconfig: standIn.kubeconfig})
	assert.Contains(t, play(existing)["reads"].Reason, "config/objects.yaml:4: Namespace team: the cluster does not have this given object")
	objects := testkit.Objects(t, strings.Split(givenObjects, "---")...)
	require.NoError(t, install.Apply(t.Context(), standIn.Client, "", objects))
	before, err := standIn.Client.Get(t.Context(), kube.ConfigMap, "team", "limits")
	require.NoError(t, err)
	assertResults(play(existing))
	after, err := standIn.Client.Get(t.Context(), kube.ConfigMap, "team", "limits")
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestApplyTakesAFolderAndAKustomization(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{
		"folder/a.yaml":              `{apiVersion: v1, kind: ConfigMap, metadata: {name: first, namespace: "own-${{ id }}"}}`,
		"folder/z.yaml":              `{apiVersion: v1, kind: Namespace, metadata: {name: "own-${{ id }}"}}`,
		"overlay/kustomization.yaml": "namePrefix: my-\nresources: [../base]",
		"base/kustomization.yaml":    "resources: [map.yaml]",
		"base/map.yaml":              "{apiVersion: v1, kind: ConfigMap, metadata: {name: second}}",
		"s/scenario.yaml": `
description: d
steps:
  - apply: [../folder, ../overlay]
  - expect:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: first, namespace: "own-${{ id }}"}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: my-second}}
`,
	})
	config := newConfig(t)
	result := engine.New(load(t, dir, config)[0].Runs()[0], int(numbers.Add(1)), simulated(t), testconfig.Options(t, config)).Play(t.Context())
	assert.Equal(t, report.Passed, result.Status, result.Reason)
}
