package record

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	header   = "name,namespace,queue,submitted,started,duration,pods,priority,cpu,memory,gpu,node_selector,topology,uid"
	admitted = `{type: Admitted, status: "True", lastTransitionTime: "2026-03-02T09:10:00Z"}`
	finished = admitted + `, {type: Finished, status: "True", lastTransitionTime: "2026-03-02T09:11:00Z"}`
)

func change(t *testing.T, name, limits, conditions string, deleted bool) kube.Change {
	t.Helper()
	return kube.Change{Deleted: deleted, Object: testkit.Objects(t, fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta1, kind: Workload,
		metadata: {name: %s, uid: %[1]s-uid, namespace: n1, creationTimestamp: "2026-03-02T09:00:00Z", deletionTimestamp: "2026-03-02T09:12:00Z", annotations: {a: secret}},
		spec: {queueName: q, podSets: [{count: 2, template: {spec: {containers: [{command: [secret], env: [{name: A, value: secret}], resources: {limits: {%s}}}]}}}]},
		status: {conditions: [%s]}}`, name, limits, conditions))[0]}
}

// recordInto records some changes in one run of the recorder, and returns the file's lines.
func recordInto(t *testing.T, path string, changes ...kube.Change) []string {
	t.Helper()
	table, err := OpenTable(path)
	require.NoError(t, err)
	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	r := &recorder{table: table, fail: fail, leftOut: sets.New[types.UID]()}
	for _, each := range changes {
		r.OnChange(each)
	}
	require.NoError(t, context.Cause(ctx))
	require.NoError(t, table.Close())
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestEachJobIsAppendedOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.csv")
	const times = ",n1,q,2026-03-02T09:00:00Z,2026-03-02T09:10:00Z,"
	done := change(t, "done", "cpu: 500m, memory: 2Gi, nvidia.com/gpu: 8", finished, false)
	want := []string{header, "done" + times + "60,2,,0.5,2Gi,8,,,done-uid", "notebook" + times + "120,2,,1,,,,,notebook-uid"}
	assert.Equal(t, want, recordInto(t, path,
		change(t, "runs", "cpu: 1", admitted, false), done, done, change(t, "notebook", "cpu: 1", admitted, true), change(t, "never-ran", "cpu: 1", "", true),
	))
	assert.Equal(t, want, recordInto(t, path, done), "a restart repeats nothing")

	// An editor has removed the last line end, and the next job needs a new column.
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(want, "\n")), 0o644))
	assert.Equal(t, []string{header + ",example.com/fpga", want[1] + ",", want[2] + ",", "fpga" + times + "60,2,,,,,,,fpga-uid,1"},
		recordInto(t, path, change(t, "fpga", "example.com/fpga: 1", finished, false)))
	read, err := trace.Read([]string{path}, trace.Options{})
	require.NoError(t, err)
	assert.Len(t, read.Jobs, 3)
	assert.Empty(t, read.Notes)
}

func TestOpenTableLeavesOtherFilesAlone(t *testing.T) {
	for text, want := range map[string]string{
		"name,namespace,queue,submitted,duration\n": "does not have the header of a recording",
		header + "\nhalf,a,row":                     "line 2",
	} {
		path := filepath.Join(testkit.WriteFiles(t, map[string]string{"f": text}), "f")
		_, err := OpenTable(path)
		assert.ErrorContains(t, err, want)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, text, string(after))
	}

	path := filepath.Join(t.TempDir(), "jobs.csv")
	table, err := OpenTable(path)
	require.NoError(t, err)
	defer table.Close()
	_, err = OpenTable(path)
	assert.ErrorContains(t, err, "another recording is writing")
}
