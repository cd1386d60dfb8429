package workloads

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

const (
	isolatedVariable = "SEATRIAL_ISOLATED"
	localDashboard   = "http://127.0.0.1:8265"
)

func isIsolated() bool { return os.Getenv(isolatedVariable) != "" }

// isolate runs the test again where loopback is the only network, because Ray probes the addresses of cloud
// metadata services. It returns true there. The namespace of process ids ends all of Ray with the test.
func isolate(t *testing.T) (inside bool) {
	t.Helper()
	if isIsolated() {
		require.NoError(t, exec.CommandContext(t.Context(), "ip", "link", "set", "lo", "up").Run())
		links, err := net.Interfaces()
		require.NoError(t, err)
		for _, link := range links {
			require.True(t, link.Flags&net.FlagUp == 0 || link.Flags&net.FlagLoopback != 0, "%s is a way out", link.Name)
		}
		return true
	}
	self, err := os.Executable()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child",
		self, "-test.v", "-test.timeout=15m", "-test.run=^"+t.Name()+"$")
	// Ray lowers its workers' priority, and on a busy machine they would starve.
	command.Env = append(os.Environ(), isolatedVariable+"=1", "RAY_USAGE_STATS_ENABLED=0", "RAY_worker_niceness=0",
		"PATH="+filepath.Join(Home(t), "python", "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := command.CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err, "this test needs Linux, unshare, ip and the right to make user namespaces")
	require.Contains(t, string(out), "--- PASS: "+t.Name()+" ")
	return false
}

// startRay starts a head and one worker.
func startRay(t *testing.T) {
	t.Helper()
	dir, err := os.MkdirTemp("", "ray") //nolint:usetesting // Ray's sockets lie below this folder, so its path must be short.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	start := func(words ...string) {
		common := []string{"--node-ip-address=127.0.0.1", "--object-store-memory=100000000", "--disable-usage-stats"}
		log, err := os.CreateTemp(dir, "start")
		require.NoError(t, err)
		defer log.Close()
		command := exec.CommandContext(t.Context(), words[0], append(words[1:], common...)...)
		command.Stdout, command.Stderr = log, log
		err = command.Run()
		out, _ := os.ReadFile(log.Name())
		require.NoError(t, err, "%s", out)
	}
	start("ray", "start", "--head", "--num-cpus=0", "--temp-dir="+dir)
	// A worker in a pod cannot read the head's files, so this one cannot read the test's.
	hidden := t.TempDir()
	start("unshare", "--mount", "sh", "-ec", `mount -t tmpfs none "$0"; exec "$@"`, hidden,
		"ray", "start", "--address=127.0.0.1:6379", "--num-cpus=1", "--dashboard-agent-listen-port=52366")
	t.Setenv("GOTMPDIR", hidden)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	require.NoError(t, kube.Retry(ctx, func() error {
		response, err := http.Get(localDashboard + "/api/version")
		if err == nil {
			response.Body.Close()
		}
		return err
	}))
}

// runRay runs Ray's command line against the local head.
func runRay(t *testing.T, args ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "ray", args...)
	command.Env = append(os.Environ(), "RAY_ADDRESS="+localDashboard)
	out, err := command.CombinedOutput()
	t.Logf("%s", out)
	return string(out), err
}
