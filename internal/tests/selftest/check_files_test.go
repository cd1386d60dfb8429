package selftest

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// gitOpsFiles have queues in a chart, and Kueue's Configuration in a HelmRelease. The LimitRange adds a resource that only that Configuration excludes.
var gitOpsFiles = map[string]string{
	"nodes.json": `{"kind": "Node", "metadata": {"name": "a", "labels": {"example.com\/pool": "gpu"}},
		"status": {"allocatable": {"cpu": "64", "memory": "64Gi", "ephemeral-storage": "1Ti", "nvidia.com\/gpu": "8"}}}`,
	"repo/queues/Chart.yaml":  "apiVersion: v2\nname: queues\nversion: 1.0.0\n",
	"repo/queues/values.yaml": "gpus: 2\n",
	"repo/queues/templates/queues.yaml": `apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: otter}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: gpu
          resources:
            - {name: cpu, nominalQuota: 8}
            - {name: memory, nominalQuota: 8Gi}
            - name: nvidia.com/gpu
              nominalQuota: {{ .Values.gpus }}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: otter}, spec: {clusterQueue: otter}}
`,
	"repo/rest.yaml": `{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu}, spec: {nodeLabels: {example.com/pool: "${POOL:=gpu}"}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: sizes, namespace: otter}, spec: {limits: [{type: Container, defaultRequest: {ephemeral-storage: 1Gi}}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: otter}, data: {a: "ENC[AES256_GCM,data:AA==]"}, sops: {version: 3.9.0}}
`,
	"repo/kueue.yaml": fmt.Sprintf(kueueRelease, "frameworks: [batch/job]"),
}

const kueueRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: kueue, namespace: batch}
spec:
  chart: {spec: {chart: kueue}}
  values:
    controllerManager:
      featureGates: [{name: PartialAdmission, enabled: false}]
    managerConfig:
      controllerManagerConfigYaml: |
        apiVersion: config.kueue.x-k8s.io/v1beta1
        kind: Configuration
        metrics: {bindAddress: ":8443"}
        leaderElection: {leaderElect: true}
        internalCertManagement: {enable: false}
        fairSharing: {enable: true}
        waitForPodsReady: {enable: true, timeout: 1m}
        resources: {excludeResourcePrefixes: [ephemeral-storage]}
        managedJobsNamespaceSelector:
          matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, batch]}]
        integrations:
          externalFrameworks: [Pipeline.v1.example.com]
          %s
`

func withGitOpsFiles(t *testing.T, more map[string]string) string {
	t.Helper()
	files := maps.Clone(gitOpsFiles)
	maps.Copy(files, more)
	return testkit.WriteFiles(t, files)
}

func TestCheckReadsARepositoryAsItIs(t *testing.T) {
	needsRealKueue(t)
	dir := withGitOpsFiles(t, map[string]string{"prod.yaml": "gpus: ${GPUS}\n", "repo/kueue.yaml": fmt.Sprintf(kueueRelease, "frameworks: [ray.io/rayjob]")})
	assert.Contains(t, exitsWith(t, 2, dir, "check", "repo", "--values=prod.yaml"), "repo/queues/templates/queues.yaml:14: the variable ${GPUS} has no value")
	assert.Contains(t, exitsWith(t, 2, dir, "check", "repo/rest.yaml", "--values=prod.yaml"), "there is no Helm chart")

	out := exitsWith(t, 0, dir, "check", "repo", "--nodes=nodes.json", "--values=prod.yaml", "--var=GPUS=6", "--write=probes")
	rows := tableOf(t, dir)
	require.Len(t, rows, 1)
	assert.Contains(t, rows[0], "| yes | 8 cpu, 8Gi memory, 6 nvidia.com/gpu |")
	assert.Contains(t, out, "repo/rest.yaml:5: the Secret otter/token was left out")
	assert.Contains(t, out, "repo/kueue.yaml:23: batch/job is not among Kueue's frameworks")

	exitsWith(t, 0, dir, "run", "probes", "--run=otter/main/gpu/runs")
}

func TestCheckFailsWhereKueueRefusesItsConfiguration(t *testing.T) {
	needsRealKueue(t)
	dir := withGitOpsFiles(t, map[string]string{"repo/kueue.yaml": fmt.Sprintf(kueueRelease, "frameworks:\n          - batch/job\n          - ray.io/job")})
	out := exitsWith(t, 1, dir, "check", "repo")
	assert.Regexp(t, `repo/kueue.yaml:25: Kueue v\S+ does not start with this Configuration: .*Unsupported value: "ray.io/job"`, out)
}

const givenRepository = `
description: A Job runs on the given nodes, under the given Configuration, which queues no plain pods.
needs: [kueue]
given: ../repo
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work, namespace: otter, labels: {kueue.x-k8s.io/queue-name: main}}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 2}}}]}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: plain, namespace: otter, labels: {kueue.x-k8s.io/queue-name: main}}
        spec: {nodeSelector: {pool: spare}, containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 4}}}]}
  - expect:
      - {apiVersion: batch/v1, kind: Job, metadata: {name: work, namespace: otter}, status: {ready: 1}}
      - {apiVersion: v1, kind: Pod, metadata: {name: plain, namespace: otter}, status: {phase: Running}}
`

func TestCheckAndGivenTakeTheSameFolder(t *testing.T) {
	needsRealKueue(t)
	dir := withGitOpsFiles(t, map[string]string{
		"mine/scenario.yaml": givenRepository,
		"mine/profile.yaml":  "simulation: {nodes: [{labels: {pool: spare}, allocatable: {nvidia.com/gpu: 4, ephemeral-storage: 1Ti}}]}",
	})
	assert.Contains(t, exitsWith(t, 2, dir, "run", "mine", "--nodes=nodes.json", "--kind"), "has its own")
	assert.Contains(t, exitsWith(t, 2, dir, "run", "mine", "--simulate"), "needs the real kueue")
	exitsWith(t, 0, dir, "run", "mine", "--nodes=nodes.json")
	warnings := fmt.Sprint(readReport(t, dir).Scenarios[0].Warnings)
	assert.Contains(t, warnings, "the Secret otter/token was left out")
}
