package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

const assetsVariable = "KUBEBUILDER_ASSETS"

// Binaries returns the folder that holds etcd and kube-apiserver, and installs them if it must.
func Binaries(ctx context.Context, version string) (string, error) {
	if err := process.Check(); err != nil {
		return "", err
	}
	if dir := os.Getenv(assetsVariable); dir != "" {
		for _, name := range []string{"etcd", "kube-apiserver"} {
			if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
				return "", fmt.Errorf("%s is set, and must name a folder with etcd and kube-apiserver: %w", assetsVariable, err)
			}
		}
		return filepath.Abs(dir)
	}
	dir, condaErr := fromConda(ctx, version)
	if condaErr == nil {
		return dir, nil
	}
	dir, downloadErr := download(ctx, version)
	if downloadErr == nil {
		return dir, nil
	}
	return "", fmt.Errorf("the simulation needs etcd and kube-apiserver, and could not install them.\n"+
		"  tried conda-forge: %w\n  tried envtest's download: %w\nSet %s to a folder that holds both", condaErr, downloadErr, assetsVariable)
}

func fromConda(ctx context.Context, version string) (string, error) {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", err
	}
	return cache.Conda(ctx, "kubernetes-server="+version, "etcd")
}

// envtestIndex is where envtest looks for its releases. Empty means its own default.
var envtestIndex = ""

func download(ctx context.Context, version string) (string, error) {
	// envtest has no build of most patch releases.
	minor := strings.Join(strings.SplitN(version+".", ".", 3)[:2], ".")
	dir, err := cache.Ensure(ctx, "envtest-"+minor, "downloading envtest's binaries for Kubernetes "+minor, func(dir string) error {
		// envtest downloads only on its way to a start.
		environment := &envtest.Environment{
			UseExistingCluster: new(false), DownloadBinaryAssets: true, DownloadBinaryAssetsVersion: minor,
			DownloadBinaryAssetsIndexURL: envtestIndex, BinaryAssetsDirectory: dir,
		}
		if _, err := environment.Start(); err != nil {
			return err
		}
		if err := environment.Stop(); err != nil {
			return err
		}
		return os.Symlink(filepath.Dir(environment.ControlPlane.APIServer.Path), filepath.Join(dir, "bin"))
	})
	return filepath.Join(dir, "bin"), err
}
