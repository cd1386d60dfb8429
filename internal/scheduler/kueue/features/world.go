package features

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// world is a snapshot, with the kinds that the properties read most converted.
type world struct {
	explore.Snapshot
	workloads []*workload
	pods      []*corev1.Pod
	nodes     []*corev1.Node
	claims    []*resourcev1.ResourceClaim
}

func read(snapshot explore.Snapshot) (*world, error) {
	w := &world{Snapshot: snapshot}
	var errs [4]error
	w.workloads, errs[0] = explore.All[workload](snapshot, kueue.Workload)
	w.pods, errs[1] = explore.All[corev1.Pod](snapshot, kube.Pod)
	w.nodes, errs[2] = explore.All[corev1.Node](snapshot, kube.Node)
	w.claims, errs[3] = explore.All[resourcev1.ResourceClaim](snapshot, claimKind)
	return w, errors.Join(errs[:]...)
}

// usage has an amount for each resource of each flavor.
type usage map[kueue.FlavorResource]int64

type podCount struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

type podSet struct {
	Name     string                 `json:"name"`
	Count    int64                  `json:"count"`
	Template corev1.PodTemplateSpec `json:"template"`
	Topology struct {
		Required string `json:"required"`
	} `json:"topologyRequest"`
}

type assignment struct {
	Name    string                         `json:"name"`
	Count   int64                          `json:"count"`
	Flavors map[corev1.ResourceName]string `json:"flavors"`
	Usage   corev1.ResourceList            `json:"resourceUsage"`
}

type workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Queue   string   `json:"queueName"`
		Active  *bool    `json:"active"`
		MaxTime *int     `json:"maximumExecutionTimeSeconds"`
		PodSets []podSet `json:"podSets"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Admission  *struct {
			Queue       string       `json:"clusterQueue"`
			Assignments []assignment `json:"podSetAssignments"`
		} `json:"admission"`
		Checks []struct {
			State string `json:"state"`
		} `json:"admissionChecks"`
		Reclaimable []podCount `json:"reclaimablePods"`
		Requeue     struct {
			At *metav1.Time `json:"requeueAt"`
		} `json:"requeueState"`
		UnhealthyNodes []podCount `json:"unhealthyNodes"`
	} `json:"status"`
}

// work returns the name of the work that the Workload is for.
func (wl *workload) work() string { return wl.Spec.PodSets[0].Template.Spec.Containers[0].Name }

func (wl *workload) condition(name string) metav1.Condition {
	return lists.Find(wl.Status.Conditions, func(c metav1.Condition) bool { return c.Type == name })
}

func (wl *workload) is(name string) bool { return wl.condition(name).Status == metav1.ConditionTrue }

// checkState returns the state of the Workload's only admission check, or "".
func (wl *workload) checkState() string {
	if len(wl.Status.Checks) == 0 {
		return ""
	}
	return wl.Status.Checks[0].State
}

func (wl *workload) holdsQuota() bool { return wl.Status.Admission != nil && !wl.is("Finished") }

// neededPods returns how many pods of a set have not finished for good.
func (wl *workload) neededPods(set podSet) int64 {
	return set.Count - lists.Find(wl.Status.Reclaimable, func(pods podCount) bool { return pods.Name == set.Name }).Count
}

// charge returns the quota that a Workload holds, and for how many pods. That is less than it was given once pods have finished, or it has shrunk.
func (wl *workload) charge() (charged usage, pods int64) {
	charged = usage{}
	if !wl.holdsQuota() {
		return charged, 0
	}
	for _, given := range wl.Status.Admission.Assignments {
		count := min(given.Count, wl.neededPods(lists.Find(wl.Spec.PodSets, func(set podSet) bool { return set.Name == given.Name })))
		pods += count
		for name, amount := range capacity.Of(given.Usage) {
			charged[kueue.FlavorResource{Flavor: given.Flavors[name], Resource: name}] += amount * count / max(given.Count, 1)
		}
	}
	return charged, pods
}

// chargeOf adds up the charges of some Workloads.
func chargeOf(workloads []*workload) (total usage, pods int64) {
	total = usage{}
	for _, wl := range workloads {
		charged, count := wl.charge()
		pods += count
		for key, amount := range charged {
			total[key] += amount
		}
	}
	return total, pods
}

// holdersIn returns the Workloads that hold quota in some ClusterQueues.
func (w *world) holdersIn(queues ...*kube.Object) []*workload {
	return lists.Filter(w.workloads, func(wl *workload) bool {
		return wl.holdsQuota() && slices.ContainsFunc(queues, func(queue *kube.Object) bool { return queue.GetName() == wl.Status.Admission.Queue })
	})
}

// work is the pods and the unfinished Workloads of one piece of work.
type work struct {
	name      string
	workloads []*workload
	pods      []*corev1.Pod
}

func (w *world) workNamed(name string) work {
	return work{
		name:      name,
		workloads: lists.Filter(w.workloads, func(wl *workload) bool { return wl.work() == name && !wl.is("Finished") }),
		pods:      lists.Filter(w.pods, func(pod *corev1.Pod) bool { return pod.Labels[workLabel] == name }),
	}
}

// allWork returns the work that has a pod or a Workload, and is Kueue's.
func (w *world) allWork() []work {
	names := append(lists.Map(w.workloads, (*workload).work), lists.Map(w.pods, func(pod *corev1.Pod) string { return pod.Labels[workLabel] })...)
	return lists.Map(lists.Filter(lists.Unique(names), func(name string) bool { return kindOfWork(name) != unqueued }), w.workNamed)
}

// isLive reports whether a pod has not ended, and is not on its way out. Kueue frees a Job's quota as soon as its pods are terminating.
func isLive(pod *corev1.Pod) bool { return !capacity.Finished(pod) && pod.DeletionTimestamp == nil }

func isStopping(pod *corev1.Pod) bool { return !capacity.Finished(pod) && pod.DeletionTimestamp != nil }

// running returns the live pods that have a node.
func (k work) running() []*corev1.Pod {
	return lists.Filter(k.pods, func(pod *corev1.Pod) bool { return isLive(pod) && pod.Spec.NodeName != "" })
}

// requestsOf returns what a pod takes: its own requests, and the devices of its claims.
func (w *world) requestsOf(pod *corev1.Pod) capacity.Amounts {
	requests := capacity.Requests(pod)
	delete(requests, corev1.ResourcePods)
	for _, claim := range w.claims {
		if claim.Status.Allocation != nil && metav1.IsControlledBy(claim, pod) {
			requests[deviceResource] += int64(len(claim.Status.Allocation.Devices.Results))
		}
	}
	return requests
}

// cohortOf returns the name of the cohort that a ClusterQueue or a Cohort belongs to, or "".
func cohortOf(member *kube.Object) string {
	return cmp.Or(kube.Field[string](member, "spec", "cohortName"), kube.Field[string](member, "spec", "parentName"))
}

// treeOf returns the ClusterQueues and Cohorts that share quota with a ClusterQueue, and that queue. A history makes no cycle.
func (w *world) treeOf(queue *kube.Object) []*kube.Object {
	rootOf := func(member *kube.Object) string {
		for cohortOf(member) != "" {
			parent := w.Named(kueue.Cohort, cohortOf(member))
			if parent == nil {
				return cohortOf(member)
			}
			member = parent
		}
		return member.GetName()
	}
	return lists.Filter(slices.Concat(w.Of(kueue.ClusterQueue), w.Of(kueue.Cohort)), func(other *kube.Object) bool { return rootOf(other) == rootOf(queue) })
}

// quotasOf returns one field of the quotas of a ClusterQueue or a Cohort, such as nominalQuota. A quota without that field is left out.
func quotasOf(members []*kube.Object, field string) usage {
	groups := lists.FlatMap(members, func(member *kube.Object) []*kube.Object { return kube.Entries(member, "spec", "resourceGroups") })
	return amountsOf(lists.FlatMap(groups, func(group *kube.Object) []*kube.Object { return kube.Entries(group, "flavors") }), field)
}

// amountsOf adds up one field of the resources in a list of flavors.
func amountsOf(flavors []*kube.Object, field string) usage {
	total := usage{}
	for _, flavor := range flavors {
		for _, entry := range kube.Entries(flavor, "resources") {
			name := corev1.ResourceName(kube.Field[string](entry, "name"))
			if quantity, err := resource.ParseQuantity(kube.Field[string](entry, field)); err == nil {
				total[kueue.FlavorResource{Flavor: kube.Field[string](flavor, "name"), Resource: name}] += capacity.Amount(name, quantity)
			}
		}
	}
	return total
}

// keys returns the flavors and resources in a fixed order.
func (u usage) keys() []kueue.FlavorResource {
	return slices.SortedFunc(maps.Keys(u), func(a, b kueue.FlavorResource) int {
		return cmp.Or(strings.Compare(a.Flavor, b.Flavor), cmp.Compare(a.Resource, b.Resource))
	})
}

// hasTimers reports whether a pod is stopping or has lost its node, or a Workload waits for a backoff or its maximum time.
func hasTimers(snapshot explore.Snapshot) bool {
	// The same snapshot has been read before, without an error.
	w, _ := read(snapshot)
	return slices.ContainsFunc(w.pods, isStopping) || explore.HasOrphans(snapshot) || slices.ContainsFunc(w.workloads, func(wl *workload) bool {
		// Kueue tries again and again to place a Workload whose check is ready, or that has lost a node.
		needsNodes := len(wl.Status.UnhealthyNodes) > 0 || !wl.is("Admitted") && wl.checkState() == "Ready"
		return !wl.is("Finished") && wl.Status.Requeue.At != nil || wl.holdsQuota() && (wl.Spec.MaxTime != nil || needsNodes)
	})
}
