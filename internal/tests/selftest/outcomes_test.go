package selftest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// An outcome file holds scenarios. The comments on top of each give its status, and texts that its reason must have.
var outcomeComment = regexp.MustCompile(`(?m)^# (passed|failed|skipped)(?:: (.*))?$`)

func checkOutcomes(t *testing.T, file string, opened cluster.Cluster, config cluster.Config) {
	data, err := os.ReadFile(filepath.Join("../../../testdata/outcomes", file))
	require.NoError(t, err)
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		t.Run(regexp.MustCompile(`description: (.*)`).FindStringSubmatch(text)[1], func(t *testing.T) {
			t.Parallel()
			wanted := outcomeComment.FindAllStringSubmatch(text, -1)
			result := prepare(t, text, opened, testconfig.Options(t, config)).Play(t.Context())
			assert.Equal(t, report.Status(wanted[0][1]), result.Status, result.Reason)
			assert.NotContains(t, result.Reason, "teardown")
			for _, line := range wanted {
				assert.Contains(t, result.Reason, line[2])
			}
		})
	}
}

func TestOutcomesInSimulation(t *testing.T) {
	for _, file := range []string{"anywhere.yaml", "simulation.yaml", "checks.yaml"} {
		t.Run(file, func(t *testing.T) { checkOutcomes(t, file, simulated(t), newConfig(t)) })
	}
}

func TestOutcomesOnACluster(t *testing.T) {
	existing, config := startStandIn(t), newConfig(t)
	t.Run("run", func(t *testing.T) {
		opened := open(t, cluster.Existing{Config: config, Kubeconfig: existing.kubeconfig})
		for _, file := range []string{"anywhere.yaml", "cluster.yaml"} {
			t.Run(file, func(t *testing.T) { checkOutcomes(t, file, opened, config) })
		}
	})
	assert.Empty(t, existing.leftovers(t))
}

// These scenarios also pass on real Kubernetes, so the fakes of its controllers must pass them too.
func TestFakesOfKubernetes(t *testing.T) {
	for _, s := range load(t, "../../../testdata/kubernetes", newConfig(t)) {
		for _, run := range s.Runs() {
			t.Run(run.FullName(), func(t *testing.T) {
				result := engine.New(run, int(numbers.Add(1)), simulated(t), testconfig.Options(t, newConfig(t))).Play(t.Context())
				assert.Equal(t, report.Passed, result.Status, result.Reason)
			})
		}
	}
}

const configMapIsOne = `
description: d
setup:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: "1"}}
steps:
  - {name: first, expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: "1"}}}
  - {name: second, expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: "1"}}}
`

func TestKnownFailures(t *testing.T) {
	failing := strings.TrimSuffix(configMapIsOne, "\"1\"}}}\n") + "\"2\"}}}\n"
	broken := strings.TrimSuffix(configMapIsOne, "data: {k: \"1\"}}}\n") + "data: {k: '${{ string(1 / 0) }}'}}}\n"
	for name, tc := range map[string]struct {
		scenario string
		known    profile.KnownFailure
		want     report.Status
	}{
		"at its step":              {failing, profile.KnownFailure{Step: "second"}, report.Known},
		"at its step, by number":   {failing, profile.KnownFailure{Step: "2"}, report.Known},
		"with its message":         {failing, profile.KnownFailure{Step: "second", Message: `data.k: want "2"`}, report.Known},
		"with another message":     {failing, profile.KnownFailure{Step: "second", Message: "the invariant"}, report.Failed},
		"elsewhere":                {failing, profile.KnownFailure{Step: "first"}, report.Failed},
		"elsewhere, intermittent":  {failing, profile.KnownFailure{Step: "first", Intermittent: true}, report.Failed},
		"passes":                   {configMapIsOne, profile.KnownFailure{Step: "second"}, report.Failed},
		"passes, intermittent":     {configMapIsOne, profile.KnownFailure{Step: "second", Intermittent: true}, report.Passed},
		"an error is no assertion": {broken, profile.KnownFailure{Step: "second"}, report.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			options := testconfig.Options(t, newConfig(t))
			tc.known.Scenario = "s"
			options.Profile.KnownFailures = []profile.KnownFailure{tc.known}
			result := prepare(t, tc.scenario, simulated(t), options).Play(t.Context())
			assert.Equal(t, tc.want, result.Status, result.Reason)
		})
	}
}

func TestEvidenceHoldsObjectsAndEventsButNoSecret(t *testing.T) {
	options := testconfig.Options(t, newConfig(t))
	result := prepare(t, `
description: d
steps:
  - apply:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {token: hunter2-hunter2}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {leak: "it is hunter2-hunter2"}}
      - {apiVersion: v1, kind: Pod, metadata: {name: huge}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 99}}}]}}
  - expect:
      - {apiVersion: v1, kind: Secret, data: {token: b3RoZXI=}}
      - {apiVersion: v1, kind: ConfigMap, data: {leak: none}}
      - {apiVersion: v1, kind: Pod, status: {phase: Running}}
`, simulated(t), options).Play(t.Context())
	assert.Contains(t, result.Reason, "Warning Pod huge FailedScheduling: 0/2 nodes are available: 2 Insufficient cpu")
	saved := map[string]string{"the reason": result.Reason}
	evidence := os.DirFS(filepath.Join(options.Artifacts, result.Evidence))
	require.NoError(t, fs.WalkDir(evidence, ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(evidence, name)
		saved[name] = string(data)
		return err
	}))
	assert.Contains(t, saved["objects/pod.yaml"], "name: huge")
	assert.Contains(t, saved["objects/event.yaml"], "FailedScheduling")
	assert.Contains(t, saved["objects/configmap.yaml"], "it is [hidden]")
	for name, text := range saved {
		assert.NotRegexp(t, "hunter2|aHVudGVyMi", text, name)
	}
}

func TestAStuckNamespaceFailsAndNamesItsHolder(t *testing.T) {
	const text = `
description: d
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/forever]}}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: held}}
`
	config := newConfig(t)
	config.Profile.Timeouts.Teardown = profile.Duration(5 * time.Second)
	for name, opened := range map[string]cluster.Cluster{
		"simulation": simulated(t), "cluster": open(t, cluster.Existing{Config: config, Kubeconfig: startStandIn(t).kubeconfig}),
	} {
		result := prepare(t, text, opened, testconfig.Options(t, config)).Play(t.Context())
		assert.Equal(t, report.Failed, result.Status, name)
		assert.Regexp(t, `teardown: Namespace \S+ is stuck\s+ConfigMap \S+/held has the finalizers \[example.com/forever\]`, result.Reason, name)
	}
}

func TestTheSimulationTearsDownWhatAFinalizerCouldHold(t *testing.T) {
	for name, test := range map[string]struct{ object, finalizer string }{
		"a fake's finalizer on another kind": {"apiVersion: v1, kind: ConfigMap", "kueue.x-k8s.io/resource-in-use"},
		"another finalizer on a fake's kind": {"apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor", "example.com/forever"},
	} {
		t.Run(name, func(t *testing.T) {
			config := newConfig(t)
			config.Profile.Timeouts.Teardown = profile.Duration(5 * time.Second)
			text := `
description: d
needs: [kueue]
steps:
  - apply: {` + test.object + `, metadata: {name: "${{ id }}", finalizers: [` + test.finalizer + `]}}
  - expect: {` + test.object + `, metadata: {name: "${{ id }}"}}
`
			result := prepare(t, text, simulated(t), testconfig.Options(t, config)).Play(t.Context())
			assert.Equal(t, report.Failed, result.Status)
			assert.Regexp(t, `teardown: \S+ \S+ is stuck`, result.Reason)
			assert.Contains(t, result.Reason, test.finalizer)
		})
	}
}

func TestTheProfilesPlacementReachesEveryPod(t *testing.T) {
	options := testconfig.Options(t, newConfig(t))
	options.Profile.NodeSelector = map[string]string{"pool": "batch"}
	result := prepare(t, `
description: d
steps:
  - apply: {apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
  - expect: {apiVersion: v1, kind: Pod, spec: {nodeSelector: {pool: batch}}, status: {phase: Pending}}
    check: size(nodes) == 0
`, simulated(t), options).Play(t.Context())
	assert.Equal(t, report.Passed, result.Status, result.Reason)
}
