package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// accountKeyFile has the key that signs the ServiceAccounts' tokens. Like the other files, it is in the workspace, where the API server runs.
const accountKeyFile = "accounts.key"

// apiServerFlags are the flags of every API server. The admin authenticates with a token, because a client certificate would be verified on every request.
var apiServerFlags = map[string]string{
	"etcd-servers": etcdClientURL.String(), "bind-address": "127.0.0.1", "advertise-address": "127.0.0.1", "endpoint-reconciler-type": "none",
	"tls-cert-file": "apiserver.crt", "tls-private-key-file": "apiserver.key",
	"anonymous-auth": "false", "token-auth-file": "tokens", "authorization-mode": "RBAC",
	"service-account-key-file": accountKeyFile, "service-account-signing-key-file": accountKeyFile, "service-account-issuer": "https://kubernetes.default.svc",
	"service-cluster-ip-range": "10.96.0.0/16", "allow-privileged": "true", "enable-priority-and-fairness": "false",
	"disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
}

// withCloudPlugins enables the ExtendedResourceToleration admission plugin if the cloud provider of the simulated nodes enables it.
func withCloudPlugins(flags map[string]string, simulation profile.Simulation) map[string]string {
	if simulation.ToleratesDevices() {
		flags["enable-admission-plugins"] = "ExtendedResourceToleration"
	}
	return flags
}

// startAPIServer starts the API server, and returns an admin's configuration for it once it is healthy.
// envtest cannot do this, because it can neither start a program on a virtual clock nor make a certificate that lasts more than a week.
func (p *ControlPlane) startAPIServer(ctx context.Context, options ControlPlaneOptions) (*rest.Config, error) {
	certificate, key, err := kube.SelfSigned("localhost", "127.0.0.1")
	if err != nil {
		return nil, err
	}
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	config := &rest.Config{BearerToken: rand.Text(), QPS: 1000, Burst: 2000, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}}
	flags := maps.Clone(apiServerFlags)
	files := map[string][]byte{
		flags["tls-cert-file"]: certificate, flags["tls-private-key-file"]: key, accountKeyFile: accountKey,
		flags["token-auth-file"]: []byte(config.BearerToken + ",admin,admin,system:masters\n"),
	}
	maps.Copy(flags, options.Flags)
	maps.Copy(files, options.Files)
	if err := p.writeFiles(files); err != nil {
		return nil, err
	}
	// Another process can take a free port before the API server listens on it.
	for attempts := 3; ; attempts-- {
		port, err := process.FreePort()
		if err != nil {
			return nil, err
		}
		flags["secure-port"], config.Host = strconv.Itoa(port), fmt.Sprintf("https://127.0.0.1:%d/", port)
		err = p.runAPIServer(ctx, flags, config)
		if err == nil || attempts == 1 || !bytes.Contains(process.Tail(p.logPath(), 2000), []byte("address already in use")) {
			return config, err
		}
	}
}

func (p *ControlPlane) runAPIServer(ctx context.Context, flags map[string]string, config *rest.Config) error {
	command := exec.Command(filepath.Join(p.bin, apiServer))
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		command.Args = append(command.Args, "--"+name+"="+flags[name])
	}
	// The API server's calls to Services, nodes and pods must not go through the user's HTTPS_PROXY.
	noProxy := "NO_PROXY=.svc,10.0.0.0/8," + cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))
	command.Dir, command.Env = p.workspace.Dir, slices.Concat(os.Environ(), goTuning("1800MiB"), []string{noProxy})
	running, err := p.workspace.Start(command, p.logPath(), p.clock.Starter(apiServer, clock.Server))
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	return waitForStart(ctx, apiServer, running, 20*time.Millisecond, func(ctx context.Context) error {
		// The server creates the default namespace only shortly after it becomes healthy.
		return errors.Join(get(ctx, client, config.Host+"healthz"), get(ctx, client, config.Host+"api/v1/namespaces/"+metav1.NamespaceDefault))
	})
}

func get(ctx context.Context, client *http.Client, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", address, response.Status)
	}
	return nil
}
