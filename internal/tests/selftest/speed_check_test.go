package selftest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const benchTeam = `{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: NAME}
spec:
  cohortName: all
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME}}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - {name: h100, resources: [{name: cpu, nominalQuota: 360}, {name: memory, nominalQuota: 3600Gi}, {name: nvidia.com/gpu, nominalQuota: 32}]}
        - {name: a100, resources: [{name: cpu, nominalQuota: 270}, {name: memory, nominalQuota: 2700Gi}, {name: nvidia.com/gpu, nominalQuota: 24}]}
        - {name: l4, resources: [{name: cpu, nominalQuota: 270}, {name: memory, nominalQuota: 2700Gi}, {name: nvidia.com/gpu, nominalQuota: 24}]}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: NAME}, spec: {clusterQueue: NAME}}
`

// benchNodes has the number of nodes of each flavor for one team.
var benchNodes = map[string]int{"h100": 4, "a100": 3, "l4": 3}

// benchTeams writes some teams in one cohort, and ten nodes for each. The quotas take all GPUs.
func benchTeams(b *testing.B, teams int) string {
	files := map[string]string{"profile.yaml": "simulation:\n  nodes:\n"}
	for flavor, nodes := range benchNodes {
		files["queues/"+flavor+".yaml"] = fmt.Sprintf("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %s}, spec: {nodeLabels: {gpu: %[1]s}}}", flavor)
		files["profile.yaml"] += fmt.Sprintf("    - {count: %d, labels: {gpu: %s}, allocatable: {cpu: 96, memory: 1000Gi, nvidia.com/gpu: 8}}\n", nodes*teams, flavor)
	}
	for i := range teams {
		name := fmt.Sprintf("team-%03d", i)
		files["queues/"+name+".yaml"] = strings.ReplaceAll(benchTeam, "NAME", name)
	}
	return testkit.WriteFiles(b, files)
}

// BenchmarkCheck compares 200 teams on 2,000 nodes with 20 teams on 200. The memory is that of the command and all its programs together.
func BenchmarkCheck(b *testing.B) {
	// This builds Kueue.
	exitsWith(b, 0, benchTeams(b, 1), "check", "queues")
	took, peak := map[int]time.Duration{}, map[int]int64{}
	for b.Loop() {
		for _, teams := range []int{20, 200} {
			dir := benchTeams(b, teams)
			took[teams] += timed(func() {
				peak[teams] = max(peak[teams], peakMemoryOf(b, dir, "check", "queues", "--config=profile.yaml"))
			})
			rows := readReport(b, dir).Queues.Rows
			require.Len(b, rows, len(benchNodes)*teams)
			for _, row := range rows {
				own := float64(8 * benchNodes[row.Flavor])
				got := []any{row.Runs, row.Amounts.Guaranteed["nvidia.com/gpu"], row.Amounts.WithBorrowing["nvidia.com/gpu"], row.Amounts.AllWant["nvidia.com/gpu"], row.TakesBack}
				require.Equal(b, []any{"yes", own, own * float64(teams), own, "yes"}, got)
			}
		}
	}
	reportRatio(b, took[200], "20-teams", took[20])
	b.ReportMetric(float64(peak[200])/(1<<30), "GiB")
	b.ReportMetric(float64(peak[20])/(1<<30), "20-teams-GiB")
}

var residentSize = regexp.MustCompile(`VmRSS:\s*(\d+) kB`)

// peakMemoryOf runs the command, and returns the most bytes that it and its descendants had resident at once. Without /proc that is zero.
func peakMemoryOf(b *testing.B, dir string, args ...string) (peak int64) {
	var out strings.Builder
	command := program(b, dir, args...)
	command.Stdout, command.Stderr = &out, &out
	require.NoError(b, command.Start())
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			require.NoError(b, err, out.String())
			return peak
		case <-time.After(250 * time.Millisecond):
		}
		var total int64
		for _, pid := range processTree(strconv.Itoa(command.Process.Pid)) {
			status, _ := os.ReadFile("/proc/" + pid + "/status")
			if found := residentSize.FindSubmatch(status); found != nil {
				kilobytes, _ := strconv.ParseInt(string(found[1]), 10, 64)
				total += kilobytes << 10
			}
		}
		peak = max(peak, total)
	}
}
