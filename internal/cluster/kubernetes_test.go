package cluster

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestControllerBinariesBesideTheAPIServerWin(t *testing.T) {
	emptyMachine(t, "exit 1")
	ServeReleases(t, http.NotFoundHandler())
	dir := testkit.WriteFiles(t, map[string]string{controllerManager: "", kubeScheduler: ""})
	found, err := controllerBinaries(t.Context(), dir, "1.34.3")
	require.NoError(t, err)
	assert.Equal(t, dir, found)
}

func TestControllerBinariesAreDownloadedWithTheirChecksums(t *testing.T) {
	const program = "#!/bin/sh\n"
	folder, right := "v1.34.3/bin/linux/amd64/", fmt.Sprintf("%x\n", sha256.Sum256([]byte(program)))
	for name, tc := range map[string]struct{ schedulerSum, err string }{
		"a right sum": {schedulerSum: right},
		"a wrong sum": {schedulerSum: strings.Repeat("0", 64), err: "which is not the published one"},
		"no sum":      {err: "kube-scheduler.sha256: 404"},
	} {
		t.Run(name, func(t *testing.T) {
			home := emptyMachine(t, "")
			release := fstest.MapFS{
				folder + controllerManager: {Data: []byte(program)}, folder + controllerManager + ".sha256": {Data: []byte(right)},
				folder + kubeScheduler: {Data: []byte(program)},
			}
			if tc.schedulerSum != "" {
				release[folder+kubeScheduler+".sha256"] = &fstest.MapFile{Data: []byte(tc.schedulerSum)}
			}
			ServeReleases(t, http.FileServerFS(release))
			dir, err := controllerBinaries(t.Context(), home, "1.34.3")
			if tc.err != "" {
				require.ErrorContains(t, err, tc.err)
				saved, _ := filepath.Glob(filepath.Join(home, "seatrial", "*", kubeScheduler))
				assert.Empty(t, saved)
				_, err = controllerBinaries(t.Context(), home, "1.34.3")
				assert.ErrorContains(t, err, tc.err, "half a download is not taken for a whole one")
				return
			}
			require.NoError(t, err)
			for _, name := range []string{controllerManager, kubeScheduler} {
				assert.NoError(t, exec.Command(filepath.Join(dir, name)).Run())
			}
		})
	}
}

func TestANodeWhoseLeaseIsLateStaysReady(t *testing.T) {
	// By default the controller manager gives up on a silent node after 50 seconds, and after 60 on one that never had a status.
	const silence = 65 * time.Second
	t.Parallel()
	version := profile.Default().Simulation.Kubernetes
	bin, err := Binaries(t.Context(), version)
	require.NoError(t, err)
	controllers, err := controllerBinaries(t.Context(), bin, version)
	if err != nil {
		t.Skip(err)
	}
	plane, err := StartControlPlane(t.Context(), bin, ControlPlaneOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plane.Stop()) })
	exits := make(chan error, 2)
	require.NoError(t, plane.startKubernetes(t.Context(), controllers, 0, false, func(err error) { exits <- err }))

	nodes := plane.Client.CoreV1().Nodes()
	silent := []*corev1.Node{sim.NewNode("ready", profile.NodeGroup{}), {ObjectMeta: metav1.ObjectMeta{Name: "without-status"}}}
	for _, node := range silent {
		_, err := nodes.Create(t.Context(), node, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	select {
	case err := <-exits:
		require.NoError(t, err)
	case <-time.After(silence):
	}
	for _, node := range silent {
		found, err := nodes.Get(t.Context(), node.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, node.Status.Conditions, found.Status.Conditions, node.Name)
	}
}
