package trial

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// LiveWork describes the running and pending work in the user's cluster. It holds only names, amounts, priorities and nodes.
type LiveWork struct {
	Gaps []Gap

	running []*runningWork
	pending []pendingWork
	// resourceQuotas has the usage of each ResourceQuota, indexed by namespace/name.
	resourceQuotas map[string]corev1.ResourceList
}

// Gap records an API resource that the user is forbidden to list.
type Gap struct {
	Resource string
	// Effect says what was assumed instead.
	Effect string
	Err    error
}

// runningWork is an admitted Workload with its pods, or the pods of one owner that Kueue does not manage.
type runningWork struct {
	name string
	// namespace is that of its pods.
	namespace string
	// workload is the object to copy. It is nil for pods that Kueue does not manage.
	workload *kube.Object
	nodes    []*nodeUsage
	// copies are its objects on the local cluster.
	copies []*kube.Object
}

// nodeUsage is the total requests of a runningWork's pods that have one priority and run on one node.
type nodeUsage struct {
	hostname string
	priority int32
	requests capacity.Amounts
}

// pendingWork is a Workload that has no quota yet.
type pendingWork struct {
	name, namespace, localQueue string
	priority                    int64
}

// ReadLiveWork reads the work on a cluster. It writes nothing, and needs only the right to list.
func ReadLiveWork(ctx context.Context, client *kube.Client) (*LiveWork, error) {
	live := &LiveWork{}
	workloads, err := usercluster.List(ctx, client, kube.Scope{Kind: kueue.Workload})
	if err := live.ignoreForbidden(err, "workloads", "the Workloads cannot be listed, so all quota was assumed to be free"); err != nil {
		return nil, err
	}
	owners, err := live.addWorkloads(workloads)
	if err != nil {
		return nil, err
	}
	if err := live.ignoreForbidden(live.addPods(ctx, client, owners), "pods", "the pods or nodes cannot be listed, so the nodes were assumed to be empty"); err != nil {
		return nil, err
	}
	return live, live.ignoreForbidden(live.addResourceQuotas(ctx, client), "resourcequotas", "the ResourceQuotas cannot be listed, so they were assumed to be unused")
}

// ignoreForbidden records a Forbidden error as a gap, and returns any other error.
func (l *LiveWork) ignoreForbidden(err error, resource, effect string) error {
	if apierrors.IsForbidden(err) {
		l.Gaps = append(l.Gaps, Gap{resource, effect, err})
		return nil
	}
	return err
}

// addWorkloads records the Workloads. It returns the admitted ones, indexed by each key that a pod may refer to: namespace/name, and the owners' UIDs.
func (l *LiveWork) addWorkloads(workloads []*kube.Object) (map[string]*runningWork, error) {
	owners := map[string]*runningWork{}
	slices.SortFunc(workloads, kube.ByAge)
	for _, workload := range workloads {
		name := "Workload " + path.Join(workload.GetNamespace(), workload.GetName())
		if refs := workload.GetOwnerReferences(); len(refs) == 1 {
			name = refs[0].Kind + " " + path.Join(workload.GetNamespace(), refs[0].Name)
		}
		switch {
		case kube.IsTrue(workload, "Finished"):
		case kube.IsTrue(workload, "QuotaReserved"):
			reduced, err := reduce(workload)
			if err != nil {
				return nil, fmt.Errorf("the cluster's %s: %w", kube.Describe(workload), err)
			}
			work := &runningWork{name: name, workload: reduced}
			l.running = append(l.running, work)
			owners[path.Join(workload.GetNamespace(), workload.GetName())] = work
			for _, owner := range workload.GetOwnerReferences() {
				owners[string(owner.UID)] = work
			}
		case kube.Field[any](workload, "spec", "active") != false:
			l.pending = append(l.pending, pendingWork{name, workload.GetNamespace(), text(workload, "spec", "queueName"), kube.Field[int64](workload, "spec", "priority")})
		}
	}
	return owners, nil
}

// reduce returns a Workload that takes the same quota and topology, and has none of the original's images, commands, variables or annotations.
func reduce(workload *kube.Object) (*kube.Object, error) {
	var sets []any
	for _, set := range kube.Entries(workload, "spec", "podSets") {
		pod, err := kube.Typed[corev1.Pod](kube.Part(set, "template"))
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
	// Keep the time of admission, because Kueue preempts the most recently admitted work first.
	since := cmp.Or(kube.ConditionOf(workload, "QuotaReserved").LastTransitionTime, workload.GetCreationTimestamp()).UTC().Format(time.RFC3339)
	var conditions []any
	for _, name := range []string{"QuotaReserved", "Admitted", "PodsReady"} {
		conditions = append(conditions, map[string]any{"type": name, "status": "True", "reason": name, "message": "", "lastTransitionTime": since})
	}
	// Name a LocalQueue that does not exist, so that Kueue never admits the copy again after an eviction.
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
	list := requests.ResourceList()
	delete(list, corev1.ResourcePods)
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "copy", Image: "registry.k8s.io/pause", Resources: corev1.ResourceRequirements{Requests: list, Limits: list}}}}
}

func (l *LiveWork) addPods(ctx context.Context, client kubernetes.Interface, owners map[string]*runningWork) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	hostnames := map[string]string{}
	for _, node := range nodes.Items {
		hostnames[node.Name] = cmp.Or(node.Labels[corev1.LabelHostname], node.Name)
	}
	return usercluster.EachPod(ctx, client, func(pod *corev1.Pod, belongsToNode bool) {
		// Skip DaemonSet and static pods, because their requests were already subtracted when the nodes were read.
		if hostnames[pod.Spec.NodeName] == "" || belongsToNode {
			return
		}
		owner := cmp.Or(metav1.GetControllerOf(pod), &metav1.OwnerReference{Kind: "Pod", Name: pod.Name, UID: pod.UID})
		work := cmp.Or(owners[pod.Namespace+"/"+pod.Annotations[kueue.Group+"/workload"]], owners[string(pod.UID)], owners[string(owner.UID)])
		if work == nil {
			work = &runningWork{name: owner.Kind + " " + path.Join(pod.Namespace, owner.Name)}
			l.running, owners[string(owner.UID)] = append(l.running, work), work
		}
		work.addPod(hostnames[pod.Spec.NodeName], pod)
	})
}

// addPod adds a pod's requests to the usage on its node. Each usage becomes a single local pod, so that a large cluster is copied quickly.
func (work *runningWork) addPod(hostname string, pod *corev1.Pod) {
	priority := *cmp.Or(pod.Spec.Priority, new(int32(0)))
	i := slices.IndexFunc(work.nodes, func(used *nodeUsage) bool { return used.hostname == hostname && used.priority == priority })
	if i < 0 {
		i, work.nodes = len(work.nodes), append(work.nodes, &nodeUsage{hostname: hostname, priority: priority, requests: capacity.Amounts{}})
	}
	work.namespace = pod.Namespace
	work.nodes[i].requests.Add(capacity.Requests(pod), 1)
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
