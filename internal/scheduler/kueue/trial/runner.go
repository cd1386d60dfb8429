package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

var resourceQuotaKind = kube.KindOf("v1", "ResourceQuota")

// ownedKinds are the kinds that a workload's controllers create, owners first. A trial ends when all its objects of these kinds are gone.
var ownedKinds = []kube.Kind{
	kube.KindOf("ray.io/v1", "RayJob"), kube.KindOf("ray.io/v1", "RayCluster"), kube.KindOf("jobset.x-k8s.io/v1alpha2", "JobSet"),
	kube.KindOf("kubeflow.org/v1", "PyTorchJob"), kube.Deployment, kube.KindOf("apps/v1", "ReplicaSet"), kube.StatefulSet, kube.Job,
	kube.Pod, kueue.Workload, kube.PersistentVolumeClaim,
}

// runner runs trials on a local cluster, one at a time.
type runner struct {
	*Environment
	session *engine.Session
	// allTemplates is shared by the adapters, so that no two templates get the same toleration.
	allTemplates map[string]*yamlfile.Node
	// live is the work copied from the user's cluster. It is nil while the local cluster is empty.
	live *LiveWork
	// nodes are the local copies of the team's nodes. They were read before any pod ran on them.
	nodes      []capacity.Node
	byHostname map[string]*corev1.Node
	// evicted is the work whose copies the last trial has removed.
	evicted []*runningWork
	// resourceQuotas are the local ResourceQuotas with their original limits, before shrinkResourceQuotas lowered them.
	resourceQuotas []*kube.Object
	// chosen has the namespace in which each workload was last tried.
	chosen map[*Workload]string
}

func newRunner(ctx context.Context, session *engine.Session, env *Environment) (*runner, error) {
	r := &runner{Environment: env, session: session, allTemplates: map[string]*yamlfile.Node{}, byHostname: map[string]*corev1.Node{}, chosen: map[*Workload]string{}}
	nodes, err := cluster.ReadNodes(ctx, session.Client())
	if err != nil {
		return nil, err
	}
	r.nodes = slices.DeleteFunc(nodes, func(node capacity.Node) bool { return node.Name == driver.NodeName })
	for _, node := range r.nodes {
		r.byHostname[node.Labels[corev1.LabelHostname]] = node.Node
	}
	scopes := []kube.Scope{{Kind: kube.Event, Fields: "type=Warning"}}
	for _, kind := range append([]kube.Kind{kueue.LocalQueue, kueue.ClusterQueue, kueue.Cohort, resourceQuotaKind}, ownedKinds...) {
		if isServed, err := session.Client().Serves(kind); err != nil {
			return nil, err
		} else if isServed {
			scopes = append(scopes, kube.Scope{Kind: kind})
		}
	}
	return r, session.Watch(ctx, scopes...)
}

func (r *runner) list(kind kube.Kind) []*kube.Object { return r.session.Objects().List(kind) }

// get returns the cached object, or an empty object if it does not exist.
func (r *runner) get(kind kube.Kind, namespace, name string) *kube.Object {
	return cmp.Or(r.session.Objects().Get(kind, namespace, name), &kube.Object{})
}

// tryWorkload tries a workload in each namespace that it may be meant for, until it runs in one.
func (r *runner) tryWorkload(ctx context.Context, w *Workload) (Outcome, error) {
	for _, kind := range w.kinds() {
		if isServed, err := r.session.Client().Serves(kind); !isServed {
			return r.explainUnserved(w, kind), err
		}
	}
	var first Outcome
	namespaces := r.namespacesOf(w)
	for i, namespace := range namespaces {
		if i == maxNamespaces {
			first.Verdict = NotMeasured
			first.Assumptions = append(first.Assumptions, fmt.Sprintf("only %d of the %d namespaces with such a LocalQueue were tried", i, len(namespaces)))
			break
		}
		r.chosen[w] = namespace
		outcome, err := r.tryIn(ctx, w, namespace)
		if err != nil || outcome.Verdict != Never || outcome.Refusal != nil && !apierrors.IsForbidden(outcome.Refusal) {
			return outcome, err
		}
		if i == 0 {
			first = outcome
		}
	}
	return first, nil
}

func text(object *kube.Object, path ...string) string { return kube.Field[string](object, path...) }
