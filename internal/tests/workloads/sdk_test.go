package workloads

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kueue"
	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// The namespace that Objects renders.
const sdkNamespace = "local"

func TestSDKScriptTrains(t *testing.T) {
	sdk := os.Getenv("SEATRIAL_SDK")
	Home(t)
	if sdk == "" {
		t.Skip("needs the CodeFlare SDK; set SEATRIAL_SDK to the folder that holds the package codeflare_sdk")
	}
	local := cluster.Local{Simulation: cluster.Simulation{Config: testconfig.Default(t, nil)}, Real: []string{"kuberay", "kueue"}}
	if !isIsolated() {
		download(t, local)
	}
	if !isolate(t) {
		return
	}
	startRay(t)
	client, objects := open(t, local), Objects(t, "ray/mnist-sdk", nil)
	// The pod is about to be played by a process, and the RayCluster is for the SDK to make.
	given := slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool {
		return o.GroupVersionKind() == kube.Job || o.GroupVersionKind() == ray.RayCluster
	})
	require.NoError(t, install.Apply(t.Context(), client, sdkNamespace, given))
	calls := signIn(t, client)
	admitted := watchFor(t, client, kueue.Workload, func(o *kube.Object) bool { return kube.Field[any](o, "status", "admission") != nil })
	made := watchFor(t, client, ray.RayCluster, func(*kube.Object) bool { return true })

	// PyTorch is installed, the dashboard is on loopback, and the scripts are in a folder.
	settings := kube.Field[map[string]any](named(t, objects, "ConfigMap", "sdk"), "data")
	var fields map[string]any
	require.NoError(t, json.Unmarshal([]byte(settings["settings.json"].(string)), &fields))
	fields["pip"] = []any{}
	changed, err := json.Marshal(fields)
	require.NoError(t, err)
	settings["settings.json"] = string(changed)
	pod, onHead := PodWith(t, objects, "sdk"), Mount(t, objects, PodWith(t, objects, "ray-head"))
	for i, word := range pod.Containers[0].Command {
		pod.Containers[0].Command[i] = regexp.MustCompile(`http://ray-head-svc:8265$`).ReplaceAllString(onHead(word), localDashboard)
	}
	// signIn has chosen the home, and the SDK is not in the pod's folder of packages.
	pod.Containers[0].Env = nil
	t.Setenv("PYTHONPATH", sdk)
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")

	output, err := RunPod(t, objects, pod)
	require.NoError(t, err)
	assert.Contains(t, output, "trained on worker ")
	assert.GreaterOrEqual(t, Accuracy(t, output), 0.85)
	assert.NotNil(t, admitted(), "Kueue admitted nothing")
	left, err := client.List(t.Context(), kube.Scope{Kind: ray.RayCluster, Namespace: sdkNamespace})
	require.NoError(t, err)
	assert.Empty(t, left, "the cluster was not taken down")
	// The SDK lists Routes only on OpenShift.
	assert.ElementsMatch(t, rightsOf(t, named(t, objects, "Role", "sdk-user")), append(calls(), "list routes"), "the Role grants what the SDK does not use")
	assertHolds(t, "RayCluster", named(t, objects, "RayCluster", "ray").Object, made().Object)
}

// download fills the caches, which the isolated test cannot.
func download(t *testing.T, local cluster.Local) {
	t.Helper()
	_, err := cluster.Binaries(t.Context(), local.Profile.Simulation.Kubernetes)
	require.NoError(t, err)
	for _, c := range local.Components.Named(local.Real...) {
		require.NoError(t, build.Release(t.Context(), c, c.Profile.Release))
		_, err = build.ModuleDir(t.Context(), c.Profile.Install.Module, c.Profile.Version)
		require.NoError(t, err)
	}
}

func open(t *testing.T, local cluster.Local) *kube.Client {
	t.Helper()
	started, err := local.Start(t.Context(), local.Real)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, started.Close(context.Background())) })
	return started.Client
}

// watchFor returns a function that gives the first object which was seen to be as wanted.
func watchFor(t *testing.T, client *kube.Client, kind kube.Kind, wanted func(*kube.Object) bool) func() *kube.Object {
	t.Helper()
	seen := make(chan *kube.Object, 1)
	go func() {
		_ = client.Await(t.Context(), kube.Scope{Kind: kind, Namespace: sdkNamespace}, func(found []*kube.Object) (string, error) {
			if i := slices.IndexFunc(found, wanted); i >= 0 {
				seen <- found[i]
				return "", nil
			}
			return "none yet", nil
		})
	}()
	return func() *kube.Object {
		select {
		case object := <-seen:
			return object
		case <-time.After(time.Minute):
			require.FailNow(t, "there never was such a "+kind.Kind)
			return nil
		}
	}
}

var namespacedPath = regexp.MustCompile(`/namespaces/[^/]+/([^/]+)(/.+)?$`)

// signIn gives Python the ServiceAccount's token, through a proxy. It returns a function that tells which rights were used.
func signIn(t *testing.T, client *kube.Client) (calls func() []string) {
	t.Helper()
	token, err := client.CoreV1().ServiceAccounts(sdkNamespace).CreateToken(t.Context(), "sdk-user", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	config := rest.AnonymousClientConfig(client.Config)
	config.BearerToken = token.Status.Token
	server, err := url.Parse(config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(t, err)
	var mu sync.Mutex
	used := map[string]bool{}
	proxy.ModifyResponse = func(response *http.Response) error {
		mu.Lock()
		defer mu.Unlock()
		if parts := namespacedPath.FindStringSubmatch(response.Request.URL.Path); parts != nil && response.StatusCode < http.StatusMultipleChoices {
			verb := map[string]string{"GET": "list", "POST": "create", "PATCH": "patch", "PUT": "update", "DELETE": "delete"}[response.Request.Method]
			if verb == "list" && parts[2] != "" {
				verb = "get"
			}
			used[verb+" "+parts[1]] = true
			if response.StatusCode == http.StatusCreated {
				used["create "+parts[1]] = true
			}
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	kubeconfig, err := driver.Kubeconfig(&rest.Config{Host: front.URL}, sdkNamespace, "")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), ".kube", "config")
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, kubeconfig, 0o600))
	t.Setenv("HOME", filepath.Dir(filepath.Dir(path)))
	t.Setenv("KUBECONFIG", path)
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Collect(maps.Keys(used))
	}
}

func rightsOf(t *testing.T, object *kube.Object) (rights []string) {
	t.Helper()
	role, err := kube.Typed[rbacv1.Role](object)
	require.NoError(t, err)
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				rights = append(rights, verb+" "+resource)
			}
		}
	}
	return rights
}

// assertHolds checks that the stand-in for the SDK's RayCluster says nothing that the real one does not.
func assertHolds(t *testing.T, path string, standIn, actual any) {
	t.Helper()
	switch wanted := standIn.(type) {
	case map[string]any:
		fields, _ := actual.(map[string]any)
		for key, value := range wanted {
			assertHolds(t, path+"."+key, value, fields[key])
		}
	case []any:
		items, _ := actual.([]any)
		require.GreaterOrEqual(t, len(items), len(wanted), path)
		for i, value := range wanted {
			assertHolds(t, path+"[]", value, items[i])
		}
	default:
		assert.EqualValues(t, standIn, actual, path)
	}
}
