package cluster

import (
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// ControlPlane is etcd and an API server that cannot outlive the run.
type ControlPlane struct {
	Client *kube.Client
	// Kubeconfig gives an admin's access.
	Kubeconfig []byte

	// bin is the folder that its programs came from.
	bin         string
	environment *envtest.Environment
	workspace   *process.Workspace
	webhooks    *sim.Webhooks
	server      *httptest.Server
}

// StartControlPlane starts etcd and an API server. Configure, which may be nil, changes the API server's arguments.
func StartControlPlane(bin string, configure func(dir string, server *envtest.APIServer) error) (*ControlPlane, error) {
	defer progress.Waitingf("starting etcd and the API server")()
	workspace, err := process.NewWorkspace()
	if err != nil {
		return nil, err
	}
	p := &ControlPlane{bin: bin, workspace: workspace, webhooks: &sim.Webhooks{}, environment: &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}}
	if err := p.start(configure); err != nil {
		err = fmt.Errorf("cannot start the control plane from %s: %w\n%s", bin, err, process.Tail(p.logPath(), 2000))
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *ControlPlane) logPath() string { return filepath.Join(p.workspace.Dir, "control-plane.log") }

// Stop ends the control plane, and every other process of its workspace.
func (p *ControlPlane) Stop() error {
	p.workspace.Kill()
	if p.server != nil {
		p.server.Close()
	}
	// This only waits: it cannot signal processes that are gone, and says so.
	_ = p.environment.Stop()
	return p.workspace.Close()
}

func (p *ControlPlane) start(configure func(dir string, server *envtest.APIServer) error) error {
	out, err := os.Create(p.logPath())
	if err != nil {
		return err
	}
	defer out.Close()
	if err := p.prepareEtcd(out); err != nil {
		return err
	}
	token := cryptorand.Text()
	if err := p.prepareAPIServer(out, token); err != nil {
		return err
	}
	server := p.environment.ControlPlane.GetAPIServer()
	if configure != nil {
		if err := configure(p.workspace.Dir, server); err != nil {
			return err
		}
	}
	config, err := p.environment.Start()
	if err != nil {
		return err
	}
	config = rest.AnonymousClientConfig(config)
	config.BearerToken = token
	if p.Kubeconfig, err = driver.Kubeconfig(config, metav1.NamespaceDefault, token); err != nil {
		return err
	}
	if slices.Contains(server.Configure().Get("watch-cache").Get(nil), "false") {
		// Where nothing watches, HTTP/1.1 is faster.
		config.NextProtos = []string{"http/1.1"}
	}
	p.Client, err = kube.New(config)
	return err
}

// With this prelude a program trades memory for time. The soft limit keeps an API server with many CRDs from growing past 3 GiB,
// since several may run side by side. The program also ignores envtest's --help, which would cost a start of its own.
const prelude = `[ "$1" = --help ] && exit; export GOGC=400 GOMEMLIMIT=1800MiB`

func (p *ControlPlane) prepareEtcd(out io.Writer) error {
	path, err := p.workspace.Wrap(filepath.Join(p.bin, "etcd"), prelude)
	etcd := &envtest.Etcd{Path: path, DataDir: filepath.Join(p.workspace.Dir, "data"), Err: out}
	etcd.Configure().Set("unsafe-no-fsync", "true").Set("heartbeat-interval", "10").Set("election-timeout", "100")
	p.environment.ControlPlane.Etcd = etcd
	return err
}

// prepareAPIServer admits the admin by a token, because the server would verify a client certificate on every request.
func (p *ControlPlane) prepareAPIServer(out io.Writer, token string) error {
	path, err := p.workspace.Wrap(filepath.Join(p.bin, "kube-apiserver"), prelude)
	if err != nil {
		return err
	}
	tokens := filepath.Join(p.workspace.Dir, "tokens")
	server := p.environment.ControlPlane.GetAPIServer()
	server.Path, server.CertDir, server.Err = path, p.workspace.Dir, out
	server.Configure().
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition").
		Set("enable-priority-and-fairness", "false").
		Set("token-auth-file", tokens).
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16")
	return os.WriteFile(tokens, []byte(token+",admin,admin,system:masters\n"), 0o600)
}
