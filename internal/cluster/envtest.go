package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Plane is an envtest control plane that cannot outlive the run.
type Plane struct {
	Client     *kube.Client
	Kubeconfig []byte

	environment *envtest.Environment
	workspace   *process.Workspace
	webhooks    sim.Webhooks
	server      *httptest.Server
}

// StartPlane starts etcd and an API server. Where nothing will watch, leaving out the watch cache saves time.
func StartPlane(ctx context.Context, version string, watched bool) (*Plane, error) {
	bin, err := Binaries(ctx, version)
	if err != nil {
		return nil, err
	}
	defer progress.Waitingf("starting etcd and the API server")()
	p := &Plane{environment: &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}}
	if p.workspace, err = process.NewWorkspace(); err != nil {
		return nil, err
	}
	if err := p.start(bin, watched); err != nil {
		err = fmt.Errorf("cannot start the control plane from %s: %w\n%s", bin, err, process.Tail(p.logPath(), 2000))
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *Plane) logPath() string { return filepath.Join(p.workspace.Dir, "control-plane.log") }

func (p *Plane) start(bin string, watched bool) error {
	// Both run for seconds, so they trade memory for time. envtest's look at --help would cost a start of its own.
	const prelude = `[ "$1" = --help ] && exit; export GOGC=400`
	out, err := os.Create(p.logPath())
	if err != nil {
		return err
	}
	defer out.Close()
	etcd := &envtest.Etcd{DataDir: filepath.Join(p.workspace.Dir, "data"), Err: out}
	server := p.environment.ControlPlane.GetAPIServer()
	p.environment.ControlPlane.Etcd, server.CertDir, server.Err = etcd, p.workspace.Dir, out
	var etcdErr, serverErr error
	etcd.Path, etcdErr = p.workspace.Wrap(filepath.Join(bin, "etcd"), prelude)
	server.Path, serverErr = p.workspace.Wrap(filepath.Join(bin, "kube-apiserver"), prelude)
	// The server would verify a client certificate on every request, and looks a token up.
	token, tokens := rand.Text(), filepath.Join(p.workspace.Dir, "tokens")
	if err := errors.Join(etcdErr, serverErr, os.WriteFile(tokens, []byte(token+",admin,admin,system:masters\n"), 0o600)); err != nil {
		return err
	}
	etcd.Configure().Set("unsafe-no-fsync", "true").Set("heartbeat-interval", "10").Set("election-timeout", "100")
	server.Configure().
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition").
		Set("enable-priority-and-fairness", "false").
		Set("token-auth-file", tokens).
		Set("watch-cache", fmt.Sprint(watched)).
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16")
	config, err := p.environment.Start()
	if err != nil {
		return err
	}
	p.Kubeconfig = p.environment.KubeConfig
	config = rest.AnonymousClientConfig(config)
	if config.BearerToken = token; !watched {
		config.NextProtos = []string{"http/1.1"}
	}
	p.Client, err = kube.New(config)
	return err
}

// addFakes installs the fakes' CRDs and other objects, and serves the fakes' webhooks.
func (p *Plane) addFakes(ctx context.Context, models []*sim.Model, others []*kube.Object) error {
	objects, err := crdsOf(models...)
	if objects = append(objects, others...); err == nil {
		err = install.Apply(ctx, p.Client, "", objects)
	}
	if err == nil {
		err = p.backdateCRDs(ctx, objects)
	}
	if err != nil {
		return err
	}
	p.server = httptest.NewUnstartedServer(&p.webhooks)
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.server.StartTLS()
	authority, err := certutil.EncodeCertificates(p.server.Certificate())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return p.webhooks.Register(ctx, p.Client, models, p.server.URL, authority)
}

// backdateCRDs saves 2 s: the API server holds back creations of a newly established kind, so that its peers can catch up.
// This one has no peers.
func (p *Plane) backdateCRDs(ctx context.Context, objects []*kube.Object) error {
	crds := apiextensionsclient.NewForConfigOrDie(p.Client.Config).CustomResourceDefinitions()
	for _, object := range objects {
		if object.GroupVersionKind() != kube.CRD {
			continue
		}
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			crd, err := crds.Get(ctx, object.GetName(), metav1.GetOptions{})
			if err != nil {
				return err
			}
			for i := range crd.Status.Conditions {
				crd.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Minute))
			}
			_, err = crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func crdsOf(models ...*sim.Model) (objects []*kube.Object, err error) {
	for _, model := range models {
		for _, crd := range model.CRDs() {
			object, convertErr := kube.Untyped(kube.CRD, crd)
			delete(object.Object, "status")
			objects, err = append(objects, object), errors.Join(err, convertErr)
		}
	}
	return objects, err
}

// Stop ends the control plane, and every other process of its workspace.
func (p *Plane) Stop() error {
	p.workspace.Kill()
	if p.server != nil {
		p.server.Close()
	}
	// This only waits: it cannot signal processes that are gone, and says so.
	_ = p.environment.Stop()
	return p.workspace.Close()
}
