package trace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const sacct = `JobID|JobName|Account|Partition|Priority|Submit|Start|End|Elapsed|NNodes|AllocTRES|State
10|say "hi|physics|gpu|4711|2026-03-02T09:00:00|2026-03-02T09:05:00|2026-03-03T10:05:00|1-01:00:00|2|billing=64,cpu=64,gres/gpu:a100=16,gres/gpu=16,gres/gpumem=9G,mem=500G,node=2|COMPLETED
10.batch|batch|physics||4711|2026-03-02T09:05:00|2026-03-02T09:05:00|2026-03-03T10:05:00|1-01:00:00|1|cpu=32,node=1|COMPLETED
11_3|array|bio|cpu|12|2026-03-02T09:01:00|2026-03-02T09:01:00|2026-03-02T09:03:30|02:30|1|cpu=4,mem=1.50G,node=1|FAILED
12|odd|bio|gpu|12|2026-03-02T09:02:00|2026-03-02T09:02:00|2026-03-02T09:03:00|00:01:00|5|cpu=6,gres/gpu:v100=12,node=5|TIMEOUT
13|runs|bio|gpu|12|2026-03-02T09:03:00|2026-03-02T09:04:00|Unknown|00:10:00|1|cpu=1,node=1|RUNNING
14|waits|bio|gpu|12|2026-03-02T09:04:00|Unknown|Unknown|00:00:00|1||PENDING
15|gone|bio|gpu|12|2026-03-02T09:04:00|2026-03-02T09:06:00|2026-03-02T09:06:00|00:00:00|1||CANCELLED by 1000
`

func TestSacct(t *testing.T) {
	jobs, notes := described(t, Options{}, sacct)
	assert.Equal(t, []string{
		"10 physics/gpu 2026-03-02T09:00:00Z 25h0m0s 2{cpu: 32, gpu: 8, memory: 250Gi} waited 5m0s",
		"11_3 bio/cpu 2026-03-02T09:01:00Z 2m30s 1{cpu: 4, memory: 1536Mi} waited 0s",
		"12 bio/gpu 2026-03-02T09:02:00Z 1m0s 6{cpu: 1, gpu: 2} waited 0s",
		"13 bio/gpu 2026-03-02T09:03:00Z 10m0s 1{cpu: 1} waited 1m0s",
	}, jobs)
	assert.Equal(t, []string{
		"These rows are steps of a job, and not jobs of their own: 1:3.",
		unequalPods + ": 1:5.",
		"These jobs were still running, and were played for as long as they had run: 1:6.",
		"These jobs had not started, so they have no duration and were left out: 1:7, 1:8.",
	}, notes)

	later := strings.NewReplacer(
		"Unknown|00:10:00", "2026-03-02T10:04:00|01:00:00", "Unknown|Unknown|00:00:00|1|", "2026-03-02T10:04:00|2026-03-02T10:04:09|00:00:09|1|cpu=2",
	).Replace(sacct)
	for _, order := range [][]string{{sacct, later}, {later, sacct}, {sacct + later}} {
		jobs, _ = described(t, Options{Columns: Columns{"cpu": "", "priority": "Priority"}}, order...)
		assert.Equal(t, []string{"13 bio/gpu 2026-03-02T09:03:00Z 1h0m0s 1{} waited 1m0s 12", "14 bio/gpu 2026-03-02T09:04:00Z 9s 1{} waited 1h0m0s 12"}, jobs[3:])
	}

	jobs, _ = described(t, Options{}, "JobIDRaw|Account|Submit|Start|End|NNodes|NCPUS|ReqMem|ReqGRES|\n1|a|2026-03-02T09:00:00|2026-03-02T09:00:00|2026-03-02T09:00:30|2|8|2Gc|gpu:k80:4|\n")
	assert.Equal(t, []string{"1 a/ 2026-03-02T09:00:00Z 30s 2{cpu: 4, gpu: 4, memory: 8Gi} waited 0s"}, jobs, "older releases have no TRES")

	jobs, _ = described(t, Options{}, `"JobID"|"Account"|"Submit"|"Elapsed"|"AllocTRES"`+"\n"+`"1"|"a"|"2026-03-02T09:00:00"|"00:00:30"|"cpu=2,node=1"`)
	assert.Equal(t, []string{"1 a/ 2026-03-02T09:00:00Z 30s 1{cpu: 2}"}, jobs, "a spreadsheet has added quotes")

	for text, want := range map[string]string{
		"JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n1|a|p|b|1|COMPLETED|0:0": "1:1: this output of sacct lacks a job's times",
		"JobID           JobName  Partition\n------------ ---------- ----------":            "run sacct --allusers",
		strings.Replace(sacct, "odd", "a|b", 1):                                             "1:5: the row has 13 cells",
		strings.Replace(sacct, "mem=1.50G", "mem=lots", 1):                                  "1:4: AllocTRES is",
	} {
		_, err := read(t, Options{}, text)
		assert.ErrorContains(t, err, want)
	}
}

// workload returns a Workload that was created at 09:00. Each condition is true, and is written as TYPE@HH:MM.
func workload(t *testing.T, name, podSets, more string, conditions ...string) string {
	t.Helper()
	for i, condition := range conditions {
		kind, at, _ := strings.Cut(condition, "@")
		conditions[i] = fmt.Sprintf(`{type: %s, status: "True", lastTransitionTime: "2026-03-02T%s:00Z"}`, kind, at)
	}
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, `{kind: Workload, spec: {queueName: main, priority: 7, podSets: [%s]}, status: {conditions: [%s], %s},
		metadata: {name: job-%s-1a2b3, namespace: team, creationTimestamp: "2026-03-02T09:00:00Z", ownerReferences: [{name: %[4]s, controller: true}]}}`,
		podSets, strings.Join(conditions, ", "), more, name))
	require.NoError(t, err)
	return string(text)
}

func list(items ...string) string {
	return "{\n\"apiVersion\": \"v1\",\n\"items\": [\n" + strings.Join(items, ",\n") + "\n],\n\"kind\": \"List\"\n}\n"
}

const (
	workers = `{name: w, count: 4, topologyRequest: {required: rack}, template: {spec: {nodeSelector: {gpu: h100},
		containers: [{resources: {requests: {cpu: 2}, limits: {cpu: 9, nvidia.com/gpu: 8}}}, {resources: {limits: {memory: 1Gi}}}]}}}`
	head = `{name: h, template: {spec: {containers: [{resources: {requests: {cpu: 4}}}]}}}`
)

func TestWorkloads(t *testing.T) {
	first := list(
		workload(t, "done", workers, "", "Admitted@09:10", "PodsReady@09:11", "Finished@10:11"),
		workload(t, "ray", head+","+workers, "", "Admitted@09:00", "Finished@09:30"),
		workload(t, "partial", workers, "admission: {podSetAssignments: [{name: w, count: 3}]}", "Admitted@09:00", "Finished@09:30"),
		workload(t, "requeued", head, "accumulatedPastExecutionTimeSeconds: 600", "Requeued@09:20", "Admitted@09:40", "Finished@09:50"),
		workload(t, "stopped", head, "accumulatedPastExexcutionTimeSeconds: 90", "Evicted@09:20"),
		workload(t, "runs", head, "", "Admitted@10:01"),
		workload(t, "waits", head, ""),
	)
	jobs, notes := described(t, Options{}, first)
	const at = " team/main 2026-03-02T09:00:00Z "
	assert.ElementsMatch(t, []string{
		"done" + at + "1h0m0s 4{cpu: 2, gpu: 8, memory: 1Gi} waited 11m0s 7 gpu=h100 rack",
		"ray" + at + "30m0s 4{cpu: 3, gpu: 8, memory: 1Gi} waited 0s 7 gpu=h100 rack",
		"partial" + at + "30m0s 3{cpu: 2, gpu: 8, memory: 1Gi} waited 0s 7 gpu=h100 rack",
		"requeued" + at + "10m0s 1{cpu: 4} 7",
		"stopped" + at + "1m30s 1{cpu: 4} 7",
		"runs" + at + "10m0s 1{cpu: 4} waited 1h1m0s 7",
	}, jobs)
	assert.ElementsMatch(t, []string{
		unequalPods + ": 1:5.",
		"These jobs were evicted and ran again. Each was played for as long as its last run, which is too short if it went on from a checkpoint: 1:7.",
		"These jobs had not started, so they have no duration and were left out: 1:10.",
		"These jobs were still running, and were played for as long as they had run: 1:8, 1:9.",
	}, notes)

	second := list(workload(t, "done", workers, "", "Admitted@09:10", "PodsReady@09:11", "Finished@10:11"), workload(t, "runs", head, "", "Admitted@10:01", "Finished@12:01"))
	for _, order := range [][]string{{first, second}, {second, first}, {first + second}} {
		jobs, _ = described(t, Options{}, order...)
		assert.Len(t, jobs, 6)
		assert.Contains(t, jobs, "runs"+at+"2h0m0s 1{cpu: 4} waited 1h1m0s 7")
	}

	for text, want := range map[string]string{
		first[:len(first)/2]:                       "the file ends in the middle of a list",
		list(`{"kind": "Job"}`):                    "1:4: this is a Job; want a list of Workloads",
		list(`{"kind": "Workload"}`):               "1:4: the Workload has no creationTimestamp",
		list(`{"spec": {"podSets": 3}}`):           "1:4: the Workload that begins here is malformed",
		`{"kind": "Workload"}`:                     "1:1: want a list of Workloads",
		list():                                     "there is no job to play",
		second + "]":                               "1:9: want a list of Workloads",
		"apiVersion: v1\nitems:\n- kind: Workload": "this is YAML",
	} {
		_, err := read(t, Options{}, text)
		assert.ErrorContains(t, err, want)
	}
}
