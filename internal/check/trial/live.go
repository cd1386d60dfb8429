package trial

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// LiveWork is what runs and waits on the user's cluster. It has only names, amounts, priorities and places.
type LiveWork struct {
	Gaps []Gap

	occupants []*occupant
	waiting   []waiter
	// resourceQuotas are by namespace and name, and have what is used.
	resourceQuotas map[string]corev1.ResourceList
}

// Gap is a resource of the cluster that the user may not list.
type Gap struct {
	Resource string
	// Effect says what was assumed instead.
	Effect string
	Err    error
}

// occupant is an admitted Workload with its pods, or some pods that Kueue does not know.
type occupant struct {
	name string
	// namespace is that of its pods.
	namespace string
	// workload is the object to copy. It is nil for pods that Kueue does not know.
	workload *kube.Object
	rooms    []*room
	// copies are its objects on the local cluster.
	copies []*kube.Object
}

// room is what an occupant's pods of one priority take on one node.
type room struct {
	hostname string
	priority int32
	requests capacity.Amounts
}

// waiter is a Workload that has no quota yet.
type waiter struct {
	name, namespace, localQueue string
	priority                    int64
}

// ReadLiveWork reads the work on a cluster. It writes nothing, and needs only the right to list.
func ReadLiveWork(ctx context.Context, client *kube.Client) (*LiveWork, error) {
	live := &LiveWork{}
	workloads, err := listLive(ctx, client, kube.Scope{Kind: workloadKind})
	if err := live.tolerate(err, "workloads", "the Workloads cannot be listed, so all quota was taken to be free"); err != nil {
		return nil, err
	}
	owners, err := live.addWorkloads(workloads)
	if err != nil {
		return nil, err
	}
	if err := live.tolerate(live.addPods(ctx, client, owners), "pods", "the pods or nodes cannot be listed, so the nodes were taken to be empty"); err != nil {
		return nil, err
	}
	return live, live.tolerate(live.addResourceQuotas(ctx, client), "resourcequotas", "the ResourceQuotas cannot be listed, so they were taken to be unused")
}

// tolerate notes a lack of rights, and returns any other error.
func (l *LiveWork) tolerate(err error, resource, effect string) error {
	if apierrors.IsForbidden(err) {
		l.Gaps = append(l.Gaps, Gap{resource, effect, err})
		return nil
	}
	return err
}

// addWorkloads returns the occupants by the keys that lead to them from a pod: namespace/name of the Workload, and the UIDs of its owners.
func (l *LiveWork) addWorkloads(workloads []*kube.Object) (map[string]*occupant, error) {
	owners := map[string]*occupant{}
	slices.SortFunc(workloads, kube.ByAge)
	for _, workload := range workloads {
		name := "Workload " + path.Join(workload.GetNamespace(), workload.GetName())
		if refs := workload.GetOwnerReferences(); len(refs) == 1 {
			name = refs[0].Kind + " " + path.Join(workload.GetNamespace(), refs[0].Name)
		}
		switch {
		case isTrue(workload, "Finished"):
		case isTrue(workload, "QuotaReserved"):
			reduced, err := reduce(workload)
			if err != nil {
				return nil, fmt.Errorf("the cluster's %s: %w", kube.Describe(workload), err)
			}
			o := &occupant{name: name, workload: reduced}
			l.occupants = append(l.occupants, o)
			owners[path.Join(workload.GetNamespace(), workload.GetName())] = o
			for _, owner := range workload.GetOwnerReferences() {
				owners[string(owner.UID)] = o
			}
		case kube.Field[any](workload, "spec", "active") != false:
			l.waiting = append(l.waiting, waiter{name, workload.GetNamespace(), text(workload, "spec", "queueName"), kube.Field[int64](workload, "spec", "priority")})
		}
	}
	return owners, nil
}

// reduce returns a Workload that takes the same quota and topology, and has none of the original's images, commands, variables or annotations.
func reduce(workload *kube.Object) (*kube.Object, error) {
	var sets []any
	for _, set := range entries(workload, "spec", "podSets") {
		pod, err := kube.Typed[corev1.Pod](&kube.Object{Object: kube.Field[map[string]any](set, "template")})
		if err != nil {
			return nil, err
		}
		template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.PodTemplateSpec{Spec: placeholderSpec(requestsOf(pod))})
		if err != nil {
			return nil, err
		}
		reduced := map[string]any{"template": template}
		for _, key := range []string{"name", "count", "minCount", "topologyRequest"} {
			if value := set.Object[key]; value != nil {
				reduced[key] = value
			}
		}
		sets = append(sets, reduced)
	}
	// Kueue preempts the work that was admitted last, so the time is kept.
	since := cmp.Or(text(conditionOf(workload, "QuotaReserved"), "lastTransitionTime"), text(workload, "metadata", "creationTimestamp"))
	var conditions []any
	for _, name := range []string{"QuotaReserved", "Admitted", "PodsReady"} {
		conditions = append(conditions, map[string]any{"type": name, "status": "True", "reason": name, "message": "", "lastTransitionTime": since})
	}
	// Its queue does not exist, so that Kueue neither admits it by itself nor again after an eviction.
	reduced := kube.NewObject(workload.GroupVersionKind(), copyNamespace, "")
	reduced.Object["spec"] = map[string]any{"queueName": "seatrial-none", "priority": kube.Field[int64](workload, "spec", "priority"), "podSets": sets}
	status := map[string]any{"admission": kube.Field[any](workload, "status", "admission"), "conditions": conditions}
	if pods := kube.Field[any](workload, "status", "reclaimablePods"); pods != nil {
		status["reclaimablePods"] = pods
	}
	reduced.Object["status"] = status
	return reduced, nil
}

func placeholderSpec(requests capacity.Amounts) corev1.PodSpec {
	list := corev1.ResourceList{}
	for name, amount := range requests {
		if name != corev1.ResourcePods {
			list[name] = capacity.Quantity(name, amount)
		}
	}
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "copy", Image: "registry.k8s.io/pause", Resources: corev1.ResourceRequirements{Requests: list, Limits: list}}}}
}

func (l *LiveWork) addPods(ctx context.Context, client kubernetes.Interface, owners map[string]*occupant) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	hostnames := map[string]string{}
	for _, node := range nodes.Items {
		hostnames[node.Name] = cmp.Or(node.Labels[corev1.LabelHostname], node.Name)
	}
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods("").List(ctx, options)
	})
	return pods.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		pod := item.(*corev1.Pod)
		owner := cmp.Or(metav1.GetControllerOf(pod), &metav1.OwnerReference{Kind: "Pod", Name: pod.Name, UID: pod.UID})
		// What belongs to a node is already subtracted from it.
		if hostnames[pod.Spec.NodeName] == "" || capacity.Finished(pod) || owner.Kind == "DaemonSet" || owner.Kind == "Node" {
			return nil
		}
		o := cmp.Or(owners[pod.Namespace+"/"+pod.Annotations[kueueGroup+"/workload"]], owners[string(pod.UID)], owners[string(owner.UID)])
		if o == nil {
			o = &occupant{name: owner.Kind + " " + path.Join(pod.Namespace, owner.Name)}
			l.occupants, owners[string(owner.UID)] = append(l.occupants, o), o
		}
		o.take(hostnames[pod.Spec.NodeName], pod)
		return nil
	})
}

// take adds a pod to the occupant's room on a node. One local pod stands for all that are alike, so that a large cluster is copied quickly.
func (o *occupant) take(hostname string, pod *corev1.Pod) {
	priority := *cmp.Or(pod.Spec.Priority, new(int32(0)))
	i := slices.IndexFunc(o.rooms, func(r *room) bool { return r.hostname == hostname && r.priority == priority })
	if i < 0 {
		i, o.rooms = len(o.rooms), append(o.rooms, &room{hostname: hostname, priority: priority, requests: capacity.Amounts{}})
	}
	o.namespace = pod.Namespace
	o.rooms[i].requests.Add(capacity.Requests(pod), 1)
}

func (l *LiveWork) addResourceQuotas(ctx context.Context, client kubernetes.Interface) error {
	quotas, err := client.CoreV1().ResourceQuotas("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	l.resourceQuotas = map[string]corev1.ResourceList{}
	for _, each := range quotas.Items {
		l.resourceQuotas[path.Join(each.Namespace, each.Name)] = each.Status.Used
	}
	return nil
}
