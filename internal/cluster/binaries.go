package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

const assetsVariable = "KUBEBUILDER_ASSETS"

// platform is an operating system and an architecture, by Go's names.
type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

var thisPlatform = platform{runtime.GOOS, runtime.GOARCH}

// source is a place from which programs of the control plane can be installed.
type source struct {
	// name describes the source in messages, and entry is its key in the cache.
	name, entry string
	// install returns the folder of the programs. It needs neither a tool nor the network if the entry is in the cache.
	install func(ctx context.Context) (string, error)
}

// sourcesFor returns a platform's sources of etcd and the API server, and its sources of the controller manager and the scheduler.
// Each list is in the order of preference.
func sourcesFor(p platform, version string) (servers, controllers []source) {
	switch kubernetes := "kubernetes-server=" + version; p {
	case platform{"linux", "amd64"}:
		all := condaSource(kubernetes, "etcd")
		servers, controllers = []source{all}, []source{all}
	case platform{"darwin", "arm64"}:
		// conda-forge has no etcd for Arm. It has no Kubernetes for Arm Linux or for Intel Macs.
		controllers = []source{condaSource(kubernetes)}
	}
	if p.os == "linux" {
		controllers = append(controllers, releaseSource(version, p.arch))
	}
	return append(servers, envtestSource(version)), controllers
}

// installFirst returns the folder of the first source that is in the cache, or else of the first that can be installed.
func installFirst(ctx context.Context, sources []source) (string, error) {
	if i := slices.IndexFunc(sources, func(s source) bool { return cache.Has(s.entry) }); i >= 0 {
		return sources[i].install(ctx)
	}
	var failures []error
	for _, s := range sources {
		dir, err := s.install(ctx)
		if err == nil || ctx.Err() != nil {
			return dir, err
		}
		failures = append(failures, fmt.Errorf("  tried %s: %w", s.name, err))
	}
	return "", errors.Join(failures...)
}

// findPrograms returns an error unless the folder has all of the programs.
func findPrograms(dir string, names ...string) error {
	for _, name := range names {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Binaries returns the folder that holds etcd and kube-apiserver, and installs them if necessary.
func Binaries(ctx context.Context, version string) (string, error) {
	if err := process.Check(); err != nil {
		return "", err
	}
	if dir := os.Getenv(assetsVariable); dir != "" {
		if err := findPrograms(dir, "etcd", "kube-apiserver"); err != nil {
			return "", fmt.Errorf("%s is set, and must name a folder with etcd and kube-apiserver: %w", assetsVariable, err)
		}
		return filepath.Abs(dir)
	}
	sources, _ := sourcesFor(thisPlatform, version)
	dir, err := installFirst(ctx, sources)
	if err != nil {
		return "", fmt.Errorf("the simulation needs etcd and kube-apiserver, and could not install them.\n%w\nSet %s to a folder that holds both", err, assetsVariable)
	}
	return dir, nil
}

// controllerBinaries returns the folder that holds the controller manager and the scheduler, and installs them if necessary.
// The API server's own folder is tried first.
func controllerBinaries(ctx context.Context, apiServerDir, version string) (string, error) {
	if findPrograms(apiServerDir, controllerManager, kubeScheduler) == nil {
		return apiServerDir, nil
	}
	_, sources := sourcesFor(thisPlatform, version)
	if len(sources) == 0 {
		return "", fmt.Errorf("neither Kubernetes nor conda-forge builds them for %s; put your own into the folder that %s names", thisPlatform, assetsVariable)
	}
	dir, err := installFirst(ctx, sources)
	if err != nil {
		return "", fmt.Errorf("could not install %s and %s.\n%w", controllerManager, kubeScheduler, err)
	}
	return dir, nil
}
