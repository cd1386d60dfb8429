package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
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
		all := condaSource(kubernetes, etcd)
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
		if err := findPrograms(dir, etcd, apiServer); err != nil {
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

// solveRetryInterval is how long to remember that conda-forge lacks a package. The record expires, because conda-forge may add the version later.
const solveRetryInterval = 24 * time.Hour

// condaSource installs packages from conda-forge.
func condaSource(packages ...string) source {
	entry := cache.CondaEntry(packages...)
	return source{name: "conda-forge", entry: entry, install: func(ctx context.Context) (string, error) {
		unsolved, err := cache.Path(entry + ".unsolved")
		if err != nil {
			return "", err
		}
		if !cache.Has(entry) {
			if _, err := exec.LookPath("micromamba"); err != nil {
				return "", err
			}
			if info, err := os.Stat(unsolved); err == nil && time.Since(info.ModTime()) < solveRetryInterval {
				return "", fmt.Errorf("an earlier run found no %s there; to try again today, delete %s", strings.Join(packages, " and "), unsolved)
			}
		}
		dir, err := cache.Conda(ctx, packages...)
		// Remember only a missing package. Other failures, such as a lost connection or a full disk, may be temporary.
		if err != nil && strings.Contains(err.Error(), "Could not solve") {
			err = errors.Join(err, os.WriteFile(unsolved, []byte(err.Error()), 0o600))
		}
		return dir, err
	}}
}

// envtestIndex is where envtest looks for its releases. Empty means its own default.
var envtestIndex = ""

// envtestSource downloads envtest's etcd and API server.
func envtestSource(version string) source {
	// Ask for the minor version, because envtest has no build of most patch releases.
	minor := strings.Join(strings.SplitN(version+".", ".", 3)[:2], ".")
	entry := "envtest-" + minor
	return source{name: "envtest's download", entry: entry, install: func(ctx context.Context) (string, error) {
		dir, err := cache.Ensure(ctx, entry, "downloading envtest's binaries for Kubernetes "+minor, func(dir string) error {
			environment := &envtest.Environment{
				UseExistingCluster: new(false), DownloadBinaryAssets: true, DownloadBinaryAssetsVersion: minor,
				DownloadBinaryAssetsIndexURL: envtestIndex, BinaryAssetsDirectory: dir,
				ControlPlane: envtest.ControlPlane{Etcd: &envtest.Etcd{DataDir: dir}},
			}
			// envtest downloads only as part of Start, which would open etcd's ports to all users. The --version flag makes etcd
			// exit before it listens, so Start always fails. Etcd.Path is set if the download worked.
			environment.ControlPlane.Etcd.Configure().Enable("version")
			_, err := environment.Start()
			if environment.ControlPlane.Etcd.Path == "" {
				return err
			}
			return os.Symlink(filepath.Dir(environment.ControlPlane.Etcd.Path), filepath.Join(dir, "bin"))
		})
		return filepath.Join(dir, "bin"), err
	}}
}

// releaseURL is where Kubernetes publishes its programs. They are built only for Linux.
var releaseURL = "https://dl.k8s.io/release"

// releaseSource downloads the controller manager and the scheduler from Kubernetes' own release.
func releaseSource(version, arch string) source {
	entry := "kubernetes-controllers-" + version
	return source{name: "Kubernetes' release", entry: entry, install: func(ctx context.Context) (string, error) {
		return cache.Ensure(ctx, entry, "downloading the controller manager and the scheduler of Kubernetes "+version, func(dir string) error {
			for _, name := range []string{controllerManager, kubeScheduler} {
				if err := downloadChecked(ctx, fmt.Sprintf("%s/v%s/bin/linux/%s/%s", releaseURL, version, arch, name), filepath.Join(dir, name)); err != nil {
					return err
				}
			}
			return nil
		})
	}}
}

// downloadChecked downloads a program, and saves it only if it matches the published SHA-256 checksum.
func downloadChecked(ctx context.Context, address, file string) error {
	published, err := install.Fetch(ctx, address+".sha256")
	if err != nil {
		return err
	}
	program, err := install.Fetch(ctx, address)
	if err != nil {
		return err
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(program)); sum != string(bytes.TrimSpace(published)) {
		return fmt.Errorf("%s has the SHA-256 sum %s, which is not the published one", address, sum)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, program, 0o755)
}
