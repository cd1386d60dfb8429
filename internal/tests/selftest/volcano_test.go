package selftest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func needsRealVolcano(t *testing.T) {
	t.Helper()
	if os.Getenv("SEATRIAL_VOLCANO") == "" {
		t.Skip("builds Volcano; run make test-volcano-check")
	}
	t.Parallel()
}

const volcanoNodes = "--config=volcano-profile.yaml"

// findingsOf returns the position and the ID of each problem and warning.
func findingsOf(t *testing.T, dir string) []string {
	t.Helper()
	queues := readReport(t, dir).Queues
	return lists.Map(append(queues.Problems, queues.Warnings...), func(f report.Finding) string { return strings.TrimSpace(f.At + " " + f.ID) })
}

func TestVolcanoCheckPrintsWhatTheManualShowsAndItsProbesRunAgain(t *testing.T) {
	needsRealVolcano(t)
	dir := withQueues(t)
	out, err := program(t, dir, "check", "volcano", volcanoNodes, "--write=probes").Output()
	require.NoError(t, err, string(out))
	assert.Empty(t, findingsOf(t, dir))
	manual, err := os.ReadFile("../../../docs/check-volcano.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), string(out))

	exitsWith(t, 0, dir, "run", "probes", "--clusters=1")
	assert.Equal(t, "7 passed, 0 failed, 0 known failures, 0 skipped", readReport(t, dir).Totals())
}

func TestVolcanoCheckNamesEachMistake(t *testing.T) {
	needsRealVolcano(t)
	const gang = "      - name: gang\n        enableReclaimable: false\n"
	const job = `---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: %s}
spec: {queue: %s, tasks: [{name: main, replicas: %d, template: {spec: {containers: [{name: main, image: a, resources: {limits: {nvidia.com/gpu: 4}}}]}}}]}
`
	for name, mistake := range map[string]struct {
		file, old, changed string
		code               int
		takesBack          string
		findings           []string
		text               string
	}{
		"no reclaim": {"scheduler", ", reclaim", "", 0, "no no", []string{"scheduler.yaml:6 takes-back/reclaim"}, "the actions lack reclaim"},
		"overcommit": {
			"scheduler", "- name: binpack", "- name: overcommit", 0, "", []string{"scheduler.yaml:17 takes-back/overcommit"}, "the plugin overcommit keeps a large job",
		},
		"gang beside capacity": {
			"scheduler", gang + "    - plugins:\n", "      - name: gang\n", 0, "no no", []string{"scheduler.yaml:10 takes-back/gang"}, "above minAvailable",
		},
		"conformance before capacity": {
			"scheduler", "    - plugins:\n      - name: conformance\n", "      - name: conformance\n    - plugins:\n", 0, "yes yes",
			[]string{"scheduler.yaml:12 loses-share"}, "can lose its pods",
		},
		"a full root": {
			"scheduler", "- name: capacity\n", "- name: capacity\n        enableHierarchy: true\n", 0, "no no", []string{"scheduler.yaml:15 takes-back/enqueue"}, "as root is in a full cluster",
		},
		"a queue that keeps what it borrows": {
			"queues", "reclaimable: true", "reclaimable: false", 0, "yes no", []string{"queues.yaml:5 takes-back/reclaimable/speech"}, "the Queue vision does not take its share back",
		},
		"no plugin for quotas": {
			"scheduler", "      - name: capacity\n", "", 0, "", []string{
				"queues.yaml:7 ignored-quota/deserved", "queues.yaml:6 ignored-quota/guarantee", "queues.yaml:8 ignored-quota/capability",
			}, "neither the plugin proportion nor capacity",
		},
		"an old copy beside the configuration": {
			"scheduler", "data:\n  volcano", "data:\n  backup.conf: '{actions: allocate, tiers: []}'\n  volcano", 0, "yes yes", nil, "",
		},
		"deserved under proportion": {
			"scheduler", "name: capacity", "name: proportion", 0, "yes yes", []string{"queues.yaml:7 ignored-quota/deserved"}, "8 nvidia.com/gpu (by weight",
		},
		"more deserved than there is": {
			"queues", "gpu: 10", "gpu: 12", 1, "yes yes", []string{"queues.yaml:14 guarantee/vision/nvidia.com/gpu"}, "10 of 12 nvidia.com/gpu",
		},
		"a misspelled action":    {"scheduler", "reclaim\"", "reclam\"", 1, "", []string{"scheduler.yaml:6"}, "failed to find Action reclam"},
		"a misspelled plugin":    {"scheduler", "binpack", "binpak", 1, "yes yes", []string{"scheduler.yaml:17 unknown-plugin/binpak"}, `did you mean "binpack"?`},
		"a guarantee on its own": {"queues", "  deserved: {nvidia.com/gpu: 6}\n", "", 1, "", []string{"queues.yaml:6"}, "guarantee should less equal than deserved"},
		"other workloads in a missing queue": {
			"queues", "gpu: 10}\n", `gpu: 10}
---
{apiVersion: rabbitmq.com/v1beta1, kind: Queue, metadata: {name: vison}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: {queue: vison}}}}
---
{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: a}, spec: {runPolicy: {schedulingPolicy: {queue: vison}}}}
---
{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: a, labels: {volcano.sh/queue-name: vison}}}
---
{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {name: a}, spec: {batchScheduler: volcano, batchSchedulerOptions: {queue: vison}}}
`, 1, "yes yes", []string{
				"queues.yaml:18 workload-never-runs/cronjob/a", "queues.yaml:20 workload-never-runs/pytorchjob/a",
				"queues.yaml:22 workload-never-runs/rayjob/a", "queues.yaml:24 workload-never-runs/sparkapplication/a",
			}, `did you mean "vision"?`,
		},
		"jobs that never run": {
			"queues", "gpu: 10}\n", "gpu: 10}\n" + fmt.Sprintf(job, "fits", "speech", 3) + fmt.Sprintf(job, "large", "speech", 4) + fmt.Sprintf(job, "lost", "vison", 1), 1, "yes yes",
			[]string{"queues.yaml:21 workload-never-runs/job/large", "queues.yaml:26 workload-never-runs/job/lost"}, "runs at once",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := withQueues(t)
			edit(t, filepath.Join(dir, "volcano", mistake.file+".yaml"), mistake.old, mistake.changed)
			out := exitsWith(t, mistake.code, dir, "check", "volcano", volcanoNodes)
			assert.Equal(t, lists.Map(mistake.findings, func(f string) string { return "volcano/" + f }), findingsOf(t, dir), out)
			assert.Contains(t, out, mistake.text)
			if mistake.takesBack != "" {
				assert.Equal(t, mistake.takesBack, strings.Join(lists.Map(readReport(t, dir).Queues.Rows, func(row report.QueueRow) string { return row.TakesBack }), " "))
			}
		})
	}
}

func TestVolcanoCheckOnOtherQuotasAndNodes(t *testing.T) {
	needsRealVolcano(t)
	const (
		gpus      = "{count: 2, allocatable: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 8}%s}"
		oneTier   = "{name: gang, enableReclaimable: false}, {name: conformance}, {name: predicates}, {name: capacity}"
		twoTiers  = "{name: gang}, {name: conformance}]}, {plugins: [{name: predicates}, {name: capacity}"
		halfOfAll = "deserved: {nvidia.com/gpu: 8}"
	)
	for name, test := range map[string]struct {
		spec, plugins, nodes, takesBack string
		findings                        []string
	}{
		"a guarantee that is all it can have": {
			spec:    "guarantee: {resource: {cpu: 8}}, capability: {cpu: 8, nvidia.com/gpu: 16}, deserved: {cpu: 8, nvidia.com/gpu: 8}",
			plugins: oneTier, nodes: fmt.Sprintf(gpus, ""), takesBack: "no", findings: []string{"takes-back/guarantee/b", "takes-back/guarantee/a"},
		},
		"a guarantee below that": {
			spec: "guarantee: {resource: {cpu: 8}}, deserved: {cpu: 8, nvidia.com/gpu: 8}", plugins: oneTier, nodes: fmt.Sprintf(gpus, ""), takesBack: "yes",
		},
		"unsafe shares on nodes with room": {
			spec: "deserved: {nvidia.com/gpu: 4}", plugins: twoTiers, nodes: fmt.Sprintf(gpus, ""), takesBack: "yes", findings: []string{"loses-share"},
		},
		"nodes with a role": {
			spec: halfOfAll, plugins: oneTier, nodes: fmt.Sprintf(gpus, ", taints: [{key: node-role.kubernetes.io/gpu, effect: NoSchedule}]"), takesBack: "yes",
		},
		"cordoned nodes": {
			spec: halfOfAll, plugins: oneTier, nodes: fmt.Sprintf(gpus, ", cordoned: true") + ", {allocatable: {cpu: 2, memory: 4Gi}}", findings: []string{"quota-not-measured/nvidia.com/gpu"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testkit.WriteFiles(t, map[string]string{
				"profile.yaml": "simulation: {nodes: [" + test.nodes + "]}", "q/volcano-scheduler.conf": "actions: enqueue, allocate, reclaim\ntiers: [{plugins: [" + test.plugins + "]}]\n",
				"q/queues.yaml": volcanoQueue("a", test.spec) + volcanoQueue("b", test.spec),
			})
			out := exitsWith(t, 0, dir, "check", "q", "--config=profile.yaml")
			queues := readReport(t, dir).Queues
			assert.Equal(t, test.findings, lists.Map(queues.Warnings, func(f report.Finding) string { return f.ID }), out)
			assert.Contains(t, queues.Rows[0].TakesBack, test.takesBack, out)
			assert.Equal(t, test.takesBack == "", queues.Rows[0].TakesBack == "not lent" || queues.Rows[0].TakesBack == "-", out)
		})
	}
}

func volcanoQueue(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

func TestVolcanoCheckMeasuresWeightsAndATreeAndComparesThem(t *testing.T) {
	needsRealVolcano(t)
	config := func(plugin string) string {
		return "custom:\n  scheduler_config_override: |\n    actions: allocate, reclaim\n    tiers: [{plugins: [{name: gang, enableReclaimable: false}, {name: predicates}, " + plugin + "]}]\n"
	}
	dir := testkit.WriteFiles(t, map[string]string{
		"profile.yaml":    "simulation: {nodes: [{count: 2, allocatable: {cpu: 6, memory: 12Gi}}]}",
		"old/values.yaml": config("{name: proportion}"),
		"old/queues.yaml": volcanoQueue("a", "weight: 3") + volcanoQueue("b", "weight: 1") + volcanoQueue("c", "weight: 4, capability: {cpu: 4}"),
		"new/values.yaml": config("{name: capacity, enableHierarchy: true}"),
		// The children come before their parent, which Volcano's webhook refuses.
		"new/queues.yaml": volcanoQueue("a", "parent: lab, deserved: {cpu: 5}") + volcanoQueue("b", "parent: lab, deserved: {cpu: 1}") +
			volcanoQueue("lab", "deserved: {cpu: 6}, capability: {cpu: 7}") + volcanoQueue("c", "deserved: {cpu: 4}, guarantee: {resource: {cpu: 2}}"),
	})
	out := exitsWith(t, 0, dir, "check", "new", "--config=profile.yaml", "--against=old")
	assert.Equal(t, []string{
		"a | yes | 5 cpu | 7 cpu | 5 cpu + first come | yes", "b | yes | 1 cpu | 7 cpu | 1 cpu + first come | yes", "c | yes | 4 cpu (2 cpu reserved) | 12 cpu | 4 cpu + first come | not lent",
	}, tableOf(t, dir), out)
	assert.Equal(t, []string{"6 cpu, 9Gi memory", "2 cpu, 3Gi memory", "4 cpu, 12Gi memory"},
		lists.Map(readReport(t, dir).Change.Rows, func(row report.RowChange) string { return row.Old.AllWant }))
	assert.Contains(t, out, "Volcano's configuration")
}

func TestVolcanoReplayIsSetBesideKueue(t *testing.T) {
	needsRealVolcano(t)
	files := map[string]string{
		"jobs.csv": "name,namespace,queue,submitted,duration,pods,gpu\nlong,vision,main,0,3600,7,2\nowner,speech,main,600,600,1,4\nhuge,speech,main,9000,60,2,8\n",
		"old.yaml": plainFlavor + teamQueues("vision", 10, "cohortName: all") + teamQueues("speech", 6, "cohortName: all"),
	}
	for _, name := range []string{"scheduler.yaml", "queues.yaml"} {
		text, err := os.ReadFile(testdata(t, filepath.Join("queues", "volcano", name)))
		require.NoError(t, err)
		files["new.yaml"] += "---\n" + string(text)
	}
	got := replayOf(t, 0, files)
	assert.InDelta(t, 3000, got.old["owner"].wait, slack, "this Kueue does not reclaim")
	assert.InDelta(t, 0, got.jobs["owner"].wait, 2*slack)
	assert.InDelta(t, 1200+3600, got.jobs["long"].finish, 4*slack, "it starts again once the owner's job has ended")
	assert.Equal(t, []int{1, 1}, []int{got.Total.Evictions, got.Total.Preemptions})
	assert.InDelta(t, 14*600/3600.0, got.Total.LostGPUHours, 0.05)
	require.Len(t, got.Total.Stuck, 1)
	assert.Contains(t, got.Total.Stuck[0].Reason, "it is not enqueued")
	assert.Contains(t, got.out, "Kueue (old) is compared with Volcano (new).")
}

func TestVolcanoCheckTakesAnExportOfQueuesWithoutNodes(t *testing.T) {
	needsRealVolcano(t)
	dir := testkit.WriteFiles(t, map[string]string{"queues.yaml": `
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: default}, spec: {capability: {cpu: 2}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: reserved}, spec: {deserved: {cpu: 8}, guarantee: {resource: {cpu: 8}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: shut}, spec: {weight: 1}, status: {state: Closed}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: late}, spec: {queue: shut}}
`})
	out := exitsWith(t, 1, dir, "check", "queues.yaml", "--write=probes")
	queues := readReport(t, dir).Queues
	assert.Equal(t, []string{"yes", "yes", "held"}, lists.Map(queues.Rows, func(row report.QueueRow) string { return row.Runs }), out)
	assert.Equal(t, []string{"workload-never-runs/job/late"}, lists.Map(queues.Problems, func(f report.Finding) string { return f.ID }), out)
	exitsWith(t, 0, dir, "run", "probes", "--clusters=1", "--run=default/borrowing")
}
