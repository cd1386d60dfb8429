// Package kube is the suite's one client: typed and dynamic access, schemas and watches.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	// A kubeconfig may name an auth-provider. This links oidc, and for the retired ones a message that names their successor.
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/seatrial-k8s/seatrial/internal/match"
)

// Labels on what a run creates.
const (
	RunLabel      = "seatrial.test/run"
	ScenarioLabel = "seatrial.test/scenario"
)

// Manager is the client's user agent, which the API server records as the manager of each field that it writes.
const Manager = "seatrial"

// ControllerLabel marks the pod of a controller whose program runs as a local process. The simulated kubelet leaves such a pod alone.
const ControllerLabel = "seatrial.test/controller"

// Object is an object of any kind.
type Object = unstructured.Unstructured

// Kind names a kind in one API version.
type Kind = schema.GroupVersionKind

// KindOf joins an apiVersion and a kind.
func KindOf(apiVersion, kind string) Kind { return schema.FromAPIVersionAndKind(apiVersion, kind) }

// Kinds that many packages name.
var (
	Pod            = KindOf("v1", "Pod")
	Node           = KindOf("v1", "Node")
	Namespace      = KindOf("v1", "Namespace")
	Secret         = KindOf("v1", "Secret")
	ConfigMap      = KindOf("v1", "ConfigMap")
	ServiceAccount = KindOf("v1", "ServiceAccount")
	Event          = KindOf("v1", "Event")
	Job            = KindOf("batch/v1", "Job")
	Deployment     = KindOf("apps/v1", "Deployment")
	CRD            = KindOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")
)

// Client talks to one cluster.
type Client struct {
	kubernetes.Interface
	Dynamic dynamic.Interface
	Mapper  meta.RESTMapper
	Config  *rest.Config

	// Schemas finds the schema of a kind. A client without it knows none.
	Schemas func(ctx context.Context, kind Kind) (*match.Schema, error)

	transport http.RoundTripper
	gate      *gate
	// openShift remembers whether the cluster is one, because asking for a kind that is not served repeats the discovery.
	openShift *atomic.Pointer[bool]
}

// New makes a client that has no rate limit of its own and rides out transient errors.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent, config.WarningHandler = -1, Manager, rest.NoWarnings{}
	config.ContentType = runtime.ContentTypeJSON
	base, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	// Discovery passes no gate, because it has no context that could end its wait.
	mapper, err := apiutil.NewDynamicRESTMapper(config, &http.Client{Transport: retryTransport{base: base, sleep: sleep}})
	if err != nil {
		return nil, err
	}
	client := &Client{Config: config, Mapper: mapper, gate: &gate{}, openShift: new(atomic.Pointer[bool])}
	client, err = client.over(retryTransport{base: base, gate: client.gate, sleep: sleep})
	if err != nil {
		return nil, err
	}
	client.Schemas = newSchemas(client.Discovery().RESTClient()).find
	return client, nil
}

// Wrapping returns a client whose requests first pass another transport.
func (c *Client) Wrapping(wrap func(next http.RoundTripper) http.RoundTripper) (*Client, error) {
	return c.over(wrap(c.transport))
}

// over returns a client that shares this one's discovery and uses another transport.
func (c *Client) over(roundTripper http.RoundTripper) (*Client, error) {
	derived := *c
	derived.transport = roundTripper
	httpClient := &http.Client{Transport: roundTripper}
	var err error
	if derived.Interface, err = kubernetes.NewForConfigAndClient(c.Config, httpClient); err != nil {
		return nil, err
	}
	derived.Dynamic, err = dynamic.NewForConfigAndClient(c.Config, httpClient)
	return &derived, err
}

// As returns a client that impersonates a ServiceAccount.
func (c *Client) As(namespace, serviceAccount string) (*Client, error) {
	user := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + namespace + ":" + serviceAccount}
	return c.over(transport.NewImpersonatingRoundTripper(user, c.transport))
}

// Namespaced reports whether objects of the kind have a namespace.
func (c *Client) Namespaced(kind Kind) (bool, error) {
	mapping, err := c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return false, err
	}
	return mapping.Scope.Name() == meta.RESTScopeNameNamespace, nil
}

// Serves reports whether the cluster has the kind.
func (c *Client) Serves(kind Kind) (bool, error) {
	_, err := c.Namespaced(kind)
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

// AssignsUsers reports whether the cluster gives each pod a user from its namespace's range, as OpenShift does.
func (c *Client) AssignsUsers() (bool, error) {
	remembered := cmp.Or(c.openShift, new(atomic.Pointer[bool]))
	if known := remembered.Load(); known != nil {
		return *known, nil
	}
	served, err := c.Serves(KindOf("security.openshift.io/v1", "SecurityContextConstraints"))
	if err == nil {
		remembered.Store(&served)
	}
	return served, err
}

// Resource gives access to a kind. The namespace counts only where the kind has one.
func (c *Client) Resource(kind Kind, namespace string) (dynamic.ResourceInterface, error) {
	mapping, err := c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		namespace = ""
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(namespace), nil
}

// ResourceOf gives access to the place where an object lives.
func (c *Client) ResourceOf(object *Object) (dynamic.ResourceInterface, error) {
	return c.Resource(object.GroupVersionKind(), object.GetNamespace())
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, kind Kind, namespace, name string) (*Object, error) {
	resource, err := c.Resource(kind, namespace)
	if err != nil {
		return nil, err
	}
	return resource.Get(ctx, name, metav1.GetOptions{})
}

// List reads the objects of a scope.
func (c *Client) List(ctx context.Context, scope Scope) ([]*Object, error) {
	objects, _, err := c.list(ctx, scope)
	return objects, err
}

func (c *Client) list(ctx context.Context, scope Scope) (objects []*Object, version string, err error) {
	resource, err := c.Resource(scope.Kind, scope.Namespace)
	if err != nil {
		return nil, "", err
	}
	list, err := resource.List(ctx, scope.options(metav1.ListOptions{}))
	if err != nil {
		return nil, "", err
	}
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, list.GetResourceVersion(), nil
}

// Scope is a set of objects that can be listed and watched.
type Scope struct {
	Kind      Kind
	Namespace string
	// Name narrows it, and so do the selectors Labels and Fields. Name and Fields exclude each other.
	Name, Labels, Fields string
}

// ScopeOf is the scope that holds just this object.
func ScopeOf(object *Object) Scope {
	return Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (s Scope) options(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = s.Labels, s.Fields
	if s.Name != "" {
		options.FieldSelector = "metadata.name=" + s.Name
	}
	return options
}

// Describe names an object for a person.
func Describe(object *Object) string {
	if object.GetNamespace() == "" {
		return fmt.Sprintf("%s %s", object.GetKind(), object.GetName())
	}
	return fmt.Sprintf("%s %s/%s", object.GetKind(), object.GetNamespace(), object.GetName())
}
