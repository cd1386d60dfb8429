package selftest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// commentOf runs a check that passes, and returns what it prints for a pull request.
func commentOf(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := program(t, dir, append([]string{"check"}, args...)...).Output()
	require.NoError(t, err, string(out))
	return string(out)
}

func findingIDs(findings []report.Finding) (ids []string) {
	for _, finding := range findings {
		ids = append(ids, finding.ID)
	}
	return ids
}

func TestCheckListsTheChangesThatNoColumnMeasures(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "old"), os.DirFS(filepath.Join(dir, "teams"))))
	require.NoError(t, os.CopyFS(dir, os.DirFS(testkit.WriteFiles(t, map[string]string{
		"old/secret.yaml":   "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: dragonfly}}",
		"teams/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: dragon_fish_7Qx}}",
		"teams/config.yaml": "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, featureGates: {PartialAdmission: false}}",
	}))))
	edit(t, filepath.Join(dir, "teams/speech.yaml"), "v1beta1\nkind: ClusterQueue", "v1beta2\nkind: ClusterQueue")
	edit(t, filepath.Join(dir, "teams/speech.yaml"), "  cohort: lab\n", "  cohortName: lab\n  queueingStrategy: StrictFIFO\n")
	edit(t, filepath.Join(dir, "teams/vision.yaml"), "nominalQuota: 12", "nominalQuota: 10")

	comment := commentOf(t, dir, "teams", "--against=old", "--nodes=nodes.yaml")
	assert.Contains(t, comment, "12 nvidia.com/gpu → **96 cpu, 768Gi memory, 10 nvidia.com/gpu**")
	assert.Contains(t, comment, "| `ClusterQueue speech` | `spec.queueingStrategy` | `BestEffortFIFO` | `StrictFIFO` | `teams/speech.yaml:15` |")
	assert.NotContains(t, comment, "dragon")
	var fields []string
	for _, field := range readReport(t, dir).Change.Fields {
		fields = append(fields, field.Field+"="+field.New)
	}
	assert.Equal(t, []string{"featureGates.PartialAdmission=false", "spec.queueingStrategy=StrictFIFO", "stringData.key=(hidden)"}, fields)
}

func TestCheckTakesAMissingOldPathAsEmpty(t *testing.T) {
	needsRealKueue(t)
	comment := commentOf(t, withQueues(t), "teams", "--against=nowhere")
	for _, want := range []string{"The old path nowhere does not exist", "| vision/main (new) |", "| `ClusterQueue vision` | added |", "nodes invented to suit it"} {
		assert.Contains(t, comment, want)
	}
}

func TestCheckComparesTwoReleases(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	comment := commentOf(t, dir, "teams", "--against=kueue@v0.17.8", "--nodes=nodes.yaml")
	assert.Contains(t, comment, "Kueue v0.17.8 (old) is compared with")
	assert.Contains(t, comment, "No measured cell differs.")
	assert.NotContains(t, comment, "Nothing changes")
}

func TestCheckTakesTheClustersKueueAndItsVerdict(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	kubeconfig := up(t, dir, "--nodes=nodes.yaml", "--set=components.kueue.settings.config.resources.excludeResourcePrefixes=[rdma/]")
	// No controller ever makes this check active.
	objects := testkit.Objects(t, `{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: budget}, spec: {controllerName: example.com/budget}}`)
	for _, object := range objectsIn(t, dir, "teams") {
		if object.GetKind() == "ClusterQueue" && object.GetName() == "vision" {
			kube.Field[map[string]any](object, "spec")["admissionChecksStrategy"] = map[string]any{"admissionChecks": []any{map[string]any{"name": "budget"}}}
		}
		objects = append(objects, object)
	}
	client := clientOf(t, kubeconfig)
	createAll(t, client, objects)

	out := exitsWith(t, 1, dir, "check", "--kubeconfig", readOnlyKubeconfig(t, client, dir))
	result := readReport(t, dir)
	assert.Equal(t, []string{"inactive-in-cluster/vision"}, findingIDs(result.Queues.Problems))
	assert.NotContains(t, findingIDs(result.Queues.Warnings), "other-release")
	assert.Contains(t, out, "as the cluster's Deployment kueue-system/kueue-controller-manager runs it")
	assert.Contains(t, result.Clusters[0].Components[2].String(), "rdma/")
}

func TestCheckPrintsItsRowsWhenInterrupted(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	check := startInBackground(t, dir, "check", "teams", "--nodes=nodes.yaml", "--write=probes")
	check.waitFor(t, `measuring what each can borrow`)
	assert.Equal(t, 2, check.interrupt())
	assert.Regexp(t, `vision/main +vision +h100 +yes`, check.seen.String())
	result := readReport(t, dir)
	assert.True(t, result.Interrupted)
	assert.Equal(t, report.Failed, result.Verdict())
	assert.NoDirExists(t, filepath.Join(dir, "probes"))
}
