package selftest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

func TestRoomIsWhatOtherPodsLeaveFree(t *testing.T) {
	existing, config := startStandIn(t), newConfig(t)
	// Each of the two nodes has 4 CPUs.
	const resident = `
apiVersion: v1
kind: Pod
metadata: {name: %[1]s}
spec: {nodeName: %[1]s-node-1, containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]}
`
	for _, name := range []string{"one", "two"} {
		pods, err := manifests.Parse("manifest", fmt.Appendf(nil, resident, name))
		require.NoError(t, errors.Join(err, install.Apply(t.Context(), existing.Client, "default", pods)))
	}
	opened := open(t, cluster.Existing{Config: config, Kubeconfig: existing.kubeconfig})
	for room, want := range map[string]report.Status{
		"[{cpu: 1}, {cpu: 1}]":           report.Passed,
		"[{cpu: 2}]":                     report.Skipped,
		"[{cpu: 1}, {cpu: 1}, {cpu: 1}]": report.Skipped,
	} {
		result := prepare(t, configMapIs("one")+"room: "+room+"\n", opened, testconfig.Options(t, config)).Play(t.Context())
		assert.Equal(t, want, result.Status, "%s: %s", room, result.Reason)
	}
}
