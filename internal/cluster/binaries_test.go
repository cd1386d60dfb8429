package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// emptyMachine gives a test Linux on amd64, an empty cache, and a PATH that holds only a micromamba with this script, if any.
func emptyMachine(t *testing.T, micromamba string) string {
	t.Helper()
	dir := t.TempDir()
	for name, value := range map[string]string{"HOME": dir, "XDG_CACHE_HOME": dir, "PATH": dir, assetsVariable: ""} {
		t.Setenv(name, value)
	}
	writeMicromamba(t, dir, micromamba)
	index := httptest.NewServer(http.NotFoundHandler())
	original := thisPlatform
	envtestIndex, thisPlatform = index.URL, platform{"linux", "amd64"}
	t.Cleanup(func() {
		index.Close()
		envtestIndex, thisPlatform = "", original
	})
	return dir
}

func writeMicromamba(t *testing.T, dir, script string) {
	t.Helper()
	if script != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "micromamba"), []byte("#!/bin/sh\nPATH=/bin:/usr/bin\n"+script), 0o755))
	}
}

// installs is the script of a micromamba that works, and unsolvable that of one which finds no such package.
const (
	installs   = `echo "$*" >>"$HOME/calls"; mkdir -p "$5/bin"`
	unsolvable = `echo "$*" >>"$HOME/calls"; echo "critical libmamba Could not solve for environment specs" >&2; exit 1`
)

func micromambaCalls(t *testing.T, home string) []string {
	t.Helper()
	calls, err := os.ReadFile(filepath.Join(home, "calls"))
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(calls)), "\n")
}

// serveEnvtest serves a release of envtest whose programs log their arguments, and returns the count of requests.
func serveEnvtest(t *testing.T) *atomic.Int64 {
	t.Helper()
	program := &fstest.MapFile{Data: []byte("#!/bin/sh\necho \"${0##*/} $*\" >>\"$HOME/started\"\n"), Mode: 0o755}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	require.NoError(t, errors.Join(files.AddFS(fstest.MapFS{"etcd": program, "kube-apiserver": program, "kubectl": program}), files.Close(), zipped.Close()))
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		requests.Add(1)
		if in.URL.Path == "/archive" {
			_, _ = out.Write(archive.Bytes())
			return
		}
		const index = "releases: {v1.34.1: {envtest-v1.34.1-%s-%s.tar.gz: {hash: '%x', selfLink: 'http://%s/archive'}}}"
		fmt.Fprintf(out, index, runtime.GOOS, runtime.GOARCH, sha512.Sum512(archive.Bytes()), in.Host)
	}))
	t.Cleanup(server.Close)
	envtestIndex = server.URL
	return &requests
}

func TestSourcesOfEachPlatform(t *testing.T) {
	const both, envtest, release = "kubernetes-server-1.34.3+etcd", "envtest-1.34", "kubernetes-controllers-1.34.3"
	entry := func(s source) string { return s.entry }
	for p, want := range map[platform]struct{ servers, controllers []string }{
		{"linux", "amd64"}:  {[]string{both, envtest}, []string{both, release}},
		{"linux", "arm64"}:  {[]string{envtest}, []string{release}},
		{"darwin", "arm64"}: {[]string{envtest}, []string{"kubernetes-server-1.34.3"}},
		{"darwin", "amd64"}: {[]string{envtest}, nil},
	} {
		servers, controllers := sourcesFor(p, "1.34.3")
		assert.Equal(t, want.servers, lists.Map(servers, entry), p)
		assert.Equal(t, want.controllers, lists.Map(controllers, entry), p)
	}
}

func TestAMacGetsEtcdFromEnvtestAndTheControllersFromConda(t *testing.T) {
	home := emptyMachine(t, installs)
	thisPlatform = platform{"darwin", "arm64"}
	serveEnvtest(t)
	bin, err := Binaries(t.Context(), "1.34.3")
	require.NoError(t, err)
	require.NoError(t, findPrograms(bin, "etcd", "kube-apiserver"))
	controllers, err := controllerBinaries(t.Context(), bin, "1.34.3")
	require.NoError(t, err)
	assert.DirExists(t, controllers)
	calls := micromambaCalls(t, home)
	require.Len(t, calls, 1)
	assert.Regexp(t, ` conda-forge kubernetes-server=1.34.3$`, calls[0])

	started, err := os.ReadFile(filepath.Join(home, "started"))
	require.NoError(t, err)
	for line := range strings.Lines(string(started)) {
		assert.Regexp(t, `^etcd .*--(help|version)\b`, line, "a download starts no server")
	}
}

func TestAWarmCacheNeedsNeitherMicromambaNorTheNetwork(t *testing.T) {
	for name, tc := range map[string]struct{ first, second string }{
		"conda-forge's, and micromamba is gone": {first: installs},
		"envtest's, and micromamba is new":      {second: installs},
		"envtest's, after a failed solve":       {first: unsolvable, second: installs},
	} {
		t.Run(name, func(t *testing.T) {
			home := emptyMachine(t, tc.first)
			requests := serveEnvtest(t)
			cold, err := Binaries(t.Context(), "1.34.3")
			require.NoError(t, err)

			requests.Store(0)
			require.NoError(t, os.RemoveAll(filepath.Join(home, "calls")))
			t.Setenv("PATH", t.TempDir())
			writeMicromamba(t, os.Getenv("PATH"), tc.second)
			warm, err := Binaries(t.Context(), "1.34.3")
			require.NoError(t, err)
			assert.Equal(t, cold, warm)
			assert.Zero(t, requests.Load())
			assert.NoFileExists(t, filepath.Join(home, "calls"))
		})
	}
}

func TestOnlyAFailedSolveIsRemembered(t *testing.T) {
	for name, tc := range map[string]struct {
		micromamba string
		age        time.Duration
		calls      int
		err        string
	}{
		"a failed solve":    {micromamba: unsolvable, calls: 1, err: "to try again today, delete"},
		"one of last week":  {micromamba: unsolvable, age: 7 * 24 * time.Hour, calls: 2, err: "Could not solve"},
		"a lost connection": {micromamba: `echo "$*" >>"$HOME/calls"; echo no network >&2; exit 1`, calls: 2, err: "no network"},
	} {
		t.Run(name, func(t *testing.T) {
			home := emptyMachine(t, tc.micromamba)
			thisPlatform = platform{"darwin", "arm64"}
			_, err := controllerBinaries(t.Context(), home, "1.34.3")
			require.Error(t, err)
			if tc.age > 0 {
				unsolved, err := cache.Path("kubernetes-server-1.34.3.unsolved")
				require.NoError(t, errors.Join(err, os.Chtimes(unsolved, time.Time{}, time.Now().Add(-tc.age))))
			}
			_, err = controllerBinaries(t.Context(), home, "1.34.3")
			assert.ErrorContains(t, err, tc.err)
			assert.Len(t, micromambaCalls(t, home), tc.calls)
		})
	}
}

func TestTwoRunsInstallOnce(t *testing.T) {
	dir := emptyMachine(t, "sleep 0.3; "+installs)
	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			bin, err := Binaries(t.Context(), "1.34.3")
			assert.NoError(t, err)
			assert.DirExists(t, bin)
		})
	}
	runs.Wait()
	calls := micromambaCalls(t, dir)
	require.Len(t, calls, 1)
	assert.Regexp(t, `^create .* kubernetes-server=1.34.3 etcd$`, calls[0])
}

func TestWithoutBinariesItSaysWhatWasTried(t *testing.T) {
	for script, want := range map[string]string{"": "not found", "echo no network >&2; exit 1": "no network"} {
		emptyMachine(t, script)
		_, err := Binaries(t.Context(), "1.34.3")
		require.Error(t, err)
		assert.Regexp(t, "(?s)tried conda-forge: .*"+want+".*tried envtest's download: .*Set KUBEBUILDER_ASSETS", err.Error())
	}
}

func TestTheAssetsVariableWins(t *testing.T) {
	dir := emptyMachine(t, "exit 1")
	t.Setenv(assetsVariable, dir)
	_, err := Binaries(t.Context(), "1.34.3")
	require.ErrorContains(t, err, "must name a folder with etcd and kube-apiserver")
	for _, name := range []string{"etcd", "kube-apiserver"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o755))
	}
	bin, err := Binaries(t.Context(), "1.34.3")
	require.NoError(t, err)
	assert.Equal(t, dir, bin)
}
