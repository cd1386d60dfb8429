package selftest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func needsRealKueue(t *testing.T) {
	t.Helper()
	if os.Getenv("SEATRIAL_KUEUE") == "" {
		t.Skip("builds Kueue; run make test-check or make test-replay")
	}
	t.Parallel()
}

// withQueues returns a folder with a copy of testdata/queues.
func withQueues(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(testdata(t, "queues"))))
	return dir
}

func edit(t *testing.T, file, old, changed string) {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), old)
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(text), old, changed, 1)), 0o644))
}

// objectsIn reads the manifests at some paths below dir.
func objectsIn(t *testing.T, dir string, names ...string) (objects []*kube.Object) {
	t.Helper()
	for _, name := range names {
		set, err := manifests.Read(manifests.Path{OnDisk: filepath.Join(dir, name)})
		require.NoError(t, err)
		for _, document := range set.Documents {
			object, err := manifests.Object(document)
			require.NoError(t, err)
			objects = append(objects, object)
		}
	}
	return objects
}

func createAll(t *testing.T, client *kube.Client, objects []*kube.Object) {
	t.Helper()
	for _, object := range objects {
		_, err := client.Create(t.Context(), object)
		require.NoError(t, err)
	}
}

func tableOf(t testing.TB, dir string) (rows []string) {
	t.Helper()
	for _, row := range readReport(t, dir).Queues.Rows {
		rows = append(rows, strings.Join(row.Cells(), " | "))
	}
	return rows
}

var teamsTable = []string{
	"speech/main | speech | h100 | yes | 32 cpu, 256Gi memory, 4 nvidia.com/gpu | 128 cpu, 1Ti memory, 8 nvidia.com/gpu | 32 cpu, 256Gi memory, 4 nvidia.com/gpu | no",
	"vision/main | vision | h100 | yes | 96 cpu, 768Gi memory, 12 nvidia.com/gpu | 128 cpu, 1Ti memory, 16 nvidia.com/gpu | 96 cpu, 768Gi memory, 12 nvidia.com/gpu | yes",
}

func TestCheckPrintsWhatTheReadmeShows(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	out, err := program(t, dir, "check", "teams", "--nodes=nodes.yaml").Output()
	require.NoError(t, err, string(out))
	assert.Equal(t, teamsTable, tableOf(t, dir))
	readme, err := os.ReadFile("../../../README.md")
	require.NoError(t, err)
	assert.Contains(t, string(readme), string(out))
}

func TestCheckMeasuresATreeAndItsProbesRunAgain(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	out := exitsWith(t, 0, dir, "check", "tree", "--write=probes")
	assert.Equal(t, []string{
		"lab/main | lab | reserved | yes | 10 cpu, 10Gi memory | 12.5 cpu, 10Gi memory | 10 cpu, 10Gi memory | from lower priority",
		"lab/main | lab | spot | yes | 0 | 7 cpu, 20Gi memory | 7 cpu, 20Gi memory | -",
		"shop/main | shop | reserved | yes | 8 cpu, 8Gi memory | 12 cpu, 18Gi memory (ResourceQuota) | 8 cpu, 8Gi memory | yes",
	}, tableOf(t, dir))
	assert.Contains(t, out, "invented")
	assert.Contains(t, out, "left out: Application.argoproj.io")

	exitsWith(t, 0, dir, "run", "probes")
	assert.Equal(t, "8 passed, 0 failed, 0 known failures, 0 skipped", readReport(t, dir).Totals())
}

func TestCheckNamesEachMistake(t *testing.T) {
	needsRealKueue(t)
	const budget = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: vision}, spec: {hard: {requests.nvidia.com/gpu: 8}}}\n---\n"
	for name, mistake := range map[string]struct {
		file, old, changed string
		want               []string
	}{
		"a flavor's name":         {"vision", "name: h100", "name: h10", []string{"vision.yaml:22:", `did you mean "h100"?`, "missing ResourceFlavor"}},
		"a queue's name":          {"vision", "clusterQueue: vision", "clusterQueue: vison", []string{"vision.yaml:7:", `did you mean "vision"?`, "doesn't exist"}},
		"a namespace's label":     {"vision", "  labels: {team: vision}", "  labels: {team: Vision}", []string{"vision.yaml:15:", "vision.yaml:32", "selector"}},
		"no selector":             {"speech", "  namespaceSelector:\n    matchLabels: {team: speech}\n", "", []string{"speech.yaml:13:", "has no namespaceSelector"}},
		"a node label":            {"flavors", "gpu: h100", "gpu: H100", []string{"flavors.yaml:6:", "gpu=H100", "the scheduler says: 0/3 nodes"}},
		"a toleration":            {"flavors", "key: nvidia.com/gpu", "key: gpu", []string{"flavors.yaml:8:", "taint nvidia.com/gpu=present:NoSchedule"}},
		"too much quota":          {"vision", "nominalQuota: 12", "nominalQuota: 14", []string{"vision.yaml:26:", "12 of 14 nvidia.com/gpu", "Insufficient nvidia.com/gpu"}},
		"a field of v1beta1":      {"vision", "cohortName:", "cohort:", []string{"vision.yaml:14:", `unknown field "spec.cohort"`}},
		"a limit above the quota": {"speech", "borrowingLimit: 4", "lendingLimit: 40", []string{"speech.yaml:24:", "lendingLimit"}},
		"a ResourceQuota":         {"vision", "apiVersion: v1\n", budget + "apiVersion: v1\n", []string{"vision.yaml:28:", "exceeded quota: budget"}},
		"a kind":                  {"speech", "kind: LocalQueue", "kind: Localqueue", []string{"speech.yaml:2:", `did you mean "LocalQueue"?`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := withQueues(t)
			edit(t, filepath.Join(dir, "teams", mistake.file+".yaml"), mistake.old, mistake.changed)
			out := exitsWith(t, 1, dir, "check", "teams", "--nodes=nodes.yaml")
			_, failures, _ := strings.Cut(out, "FAILED ")
			t.Log(failures)
			assert.True(t, strings.HasPrefix(failures, "teams/"+mistake.want[0]), failures)
			assert.NotContains(t, failures, "FAILED", "one mistake is one failure")
			for _, want := range mistake.want {
				assert.Contains(t, failures, want)
			}
		})
	}
}

func TestCheckShowsAChange(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "old"), os.DirFS(filepath.Join(dir, "teams"))))
	edit(t, filepath.Join(dir, "teams/speech.yaml"), "  cohort: lab\n", "  cohort: lab\n  preemption: {reclaimWithinCohort: Any}\n")
	out, err := program(t, dir, "check", "teams", "--against=old", "--nodes=nodes.yaml").Output()
	require.NoError(t, err)
	change, _, _ := strings.Cut(string(out), "<details>")
	assert.Contains(t, change, "| no → **yes** |")
	assert.NotContains(t, change, "vision")
}

const givenTeams = `
description: The vision team runs on the configuration as it is.
needs: [kueue]
given: ../teams
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: work, namespace: vision, labels: {kueue.x-k8s.io/queue-name: main}}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 8}}}]}}}
  - expect: {apiVersion: batch/v1, kind: Job, metadata: {name: work, namespace: vision}, status: {ready: 1}}
`

func TestCheckAndRunOnAClusterThatIsUp(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS(testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": givenTeams}))))
	kubeconfig := up(t, dir, "--nodes=nodes.yaml")
	assert.Contains(t, exitsWith(t, 1, dir, "run", "s", "--kubeconfig", kubeconfig), "the cluster does not have this given object")

	client := clientOf(t, kubeconfig)
	createAll(t, client, objectsIn(t, dir, "teams"))
	exitsWith(t, 0, dir, "run", "s", "--kubeconfig", kubeconfig)

	// With this token, any write would fail the check.
	reader := readOnlyKubeconfig(t, client, dir)
	exitsWith(t, 0, dir, "check", "--kubeconfig", reader)
	assert.Equal(t, teamsTable, tableOf(t, dir))

	edit(t, filepath.Join(dir, "teams/vision.yaml"), "nominalQuota: 12", "nominalQuota: 10")
	assert.Contains(t, exitsWith(t, 1, dir, "run", "s", "--kubeconfig", kubeconfig), "the cluster's object differs from the given manifest")
}

func readOnlyKubeconfig(t *testing.T, client *kube.Client, dir string) string {
	t.Helper()
	createAll(t, client, testkit.Objects(t,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
		  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}, subjects: [{kind: ServiceAccount, namespace: default, name: default}]}`,
	))
	token, err := client.CoreV1().ServiceAccounts("default").CreateToken(t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	text, err := kube.Kubeconfig(client.Config.Host, client.Config.CAData, "default", token.Status.Token)
	require.NoError(t, err)
	file := filepath.Join(dir, "reader.kubeconfig")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	return file
}

func TestCheckReportsADataRaceOnce(t *testing.T) {
	needsRealKueue(t)
	kueue := newConfig(t).Components.Named("kueue")[0]
	path, err := build.Program(t.Context(), kueue.Program(0, kueue.Profile.Release))
	require.NoError(t, err)
	bin := testkit.WriteFiles(t, map[string]string{"kueue": "#!/bin/sh\necho 'WARNING: DATA RACE' >&2\nexec '" + path + "' \"$@\"\n"})
	out := exitsWith(t, 1, withQueues(t), "check", "teams", "--nodes=nodes.yaml", "--real=kueue="+filepath.Join(bin, "kueue"))
	assert.Equal(t, 1, strings.Count(out, "kueue reported a data race"), out)
}
