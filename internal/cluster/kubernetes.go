package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// The programs of Kubernetes that the local cluster runs besides the API server.
const (
	controllerManager = "kube-controller-manager"
	kubeScheduler     = "kube-scheduler"
)

// startKubernetes starts the controller manager and the scheduler, and waits until both are working. Neither listens on a port.
func (p *ControlPlane) startKubernetes(ctx context.Context, bin string, nodes int, lean bool, onExit func(error)) error {
	defer progress.Waitingf("starting the controller manager and the scheduler")()
	file := func(name string) string { return filepath.Join(p.workspace.Dir, name) }
	if err := p.writeFiles(map[string][]byte{"kubeconfig": p.Kubeconfig, "root-ca.crt": p.Client.Config.CAData}); err != nil {
		return err
	}
	// The controller manager copies every node in each period, so thousands of nodes get a longer one.
	monitorPeriod := max(time.Second, time.Duration(nodes)*5*time.Millisecond)
	common := []string{"--kubeconfig=" + file("kubeconfig"), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	for name, args := range map[string][]string{
		kubeScheduler: nil,
		controllerManager: {
			"--service-account-private-key-file=" + file(accountKeyFile), "--root-ca-file=" + file("root-ca.crt"),
			"--flex-volume-plugin-dir=" + file("flex-volumes"), "--node-monitor-period=" + monitorPeriod.String(), "--node-eviction-rate=100",
			// A node must fail only when a scenario asks for it, but its Lease can be renewed late: on a busy machine, or after a jump of the clock.
			"--node-monitor-grace-period=" + kube.Lifetime.String(), "--node-startup-grace-period=" + kube.Lifetime.String(),
		},
	} {
		command := exec.Command(filepath.Join(bin, name), slices.Concat(common, args)...)
		command.Env = goTuning("400MiB")
		if lean {
			command.Env = append(command.Env, collectOnlyAtLimit)
		}
		if lean && name == controllerManager {
			command.Args = append(command.Args, leanManagerFlags...)
		}
		running, err := p.workspace.Start(command, file(name+".log"), p.clock.Starter(name, clock.Program))
		if err != nil {
			return err
		}
		go func() {
			<-running.Done
			onExit(fmt.Errorf("%s exited: %w", name, running.Exit()))
		}()
	}
	if err := waitForDefaultAccount(ctx, p.Client, metav1.NamespaceDefault); err != nil {
		return err
	}
	return waitForScheduler(ctx, p.Client)
}

// waitForScheduler waits until the scheduler has marked a canary pod unschedulable. Until then, a pod could be Pending just because no scheduler runs.
func waitForScheduler(ctx context.Context, client *kube.Client) error {
	canary := kube.NewObject(kube.Pod, metav1.NamespaceDefault, hook.CanaryName())
	canary.Object["spec"] = map[string]any{"containers": []any{map[string]any{"name": "canary", "image": "canary"}}}
	return hook.Probe{Client: client}.Try(ctx, canary, func(pod *kube.Object) (string, error) {
		if len(kube.Field[[]any](pod, "status", "conditions")) == 0 {
			return "the scheduler has not tried a canary pod", nil
		}
		return "", nil
	})
}
