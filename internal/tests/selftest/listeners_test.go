package selftest

import (
	"crypto/tls"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// processTree returns the ids of a process and of all its descendants.
func processTree(pid string) []string {
	tree := []string{pid}
	files, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, file := range files {
		children, _ := os.ReadFile(file)
		for child := range strings.FieldsSeq(string(children)) {
			tree = append(tree, processTree(child)...)
		}
	}
	return tree
}

// socketsOf returns the rows of a table in /proc/net that belong to the processes. inodeColumn is the column with a socket's inode.
// The table has only the sockets of this test's network namespace, which are those that other users can reach.
func socketsOf(t *testing.T, pids []string, table string, inodeColumn int) (rows [][]string) {
	t.Helper()
	owned := map[string]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob("/proc/" + pid + "/fd/*")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			owned[target] = true
		}
	}
	text, err := os.ReadFile("/proc/net/" + table)
	if !os.IsNotExist(err) {
		require.NoError(t, err)
	}
	for line := range strings.Lines(string(text)) {
		if row := strings.Fields(line); len(row) > inodeColumn && owned["socket:["+row[inodeColumn]+"]"] {
			rows = append(rows, row)
		}
	}
	return rows
}

// listeningPorts returns the processes' TCP ports, and fails the test for one that is not on 127.0.0.1.
func listeningPorts(t *testing.T, pids []string) (ports []string) {
	t.Helper()
	const inodeColumn, listening, loopback = 9, "0A", "0100007F"
	for _, row := range append(socketsOf(t, pids, "tcp", inodeColumn), socketsOf(t, pids, "tcp6", inodeColumn)...) {
		host, hexPort, _ := strings.Cut(row[1], ":")
		if row[3] == listening && assert.Equal(t, loopback, host, "a port is open to the network") {
			port, err := strconv.ParseUint(hexPort, 16, 16)
			require.NoError(t, err)
			ports = append(ports, fmt.Sprint(port))
		}
	}
	return ports
}

// assertPortRefuses checks that a port rejects the requests that etcd, the API server, the fakes' webhooks, Ray's dashboard and a controller serve.
func assertPortRefuses(t *testing.T, port string) {
	t.Helper()
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	address, scheme := net.JoinHostPort("127.0.0.1", port), "http"
	if connection, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true}); err == nil {
		scheme = "https"
		require.NoError(t, connection.Close())
	}
	for _, line := range []string{
		"GET /version", "GET /healthz", "GET /readyz", "GET /metrics", "GET /debug/pprof/", "GET /members", "GET /api/v1/secrets",
		"POST /v3/kv/range", "POST /0", "POST /api/jobs/", "POST /mutate-batch-v1-job", "POST /validate-example-com-v1-greeting",
	} {
		method, path, _ := strings.Cut(line, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, scheme+"://"+address+path, strings.NewReader("{}"))
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		refusals := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusProxyAuthRequired}
		assert.Contains(t, refusals, response.StatusCode, "%s on port %s", line, port)
	}
}

// assertPrivate checks everything through which another user of the machine could reach a running command. tmp is the command's TMPDIR.
func assertPrivate(t *testing.T, running *background, tmp string) {
	t.Helper()
	pids := processTree(strconv.Itoa(running.command.Process.Pid))
	ports := listeningPorts(t, pids)
	require.NotEmpty(t, ports, "the API server has a port")
	for _, port := range ports {
		assertPortRefuses(t, port)
	}
	for _, row := range socketsOf(t, pids, "unix", 6) {
		assert.NotRegexp(t, `^@`, row[len(row)-1], "an abstract socket has no permissions")
	}
	for _, pid := range pids {
		line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		assert.NotContains(t, string(line), podPassword, "every user can read a command line")
	}
	workspaces, err := os.ReadDir(tmp)
	require.NoError(t, err)
	require.NotEmpty(t, workspaces)
	require.NotEmpty(t, workspaces)
	for _, workspace := range workspaces {
		info, err := workspace.Info()
		require.NoError(t, err)
		assert.Regexp(t, `^seatrial-`, info.Name(), "the reaper removes only workspaces")
		assert.Equal(t, fs.ModeDir|0o700, info.Mode(), info.Name())
	}
}

// privateTempDir sets a TMPDIR that is too long for the path of a Unix socket.
func privateTempDir(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	_, err := commandBinary()
	require.NoError(t, err)
	tmp := filepath.Join(t.TempDir(), strings.Repeat("long ", 25))
	require.NoError(t, os.Mkdir(tmp, 0o755))
	t.Setenv("TMPDIR", tmp)
	return tmp
}

const podPassword = "correct-horse-battery"

// failsBesideAPod fails at its last step, so that --pause keeps the cluster running.
const failsBesideAPod = `
description: d
steps:
  - apply:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {PASSWORD: ` + podPassword + `}}
      - {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: busybox, command: [sleep, "600"], envFrom: [{secretRef: {name: s}}]}]}}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - {expect: {apiVersion: v1, kind: Pod, status: {phase: Failed}}, timeout: 100ms}
`

func TestNothingAnswersOtherUsers(t *testing.T) {
	for _, target := range []string{"--simulate", "--run-pods"} {
		t.Run(target, func(t *testing.T) {
			if target == "--run-pods" {
				needsEnclosure(t)
			}
			tmp := privateTempDir(t)
			running := startInBackground(t, testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": failsBesideAPod}), "run", "s", "--pause", target)
			running.waitFor(t, `paused; `)
			assertPrivate(t, running, tmp)
		})
	}
	t.Run("a plain process with a private network, under --crash", func(t *testing.T) {
		if err := isolate.Check(); err != nil {
			t.Skip(err)
		}
		dir := plainOperator(t)
		file := filepath.Join(dir, "component.yaml")
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(text), "local:\n", "local:\n      privateNetwork: true\n", 1)), 0o644))
		const holds = "description: d\nneeds: [greeter]\nsteps: [{hold: {apiVersion: v1, kind: Pod}, count: 0, for: 10m}]\n"
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{"holds/scenario.yaml": {Data: []byte(holds)}}))
		tmp := privateTempDir(t)
		running := startInBackground(t, dir, "run", ".", "--run=holds", "--real=greeter", "--crash=greeter", "--clusters=1", "--clock=wall")
		running.waitFor(t, `\] holds.*: `)
		assertPrivate(t, running, tmp)
	})
}

func TestTheBuiltInControllersAnswerNoOtherUser(t *testing.T) {
	if os.Getenv("SEATRIAL_CONTROLLERS") == "" {
		t.Skip("builds controllers; run make test-real")
	}
	if err := isolate.Check(); err != nil {
		t.Skip(err)
	}
	tmp := privateTempDir(t)
	running := startInBackground(t, t.TempDir(), append([]string{"up"}, strings.Fields(os.Getenv("SEATRIAL_CONTROLLERS"))...)...)
	running.waitFor(t, `^export KUBECONFIG=`)
	assertPrivate(t, running, tmp)
}
