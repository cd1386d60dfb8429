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
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
)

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
