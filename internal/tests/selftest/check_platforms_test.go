package selftest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// rowsByQueue returns the last five cells of each row, by its LocalQueue and flavor. It shortens the names of resources.
func rowsByQueue(queues *report.Queues) map[string]string {
	shorten := strings.NewReplacer("nvidia.com/", "", "vpc.amazonaws.com/", "", "example.com/", "", " memory", "")
	rows := map[string]string{}
	for _, row := range queues.Rows {
		rows[row.LocalQueue+" "+row.Flavor] = shorten.Replace(strings.Join(row.Cells()[3:], " | "))
	}
	return rows
}

// same returns a row that gets the same amounts in each column, and lends nothing.
func same(runs, amounts string) string {
	return strings.Join([]string{runs, amounts, amounts, amounts, "not lent"}, " | ")
}

func TestCheckMeasuresValidPlatforms(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	exitsWith(t, 0, dir, "check", "sound", "--config=sound-profile.yaml")
	queues := readReport(t, dir).Queues
	const shared, racks = "yes | 0 | 96 cpu, 960Gi, 16 gpu | ", "yes | 40 pods (pods: quota only) | 128 cpu, 4 gpu, 1Ti, 16 gpu, 80 pods | 64 cpu, 2 gpu, 512Gi, 8 gpu | "
	assert.Equal(t, map[string]string{
		"heavy-a shared": shared + "24 cpu, 240Gi, 4 gpu (33% of the queue) | -",
		"heavy-b shared": shared + "48 cpu, 480Gi, 8 gpu (67% of the queue) | -",
		"light shared":   shared + "24 cpu, 240Gi, 4 gpu | -",
		"north racks":    racks + "yes (north's quota)",
		"south racks":    racks + "no (south's quota)",
		"rented rented":  same("if provisioned", "64 cpu, 512Gi, 16 gpu"),
		"remote remote":  same("runs elsewhere", "512 cpu, 4Ti, 64 gpu"),
		"mig mig":        same("yes", "16 cpu, 64Gi, 7 mig-1g.10gb, 2 mig-3g.40gb"),
		"fabric host":    same("yes", "128 cpu, 512Gi"),
		"fabric fabric":  same("yes", "2Gi hugepages-2Mi, 8 gpu, 8 efa"),
		"held plain":     "held | - | - | - | -",
		"counted plain": "only without licence | 20 licence, 16Gi, 10 pods, 5 slots (licence, pods, slots: quota only); no limit on cpu | " +
			"20 licence, 16Gi, 10 pods, 5 slots; no limit on cpu | 20 licence, 16Gi, 5 slots; no limit on cpu | not lent",
	}, rowsByQueue(queues))
	assert.ElementsMatch(t, []string{
		"no-localqueue/counted", "quota-only", "held/held", "takes-back/south/racks/south",
		"admission-checks/remote", "admission-checks/rented", "runs-elsewhere/remote", "on-demand/rented/rented",
		"needs-device/fabric/fabric/hugepages-2Mi", "needs-device/fabric/fabric/vpc.amazonaws.com/efa",
	}, findingIDs(queues.Warnings))
	assert.Len(t, queues.Accepted, 1)
}

func TestCheckKeepsTheProbesOfValidPlatforms(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	exitsWith(t, 0, dir, "check", "sound", "--config=sound-profile.yaml", "--write=probes")
	exitsWith(t, 0, dir, "run", "probes")
	assert.Equal(t, "26 passed, 0 failed, 0 known failures, 0 skipped", readReport(t, dir).Totals())
}

func TestCheckMeasuresBrokenPlatforms(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	exitsWith(t, 1, dir, "check", "broken", "--config=broken-profile.yaml")
	queues := readReport(t, dir).Queues
	want := map[string][]string{
		"flavors-conflict/card/cpu":              {"broken/groups.yaml:12: ", "ResourceFlavor card (card=h100) and the ResourceFlavor cpu", "didn't match Pod's node affinity"},
		"flavors-conflict/mixed/racks/any":       {"broken/groups.yaml:64: ", "does not support TopologyAwareScheduling"},
		"inactive/misspelt":                      {"broken/checks.yaml:19: ", `did you mean "queued"?`, `"queud" not found`},
		"inactive/both":                          {"broken/checks.yaml:58: ", "Cannot use both MultiKueue and ProvisioningRequest"},
		"guarantee/commons/twice/nvidia.com/gpu": {"broken/cohorts.yaml:16: ", "6 of 8 nvidia.com/gpu", "Insufficient nvidia.com/gpu"},
		"guarantee/no-gpu/tainted/cpu":           {"broken/tainted.yaml:17: ", "16 of 24 cpu", "untolerated taint"},
		"guarantee/capped/capped/nvidia.com/gpu": {"broken/namespaces.yaml:16: ", "2 of 8 nvidia.com/gpu", "exceeded quota: cap"},
		"unmanaged-namespace/ignored":            {"broken/kueue.yaml:5: ", "managedJobsNamespaceSelector"},
		"":                                       {"broken-profile.yaml:12: ", `"held/research", and there is no such finding`},
	}
	assert.Len(t, queues.Problems, len(want))
	for _, problem := range queues.Problems {
		assert.Contains(t, want, problem.ID)
		for _, text := range want[problem.ID] {
			assert.Contains(t, problem.String(), text)
		}
	}
	assert.True(t, strings.HasSuffix(rowsByQueue(queues)["owner twice"], " | no"), "a queue that borrows its CPU does not take back its GPUs")
	assert.Contains(t, findingIDs(queues.Warnings), "takes-back/owner/twice")
}
