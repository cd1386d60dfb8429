package cluster

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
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

// goTuning returns the variables that make a program of the control plane trade memory for time.
// The soft limit keeps that small for a cluster with thousands of nodes or many CRDs, and for several that run in parallel.
func goTuning(softLimit string) []string { return []string{"GOGC=400", "GOMEMLIMIT=" + softLimit} }

// ControlPlane is etcd and an API server that cannot outlive the run. Neither answers other users of the machine.
type ControlPlane struct {
	Client *kube.Client
	// Kubeconfig gives an admin's access.
	Kubeconfig []byte

	// bin is the folder that its programs came from.
	bin       string
	apiServer *envtest.APIServer
	workspace *process.Workspace
	webhooks  *sim.Webhooks
	server    *httptest.Server
}

// StartControlPlane starts etcd and an API server. Configure, which may be nil, changes the API server's arguments.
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
	// This only waits: it cannot signal a process that is gone, and says so.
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
		// Where nothing watches, HTTP/1.1 is faster.
		config.NextProtos = []string{"http/1.1"}
	}
	if p.Client, err = kube.New(config); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	// The server creates the default namespace shortly after it turns healthy.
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

// prepareAPIServer admits the admin by a token, because the server would verify a client certificate on every request.
func (p *ControlPlane) prepareAPIServer(out io.Writer, token string) error {
	// The wrapper ignores envtest's --help, which would cost a start of its own. It runs the server in the
	// workspace, so that the paths of sockets can be relative, and therefore short.
	prelude := `[ "$1" = --help ] && exit; cd "${0%/*}"; export ` + strings.Join(goTuning("1800MiB"), " ")
	// Its calls to Services, nodes and pods must not go to the user's HTTPS_PROXY.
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

// enableCloudPlugins gives the API server the admission plugin that the cloud of its nodes runs.
func enableCloudPlugins(server *envtest.APIServer, simulation profile.Simulation) {
	if simulation.ToleratesDevices() {
		server.Configure().Append("enable-admission-plugins", "ExtendedResourceToleration")
	}
}
