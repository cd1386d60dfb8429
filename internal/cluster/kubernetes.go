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

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// The programs of Kubernetes that the local cluster runs besides the API server.
const (
	controllerManager = "kube-controller-manager"
	kubeScheduler     = "kube-scheduler"
)

// releaseURL is where Kubernetes publishes its programs. They are built only for Linux.
var releaseURL = "https://dl.k8s.io/release"

// controllerBinaries returns the folder that holds the controller manager and the scheduler, and installs them if it must.
// The API server's own folder is tried first.
func controllerBinaries(ctx context.Context, apiServerDir, version string) (string, error) {
	missing := func(name string) bool {
		_, err := exec.LookPath(filepath.Join(apiServerDir, name))
		return err != nil
	}
	if !missing(controllerManager) && !missing(kubeScheduler) {
		return apiServerDir, nil
	}
	if runtime.GOOS != "linux" {
		return "", errors.New("Kubernetes builds them only for Linux") //nolint:staticcheck // It is a name.
	}
	if dir, err := fromConda(ctx, version); err == nil {
		return dir, nil
	}
	return cache.Ensure(ctx, "kubernetes-controllers-"+version, "downloading the controller manager and the scheduler of Kubernetes "+version, func(dir string) error {
		for _, name := range []string{controllerManager, kubeScheduler} {
			if err := downloadChecked(ctx, fmt.Sprintf("%s/v%s/bin/linux/%s/%s", releaseURL, version, runtime.GOARCH, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// downloadChecked saves a program only if it has the checksum that is published beside it.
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

// startKubernetes runs the controller manager and the scheduler, neither of which listens on any port, and waits until both act.
func (p *ControlPlane) startKubernetes(ctx context.Context, bin string, onExit func(error)) error {
	defer progress.Waitingf("starting the controller manager and the scheduler")()
	file := func(name string) string { return filepath.Join(p.workspace.Dir, name) }
	for name, content := range map[string][]byte{"kubeconfig": p.Kubeconfig, "root-ca.crt": p.Client.Config.CAData} {
		if err := os.WriteFile(file(name), content, 0o600); err != nil {
			return err
		}
	}
	common := []string{"--kubeconfig=" + file("kubeconfig"), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	for name, args := range map[string][]string{
		kubeScheduler: nil,
		controllerManager: {
			// envtest makes this key.
			"--service-account-private-key-file=" + file("sa-signer.key"), "--root-ca-file=" + file("root-ca.crt"),
			"--flex-volume-plugin-dir=" + file("flex-volumes"), "--node-monitor-period=1s", "--node-eviction-rate=100",
			// A node fails only when a scenario says so. On a busy or suspended machine its Lease can be minutes late.
			"--node-monitor-grace-period=1000h", "--node-startup-grace-period=1000h",
		},
	} {
		command := exec.Command(filepath.Join(bin, name), slices.Concat(common, args)...)
		command.Env = []string{"GOGC=400"}
		running, err := p.workspace.Start(command, file(name+".log"))
		if err != nil {
			return err
		}
		go func() {
			<-running.Done
			onExit(fmt.Errorf("%s exited: %w", name, running.Exit()))
		}()
	}
	if err := AwaitDefaultAccount(ctx, p.Client, metav1.NamespaceDefault); err != nil {
		return err
	}
	return awaitScheduler(ctx, p.Client)
}

// awaitScheduler has the scheduler try a pod for which there is no node yet. Until then, any pod would seem to wait for a good reason.
func awaitScheduler(ctx context.Context, client *kube.Client) error {
	canary := kube.NewObject(kube.Pod, metav1.NamespaceDefault, hook.CanaryName())
	canary.Object["spec"] = map[string]any{"containers": []any{map[string]any{"name": "canary", "image": "canary"}}}
	return hook.Probe{Client: client}.Try(ctx, canary, func(pod *kube.Object) (string, error) {
		if len(kube.Field[[]any](pod, "status", "conditions")) == 0 {
			return "the scheduler has not tried a canary pod", nil
		}
		return "", nil
	})
}
