package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Labels of Cluster API.
const (
	clusterLabel    = "cluster.x-k8s.io/cluster-name"
	deploymentLabel = "cluster.x-k8s.io/deployment-name"
)

type clusterArgs struct {
	Cluster string `json:"cluster"`
	// Host names the cluster that holds this cluster's Cluster API objects. If it is empty, the scenario's own cluster holds them.
	Host string `json:"host,omitempty"`
}

// clusterCheck is one step's check of one cluster.
type clusterCheck struct {
	*waiter
	clusterArgs
	*memory
	newClient func(*corev1.Secret) (*kube.Client, error)
	// manager is the client of the management cluster. version is the newest version of Cluster API that it serves.
	manager *kube.Client
	version string
}

func (v *validators) checkFromArgs(ctx context.Context, scene *hook.Scene, defaultTimeout time.Duration) (*clusterCheck, error) {
	var args clusterArgs
	if err := readArgs(scene, &args); err != nil {
		return nil, err
	}
	return v.newClusterCheck(ctx, scene, args, defaultTimeout)
}

func (v *validators) newClusterCheck(ctx context.Context, scene *hook.Scene, args clusterArgs, defaultTimeout time.Duration) (_ *clusterCheck, err error) {
	s := &clusterCheck{waiter: newWaiter(scene, defaultTimeout), clusterArgs: args, newClient: v.connect, manager: scene.Client}
	if s.Cluster == "" {
		return nil, errors.New("with.cluster must name the cluster")
	}
	key := clusterKey{scene.ID, s.Host, s.Cluster}
	remembered, isKnown := v.memories.LoadOrStore(key, &memory{})
	if s.memory = remembered.(*memory); !isKnown {
		scene.AfterTeardown(func(context.Context) error {
			v.memories.Delete(key)
			return nil
		})
	}
	if s.Host != "" {
		if s.manager, err = s.connect(ctx, s.Host); err != nil {
			return nil, err
		}
	}
	for _, version := range []string{capi.V1beta2, capi.V1beta1} {
		s.version = version
		if served, err := s.manager.Serves(s.kind("Cluster")); served || err != nil {
			return s, err
		}
	}
	return nil, errors.New("the cluster serves Cluster API in neither v1beta2 nor v1beta1")
}

func (s *clusterCheck) kind(name string) kube.Kind { return capi.ClusterAPI(s.version, name) }

// connect returns a client made from a cluster's kubeconfig Secret. It waits until the Secret exists and the API server answers.
func (s *clusterCheck) connect(ctx context.Context, cluster string) (client *kube.Client, err error) {
	err = s.waitFor(ctx, func() (string, error) {
		secret, err := s.manager.CoreV1().Secrets(s.scene.Namespace).Get(ctx, kubeconfigName(cluster), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return "there is no Secret " + kubeconfigName(cluster), nil
		}
		if err != nil {
			return "", err
		}
		hideKubeconfig(s.scene, secret.Data[kube.KubeconfigKey])
		if client, err = s.newClient(secret); err != nil {
			return "", hook.Failf("%v", err)
		}
		if _, err := client.CoreV1().Services(probeNamespace).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return fmt.Sprintf("the cluster %s does not answer: %v", cluster, err), nil
		}
		return "", nil
	})
	return client, err
}

func kubeconfigName(cluster string) string { return cluster + "-kubeconfig" }

func hideKubeconfig(scene *hook.Scene, data []byte) {
	scene.Hide(string(data))
	if kubeconfig, err := clientcmd.Load(data); err == nil {
		for _, user := range kubeconfig.AuthInfos {
			for _, secret := range []string{user.Token, user.Password, string(user.ClientKeyData)} {
				scene.Hide(secret)
			}
		}
	}
}

// parts are a cluster's objects at one time. Those that do not exist are nil.
type parts struct {
	name                                  string
	cluster, controlPlane, infrastructure *kube.Object
	deployments, machines                 []*kube.Object
	// existed is set once a check of this scenario has seen the Cluster.
	existed bool
}

func (s *clusterCheck) read(ctx context.Context) (p parts, err error) {
	p.name = s.Cluster
	if p.cluster, err = s.get(ctx, s.manager, s.kind("Cluster"), s.scene.Namespace, s.Cluster); err != nil {
		return p, err
	}
	members := func(kind string) ([]*kube.Object, error) {
		return s.list(ctx, s.manager, kube.Scope{Kind: s.kind(kind), Namespace: s.scene.Namespace, Labels: clusterLabel + "=" + s.Cluster})
	}
	var problems [4]error
	p.deployments, problems[0] = members("MachineDeployment")
	p.machines, problems[1] = members("Machine")
	if s.last = cmp.Or(p.cluster, s.last); s.last != nil {
		p.existed = true
		p.controlPlane, problems[2] = s.getReferenced(ctx, s.last, "controlPlaneRef")
		p.infrastructure, problems[3] = s.getReferenced(ctx, s.last, "infrastructureRef")
	}
	return p, errors.Join(problems[:]...)
}

// getReferenced reads the object that a reference in the Cluster's spec names, or returns nil.
// A reference has an apiVersion in v1beta1, and only an apiGroup in v1beta2.
func (s *clusterCheck) getReferenced(ctx context.Context, cluster *kube.Object, reference string) (*kube.Object, error) {
	field := func(name string) string { return kube.Field[string](cluster, "spec", reference, name) }
	if field("name") == "" {
		return nil, nil
	}
	kind := schema.GroupKind{Group: field("apiGroup"), Kind: field("kind")}
	if kind.Group == "" {
		kind = kube.KindOf(field("apiVersion"), field("kind")).GroupKind()
	}
	mapping, err := s.manager.Mapper.RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return s.get(ctx, s.manager, mapping.GroupVersionKind, s.scene.Namespace, field("name"))
}

// The default timeouts of the steps.
const (
	controllersTimeout = 15 * time.Minute
	creationTimeout    = 30 * time.Minute
	deletionTimeout    = 30 * time.Minute
)

// waiter gives all the waits of one step the same deadline.
type waiter struct {
	scene    *hook.Scene
	deadline time.Time
	watched  map[watch]bool
}

type watch struct {
	client *kube.Client
	scope  kube.Scope
}

func newWaiter(scene *hook.Scene, defaultTimeout time.Duration) *waiter {
	return &waiter{scene: scene, deadline: scene.Now().Add(cmp.Or(scene.Timeout, defaultTimeout)), watched: map[watch]bool{}}
}

func (c *waiter) waitFor(ctx context.Context, condition func() (missing string, err error)) error {
	return c.scene.Wait(ctx, max(c.deadline.Sub(c.scene.Now()).Round(time.Second), 0), condition)
}

// list reads a scope and starts to watch it, so that later changes wake the wait.
func (c *waiter) list(ctx context.Context, client *kube.Client, scope kube.Scope) ([]*kube.Object, error) {
	if key := (watch{client, scope}); !c.watched[key] {
		c.watched[key] = true
		// Ignore the error. Without the watch the wait is only slower, and List reports any real problem.
		_ = c.scene.Watch(ctx, client, scope)
	}
	return client.List(ctx, scope)
}

// get returns an object, or nil if it does not exist. Like list, it starts a watch.
func (c *waiter) get(ctx context.Context, client *kube.Client, kind kube.Kind, namespace, name string) (*kube.Object, error) {
	found, err := c.list(ctx, client, kube.Scope{Kind: kind, Namespace: namespace, Name: name})
	return lists.Find(found, func(object *kube.Object) bool { return object.GetName() == name }), err
}
