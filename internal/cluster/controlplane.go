package cluster

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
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
	bin       string
	apiServer *envtest.APIServer
	workspace *process.Workspace
	webhooks  *sim.Webhooks
	server    *httptest.Server
}

// StartControlPlane starts etcd and an API server. If configure is not nil, it is called to change the API server's arguments.
func StartControlPlane(bin string, configure func(dir string, server *envtest.APIServer) error) (*ControlPlane, error) {
	defer progress.Waitingf("starting etcd and the API server")()
	workspace, err := process.NewWorkspace()
	if err != nil {
		return nil, err
	}
	p := &ControlPlane{bin: bin, workspace: workspace, webhooks: &sim.Webhooks{}, apiServer: &envtest.APIServer{EtcdURL: etcdClientURL, StartTimeout: startTimeout}}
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
	// The API server was already killed, so this only waits for it. Ignore the error, which says that the process cannot be signaled.
	_ = p.apiServer.Stop()
	return p.workspace.Close()
}

func (p *ControlPlane) start(configure func(dir string, server *envtest.APIServer) error) error {
	if err := p.startEtcd(); err != nil {
		return err
	}
	out, err := os.OpenFile(p.logPath(), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer out.Close()
	token := cryptorand.Text()
	if err := p.prepareAPIServer(out, token); err != nil {
		return err
	}
	if configure != nil {
		if err := configure(p.workspace.Dir, p.apiServer); err != nil {
			return err
		}
	}
	if err := p.apiServer.Start(); err != nil {
		return err
	}
	config := &rest.Config{
		Host: p.apiServer.SecureServing.URL("https", "/").String(), BearerToken: token, QPS: 1000, Burst: 2000,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.apiServer.CA},
	}
	if p.Kubeconfig, err = kube.Kubeconfig(config.Host, config.CAData, metav1.NamespaceDefault, token); err != nil {
		return err
	}
	if slices.Contains(p.apiServer.Configure().Get("watch-cache").Get(nil), "false") {
		// The watch cache is off only when nothing watches, and HTTP/1.1 is faster in that case.
		config.NextProtos = []string{"http/1.1"}
	}
	if p.Client, err = kube.New(config); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	// Retry, because the server creates the default namespace only shortly after it becomes healthy.
	return kube.Retry(ctx, func() error {
		_, err := p.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return errors.Join(err, p.denyAnonymous(ctx))
	})
}

// denyAnonymous takes away all that Kubernetes grants to anonymous users by default: the version and the health endpoints.
// The server cannot start with --anonymous-auth=false, because envtest's health check sends no credentials.
func (p *ControlPlane) denyAnonymous(ctx context.Context) error {
	binding := kube.NewObject(rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), "", "system:public-info-viewer")
	_, err := p.Client.Merge(ctx, binding, map[string]any{"subjects": []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:authenticated"}}})
	return err
}

// prepareAPIServer sets the API server's flags. The admin authenticates with a token, because a client certificate would be verified on every request.
func (p *ControlPlane) prepareAPIServer(out io.Writer, token string) error {
	// The wrapper script exits when envtest calls it with --help, which saves starting the server twice. It runs the server in the
	// workspace, so that the paths of sockets can be relative, and therefore short.
	prelude := `[ "$1" = --help ] && exit; cd "${0%/*}"; export ` + strings.Join(goTuning("1800MiB"), " ")
	// The API server's calls to Services, nodes and pods must not go through the user's HTTPS_PROXY.
	prelude += ` NO_PROXY=".svc,10.0.0.0/8,${NO_PROXY:-$no_proxy}"`
	path, err := p.workspace.Wrap(filepath.Join(p.bin, "kube-apiserver"), prelude)
	if err != nil {
		return err
	}
	tokens := filepath.Join(p.workspace.Dir, "tokens")
	p.apiServer.Path, p.apiServer.CertDir, p.apiServer.Err = path, p.workspace.Dir, out
	p.apiServer.Configure().
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition").
		Set("enable-priority-and-fairness", "false").
		Set("token-auth-file", tokens).
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16")
	return os.WriteFile(tokens, []byte(token+",admin,admin,system:masters\n"), 0o600)
}

// enableCloudPlugins enables the ExtendedResourceToleration admission plugin if the cloud provider of the simulated nodes enables it.
func enableCloudPlugins(server *envtest.APIServer, simulation profile.Simulation) {
	if simulation.ToleratesDevices() {
		server.Configure().Append("enable-admission-plugins", "ExtendedResourceToleration")
	}
}

// etcd has no authentication, so it listens only on Unix sockets in the workspace, which other users cannot enter.
// The sockets' names look like HOST:PORT because etcd 3.4 accepts no other form. They are relative to the
// working directory, so etcd and the API server must both run in the workspace.
var (
	etcdClientURL = &url.URL{Scheme: "unix", Host: "etcd-client:0"}
	etcdPeerURL   = &url.URL{Scheme: "unix", Host: "etcd-peer:0"}
)

// startEtcd starts etcd, and waits until it listens. envtest cannot do this, because its health check needs a TCP port.
func (p *ControlPlane) startEtcd() error {
	command := exec.Command(filepath.Join(p.bin, "etcd"),
		"--listen-client-urls="+etcdClientURL.String(), "--advertise-client-urls="+etcdClientURL.String(), "--listen-peer-urls="+etcdPeerURL.String(),
		"--data-dir=data", "--unsafe-no-fsync", "--heartbeat-interval=10", "--election-timeout=100",
		// By default etcd keeps the last 100,000 writes in memory for other members, and this etcd has none.
		"--snapshot-count=5000",
	)
	// Do not pass on the user's environment, because etcd also reads flags from ETCD_* variables, and one could open a port.
	command.Dir, command.Env = p.workspace.Dir, goTuning("200MiB")
	etcd, err := p.workspace.Start(command, p.logPath())
	if err != nil {
		return err
	}
	timeout := time.After(startTimeout)
	for {
		if _, err := os.Stat(filepath.Join(p.workspace.Dir, etcdClientURL.Host)); err == nil {
			return nil
		}
		select {
		case <-etcd.Done:
			return fmt.Errorf("etcd exited with code %d", etcd.ExitCode())
		case <-timeout:
			return fmt.Errorf("etcd did not listen within %s", startTimeout)
		case <-time.After(5 * time.Millisecond):
		}
	}
}
