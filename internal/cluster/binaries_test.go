package cluster

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// emptyMachine gives a test an empty cache, and a PATH that holds only a micromamba with this script, if any.
func emptyMachine(t *testing.T, micromamba string) string {
	t.Helper()
	dir := t.TempDir()
	for name, value := range map[string]string{"HOME": dir, "XDG_CACHE_HOME": dir, "PATH": dir, assetsVariable: ""} {
		t.Setenv(name, value)
	}
	if micromamba != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "micromamba"), []byte("#!/bin/sh\nPATH=/bin:/usr/bin\n"+micromamba), 0o755))
	}
	index := httptest.NewServer(http.NotFoundHandler())
	envtestIndex = index.URL
	t.Cleanup(func() { index.Close(); envtestIndex = "" })
	return dir
}

func TestTwoRunsInstallOnce(t *testing.T) {
	dir := emptyMachine(t, `echo "$*" >>"$HOME/calls"; sleep 0.3; mkdir -p "$5/bin"`)
	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			bin, err := Binaries(t.Context(), "1.34.3")
			assert.NoError(t, err)
			assert.DirExists(t, bin)
		})
	}
	runs.Wait()
	calls, err := os.ReadFile(filepath.Join(dir, "calls"))
	require.NoError(t, err)
	assert.Regexp(t, `^create [^\n]* kubernetes-server=1.34.3 etcd\n$`, string(calls))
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
