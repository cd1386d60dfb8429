package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The programs of every control plane.
const (
	etcd      = "etcd"
	apiServer = "kube-apiserver"
)

// startTimeout is how long etcd and the API server may each take to start.
const startTimeout = 2 * time.Minute

// goTuning returns the environment variables that make a control plane program collect garbage less often, so it is faster but uses more memory.
// softLimit bounds the extra memory, which matters with thousands of nodes, many CRDs or several control planes in parallel.
func goTuning(softLimit string) []string { return []string{"GOGC=400", "GOMEMLIMIT=" + softLimit} }

// ControlPlane is etcd and an API server that cannot outlive the run. Other users of the machine cannot access either.
type ControlPlane struct {
	Client *kube.Client
	// Kubeconfig is the content of a kubeconfig file with admin access.
	Kubeconfig []byte

	// bin is the folder that holds the etcd and kube-apiserver binaries.
	bin string
	// clock is nil if the programs run on the wall clock.
	clock     *clock.Virtual
	workspace *process.Workspace
	webhooks  *sim.Webhooks
	server    *httptest.Server
}

// ControlPlaneOptions are all optional.
type ControlPlaneOptions struct {
	// Flags are added to the API server's, and replace those of the same name. Files are written to its working directory.
	Flags map[string]string
	Files map[string][]byte
	// NoWatches makes the client use HTTP/1.1, which is faster if nothing watches.
	NoWatches bool
	// VirtualClock starts the programs on a virtual clock, which fails if the cluster stays busy for BusyTimeout.
	VirtualClock bool
	BusyTimeout  time.Duration
}

// StartControlPlane starts etcd and an API server.
func StartControlPlane(ctx context.Context, bin string, options ControlPlaneOptions) (*ControlPlane, error) {
	defer progress.Waitingf("starting etcd and the API server")()
	workspace, err := process.NewWorkspace()
	if err != nil {
		return nil, err
	}
	p := &ControlPlane{bin: bin, workspace: workspace, webhooks: &sim.Webhooks{}}
	if err := p.start(ctx, options); err != nil {
		err = fmt.Errorf("cannot start the control plane from %s: %w\n%s", bin, err, process.Tail(p.logPath(), 2000))
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *ControlPlane) logPath() string { return filepath.Join(p.workspace.Dir, "control-plane.log") }

// Stop ends the control plane, and every other process of its workspace.
func (p *ControlPlane) Stop() error {
	err := p.clock.Close()
	p.workspace.Kill()
	if p.server != nil {
		p.server.Close()
	}
	return errors.Join(err, p.workspace.Close())
}

func (p *ControlPlane) start(ctx context.Context, options ControlPlaneOptions) (err error) {
	if options.VirtualClock {
		if p.clock, err = clock.New(options.BusyTimeout); err != nil {
			return err
		}
	}
	ctx = p.clock.Attach(ctx)
	if err := p.startEtcd(ctx); err != nil {
		return err
	}
	config, err := p.startAPIServer(ctx, options)
	if err != nil {
		return err
	}
	if p.clock != nil {
		if err := p.reportChanges(ctx); err != nil {
			return err
		}
	}
	if p.Kubeconfig, err = kube.Kubeconfig(config.Host, config.CAData, metav1.NamespaceDefault, config.BearerToken); err != nil {
		return err
	}
	if options.NoWatches {
		config.NextProtos = []string{"http/1.1"}
	}
	p.Client, err = kube.New(config)
	return err
}

// writeFiles writes files that only this user can read into the workspace.
func (p *ControlPlane) writeFiles(files map[string][]byte) error {
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(p.workspace.Dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// waitForStart calls check at an interval until it succeeds, the program exits or startTimeout is over.
func waitForStart(ctx context.Context, name string, running *process.Process, interval time.Duration, check func(context.Context) error) error {
	ctx, cancel := clock.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("%s did not start within %s", name, startTimeout))
	defer cancel()
	ctx, exited := context.WithCancelCause(ctx)
	defer exited(nil)
	go func() {
		select {
		case <-running.Done:
			exited(fmt.Errorf("%s exited with code %d", name, running.ExitCode()))
		case <-ctx.Done():
		}
	}()
	for check(ctx) != nil {
		if err := clock.Sleep(ctx, interval); err != nil {
			return err
		}
	}
	return nil
}
