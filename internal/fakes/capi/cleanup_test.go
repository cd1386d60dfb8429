package capi_test

import (
	"context"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// deletionInUse loads that scenario with another value of cleanupOnDeletion.
func deletionInUse(t *testing.T, cleanup string) fs.FS {
	shared, err := fs.Glob(fixtures.FS, "provisioning/*.yaml")
	require.NoError(t, err)
	folder := fstest.MapFS{}
	for _, name := range append(shared, "provisioning/delete-in-use/scenario.yaml") {
		data, err := fs.ReadFile(fixtures.FS, name)
		require.NoError(t, err)
		folder[name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(data), "cleanup.orValue(true)", "cleanup.orValue("+cleanup+")"))}
	}
	return folder
}

func TestWhatADeletedClusterLeaves(t *testing.T) {
	config := testconfig.Default(t, nil)
	opened, err := cluster.Simulation{Config: config}.Open(t.Context(), []string{"kcm", "aws"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opened.Close(context.Background())) })

	const volumeLeft, networkLeft = "was not seen to go first", "-aws (deleting), AWSCluster "
	for i, test := range []struct{ name, cleanup, fault, want string }{
		{name: "nothing, with the cleanup", cleanup: "true"},
		{name: "the volume, without it", cleanup: "false", want: volumeLeft},
		{name: "the volume, if it does not wait", cleanup: "true", fault: "kcm/volume-survives", want: volumeLeft},
		{name: "the network, if the balancer stays", cleanup: "true", fault: "aws/load-balancer-holds-vpc", want: networkLeft},
	} {
		t.Run(test.name, func(t *testing.T) {
			scenarios, err := scenario.LoadAll(scenario.Root{FS: deletionInUse(t, test.cleanup)}, config.Vocabulary())
			require.NoError(t, err)
			options := testconfig.Options(t, config)
			if test.fault != "" {
				options.Faults = []string{test.fault}
			}
			result := engine.New(scenarios[0].Runs()[0], i+1, opened, options).Play(t.Context())
			assert.Equal(t, test.want == "", result.Status == report.Passed, result.Reason)
			assert.Contains(t, result.Reason, test.want)
		})
	}
}
