package selftest

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// wantedVerdict has a verdict and a substring of its reason. An empty substring means that there must be no reason.
type wantedVerdict struct{ verdict, reason string }

func withWorkloads(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(testdata(t, "workloads"))))
	return dir
}

// assertVerdicts also checks that each workload is one test case, and that only those which never run have failed.
func assertVerdicts(t *testing.T, dir string, want map[string]wantedVerdict) report.Report {
	t.Helper()
	got := readReport(t, dir)
	assert.Len(t, got.Queues.Workloads, len(want))
	never := 0
	for _, w := range got.Queues.Workloads {
		name := w.Kind + " " + path.Join(w.Namespace, w.Name)
		assert.Equal(t, want[name].verdict, w.Verdict, "%s: %s", name, w.Reason)
		assert.Contains(t, w.Reason, want[name].reason, name)
		assert.Equal(t, want[name].reason == "", w.Reason == "", "%s: %s", name, w.Reason)
		if w.Verdict == "never" {
			never++
		}
	}
	assert.Equal(t, never, got.Count(report.Failed), got.Queues.Problems)
	others := slices.DeleteFunc(slices.Clone(got.Scenarios), func(s report.Scenario) bool { return !strings.HasPrefix(s.Name, "workloads/") })
	assert.Len(t, others, len(want)-never)
	return got
}

// assertFaultsAreMarked checks that each problem names a line with the comment "at fault".
func assertFaultsAreMarked(t *testing.T, dir string, got report.Report) {
	t.Helper()
	for _, problem := range got.Queues.Problems {
		assert.True(t, strings.HasPrefix(problem.ID, "workload-never-runs/"), problem)
		file, number, _ := strings.Cut(problem.At, ":")
		line, err := strconv.Atoi(number)
		require.NoError(t, err)
		text, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		assert.Contains(t, strings.Split(string(text), "\n")[line-1], "# at fault", problem)
	}
}

func TestCheckTriesEachWorkload(t *testing.T) {
	needsRealKueue(t)
	dir := withWorkloads(t)
	out := exitsWith(t, 1, dir, "check", "queues.yaml", "plain", "--nodes=nodes.yaml")
	got := assertVerdicts(t, dir, map[string]wantedVerdict{
		"Job red/small":               {"runs at once", ""},
		"Job blue/within-rules":       {"runs at once", ""},
		"Job red/inherits-label":      {"runs at once", ""},
		"Job red/quick-*":             {"runs at once", ""},
		"CronJob red/nightly":         {"runs at once", ""},
		"Pod red/alone":               {"runs at once", ""},
		"Deployment red/server":       {"runs at once", ""},
		"StatefulSet red/store":       {"runs at once", ""},
		"Job anywhere":                {"runs at once", "was submitted to blue"},
		"Job red/needs-more":          {"runs at once", "ServiceAccount trainer, RuntimeClass nvidia, PersistentVolumeClaim data, Secret token"},
		"Job red/borrows":             {"runs by borrowing", "must borrow 8 nvidia.com/gpu of the flavor gpu"},
		"pod group red/pair":          {"runs by borrowing", "must borrow 2 nvidia.com/gpu"},
		"Job red/partial":             {"runs in part", "only 2 of its 5 pods"},
		"Deployment red/large-server": {"runs in part", "only 2 of its 3 pods"},
		"Job red/gated":               {"admitted at once", "the scheduling gate example.com/data"},
		"Job red/claims":              {"admitted at once", "one-gpu"},
		"Workload red/bare":           {"admitted at once", "no pods of its own"},
		"Job red/approved-first":      {"held", "example.com/budget"},
		"Job red/migrate":             {"not queued", "has no label"},
		"Job red/label-misspelt":      {"not queued", `did you mean "kueue.x-k8s.io/queue-name"?`},
		"Job green/elsewhere":         {"not measured", "nor any other of the namespace green"},
		"MPIJob red/mpi":              {"not measured", "no controller"},
		"Job red/misspelt-queue":      {"never", `no LocalQueue "mian"; did you mean "main"?`},
		"Job red/uncovered":           {"never", "ephemeral-storage, which the ClusterQueue red does not cover"},
		"Job red/above-quota":         {"never", "more nvidia.com/gpu than the 16"},
		"Job red/above-quota-too":     {"never", "more nvidia.com/gpu than the 16"},
		"Job red/above-node":          {"never", "asks for 16 nvidia.com/gpu, and no node that it may use has more than 8"},
		"Job red/other-scheduler":     {"never", "no node that it may use has more than 8"},
		"Job red/fragments":           {"never", "only 2 of its 3 pods fit"},
		"Job red/no-flavor":           {"never", "suits no flavor"},
		"Job red/no-node":             {"never", "zone=moon"},
		"Job red/taint":               {"never", "the taint reserved:NoSchedule"},
		"Job red/no-priority":         {"never", `did you mean "urgent"?`},
		"Job red/no-pod-priority":     {"never", `no PriorityClass "urgent"`},
		"Job red/unknown-field":       {"never", `unknown field "spec.paralelism"`},
		"Job red/gigabytes":           {"never", `"16GB" is not a quantity`},
		"Job red/webhook":             {"never", "denied the request"},
		"Job blue/limit-range":        {"never", "LimitRange"},
		"Job blue/resource-quota":     {"never", "ResourceQuota"},
		"pod group red/trio":          {"never", "needs 3 pods"},
	})
	assertFaultsAreMarked(t, dir, got)
	assert.Contains(t, out, "Kueue says: LocalQueue mian doesn't exist")
	assert.Contains(t, out, "submitting workload 37 of 37")
	assert.NotContains(t, out, "does not queue the Job red/migrate", "a helper Job gets no warning")
}

func TestCheckTriesWorkloadsUnderTheTeamsPolicies(t *testing.T) {
	needsRealKueue(t)
	dir := withWorkloads(t)
	exitsWith(t, 1, dir, "check", "queues.yaml", "policies", "--nodes=nodes.yaml")
	assertFaultsAreMarked(t, dir, assertVerdicts(t, dir, map[string]wantedVerdict{
		"Job red/dispatched":      {"admitted at once", "MultiKueue"},
		"Job red/provisioned":     {"admitted at once", "ProvisioningRequest"},
		"Job red/held":            {"held", "the ClusterQueue paused has stopPolicy: Hold"},
		"Job blue/defaulted":      {"runs at once", ""},
		"Job green/guessed":       {"runs at once", "was assumed to point to the ClusterQueue red"},
		"Job tools/helper":        {"not queued", "has no label"},
		"Job red/unlabelled":      {"never", "manageJobsWithoutQueueName"},
		"Pod red/framework-off":   {"never", `lacks "pod"`},
		"CronJob red/old-version": {"never", "no kind CronJob in batch/v1beta1"},
	}))
}

func TestCheckTriesWorkloadsOnTheirOperators(t *testing.T) {
	needsRealKueue(t)
	dir := withWorkloads(t)
	exitsWith(t, 1, dir, "check", "queues.yaml", "operators", "--nodes=nodes.yaml")
	assertFaultsAreMarked(t, dir, assertVerdicts(t, dir, map[string]wantedVerdict{
		"RayJob red/tune":           {"runs at once", ""},
		"JobSet red/in-stages":      {"runs at once", ""},
		"RayCluster red/cluster":    {"runs by borrowing", "8 nvidia.com/gpu"},
		"RayJob red/above-quota":    {"never", "more nvidia.com/gpu than the 16"},
		"RayJob red/invalid":        {"never", "its controller cannot start it"},
		"RayJob red/stays-up":       {"never", "shutdownAfterJobFinishes"},
		"RayJob red/lost-submitter": {"never", "zone=moon"},
		"RayCluster red/no-params":  {"never", "lacks rayStartParams"},
		"JobSet red/above-node":     {"never", "asks for 9 nvidia.com/gpu"},
	}))
}

func TestCheckTriesWorkloadsBesideAClustersWork(t *testing.T) {
	needsRealKueue(t)
	dir := withWorkloads(t)
	client := clientOf(t, up(t, dir, "--nodes=nodes.yaml"))
	createAll(t, client, objectsIn(t, dir, "queues.yaml", "live/running.yaml"))
	require.NoError(t, client.WaitFor(t.Context(), kube.Scope{Kind: kube.Pod, Labels: "!" + kube.ControllerLabel, Fields: "status.phase=Running"}, func(pods []*kube.Object) (string, error) {
		if len(pods) < 4 {
			return "not all pods run", nil
		}
		return "", nil
	}))

	out := exitsWith(t, 1, dir, "check", "live/next.yaml", "--kubeconfig", readOnlyKubeconfig(t, client, dir))
	assertVerdicts(t, dir, map[string]wantedVerdict{
		"Job red/patient":      {"waits", "nvidia.com/gpu of the flavor gpu, held by Job red/first (8), Job red/second (4)"},
		"Job blue/owner":       {"runs by preempting", "it evicts Job red/second"},
		"Job blue/owner-again": {"runs by preempting", "it evicts Job red/second"},
		"Job red/urgent":       {"runs by preempting", "it evicts Job red/second, and the ClusterQueue red must borrow 8"},
		"Job blue/small":       {"runs at once", ""},
		"Job red/small":        {"runs by borrowing", "must borrow 2 nvidia.com/gpu"},
		"Job blue/many-cpus":   {"waits", "Pod default/stray-1"},
		"Job blue/huge":        {"never", "than the 16"},
	})
	artifacts := os.DirFS(filepath.Join(dir, "artifacts"))
	require.NoError(t, fs.WalkDir(artifacts, ".", func(name string, _ fs.DirEntry, err error) error {
		text, _ := fs.ReadFile(artifacts, name)
		out += string(text)
		return err
	}))
	assert.NotContains(t, out, "not-for-reports")
}
