// Package kube provides the Kubernetes client that all of Seatrial uses: typed and dynamic access, schemas and watches.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// These labels mark the objects that a run creates.
const (
	RunLabel      = "seatrial.test/run"
	ScenarioLabel = "seatrial.test/scenario"
)

// Manager is the client's user agent. The API server records it as the field manager of the client's writes.
const Manager = "seatrial"

// ControllerLabel marks the pod of a controller whose program runs as a local process. The simulated kubelet leaves such a pod alone.
const ControllerLabel = "seatrial.test/controller"

// Object is an object of any kind.
type Object = unstructured.Unstructured

// Kind names a kind in one API version.
type Kind = schema.GroupVersionKind

// KindOf joins an apiVersion and a kind.
func KindOf(apiVersion, kind string) Kind { return schema.FromAPIVersionAndKind(apiVersion, kind) }

// Commonly used kinds.
var (
	Pod            = KindOf("v1", "Pod")
	Node           = KindOf("v1", "Node")
	Namespace      = KindOf("v1", "Namespace")
	Secret         = KindOf("v1", "Secret")
	ConfigMap      = KindOf("v1", "ConfigMap")
	ServiceAccount = KindOf("v1", "ServiceAccount")
	Event          = KindOf("v1", "Event")
	Job            = KindOf("batch/v1", "Job")
	Lease          = KindOf("coordination.k8s.io/v1", "Lease")
	APIService     = KindOf("apiregistration.k8s.io/v1", "APIService")
	Deployment     = KindOf("apps/v1", "Deployment")
	CRD            = KindOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")
)

// Client talks to one cluster.
type Client struct {
	kubernetes.Interface
	Dynamic dynamic.Interface
	Mapper  meta.RESTMapper
	Config  *rest.Config

	// Schemas returns the schema of a kind. If it is nil, Schema returns nil for every kind.
	Schemas func(ctx context.Context, kind Kind) (*match.Schema, error)

	transport http.RoundTripper
	gate      *gate
	// openShift caches the result of AssignsUsers, because each lookup of a kind that the cluster does not serve triggers discovery again.
	openShift *atomic.Pointer[bool]
	// watchable has the kinds for which Unwatchable has found a resource that can be watched.
	watchable *sync.Map
}

// New returns a client that has no client-side rate limit, and retries after transient errors.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent, config.WarningHandler = -1, Manager, rest.NoWarnings{}
	config.ContentType = runtime.ContentTypeJSON
	base, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	// Discovery requests bypass the gate, because they have no context that could cancel the wait.
	mapper, err := apiutil.NewDynamicRESTMapper(config, &http.Client{Transport: retryTransport{base: base, sleep: clock.Sleep}})
	if err != nil {
		return nil, err
	}
	client := &Client{Config: config, Mapper: mapper, gate: &gate{}, openShift: new(atomic.Pointer[bool]), watchable: &sync.Map{}}
	client, err = client.withTransport(retryTransport{base: base, gate: client.gate, sleep: clock.Sleep})
	if err != nil {
		return nil, err
	}
	client.Schemas = newSchemas(client.Discovery().RESTClient()).find
	return client, nil
}

// Wrapping returns a copy of the client whose transport is wrapped by wrap.
func (c *Client) Wrapping(wrap func(next http.RoundTripper) http.RoundTripper) (*Client, error) {
	return c.withTransport(wrap(c.transport))
}

// withTransport returns a copy of the client that uses another transport. The two share their discovery cache.
func (c *Client) withTransport(roundTripper http.RoundTripper) (*Client, error) {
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

// RoundTrip sends a request as the client would, with its credentials and retries.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	return c.transport.RoundTrip(request)
}

// As returns a client that impersonates a ServiceAccount.
func (c *Client) As(namespace, serviceAccount string) (*Client, error) {
	user := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + namespace + ":" + serviceAccount}
	return c.withTransport(transport.NewImpersonatingRoundTripper(user, c.transport))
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

// AssignsUsers reports whether the cluster gives each pod a user ID from its namespace's range, as OpenShift does.
func (c *Client) AssignsUsers() (bool, error) {
	cached := cmp.Or(c.openShift, new(atomic.Pointer[bool]))
	if known := cached.Load(); known != nil {
		return *known, nil
	}
	served, err := c.Serves(KindOf("security.openshift.io/v1", "SecurityContextConstraints"))
	if err == nil {
		cached.Store(&served)
	}
	return served, err
}

// Resource returns the dynamic client for a kind. The namespace is ignored for a cluster-scoped kind.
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

// ResourceOf returns the dynamic client for an object's kind and namespace.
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
	// Name and the selectors Labels and Fields narrow the scope. Name and Fields cannot both be set.
	Name, Labels, Fields string
}

// ScopeOf returns the scope that contains only this object.
func ScopeOf(object *Object) Scope {
	return Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// WithoutName returns the scope for all names.
func (s Scope) WithoutName() Scope {
	s.Name = ""
	return s
}

func (s Scope) options(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = s.Labels, s.Fields
	if s.Name != "" {
		options.FieldSelector = "metadata.name=" + s.Name
	}
	return options
}

// Describe returns an object's kind, namespace and name, for use in messages.
func Describe(object *Object) string {
	if object.GetNamespace() == "" {
		return fmt.Sprintf("%s %s", object.GetKind(), object.GetName())
	}
	return fmt.Sprintf("%s %s/%s", object.GetKind(), object.GetNamespace(), object.GetName())
}
