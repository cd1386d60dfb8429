package displace

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// pool is one resource of one flavor.
type pool struct {
	flavor   string
	resource corev1.ResourceName
}

// clusterQueue has the fields of a ClusterQueue that decide whom it preempts, in v1beta1 and v1beta2.
type clusterQueue struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Cohort, CohortName string
		Preemption         struct{ WithinClusterQueue, ReclaimWithinCohort string }
		ResourceGroups     []struct {
			Flavors []struct {
				Name      string
				Resources []struct {
					Name         corev1.ResourceName
					NominalQuota resource.Quantity
				}
			}
		}
	}
	nominal map[pool]int64
}

func clusterQueueOf(object *kube.Object) *clusterQueue {
	queue := decode[clusterQueue](object)
	queue.nominal = map[pool]int64{}
	for _, group := range queue.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, quota := range flavor.Resources {
				queue.nominal[pool{flavor.Name, quota.Name}] = capacity.Of(corev1.ResourceList{quota.Name: quota.NominalQuota})[quota.Name]
			}
		}
	}
	return queue
}

func (q *clusterQueue) cohort() string { return cmp.Or(q.Spec.CohortName, q.Spec.Cohort) }

func (q *clusterQueue) preempts() bool {
	policies := q.Spec.Preemption
	return cmp.Or(policies.WithinClusterQueue, "Never") != "Never" || q.cohort() != "" && cmp.Or(policies.ReclaimWithinCohort, "Never") != "Never"
}

// workload has the fields of a Workload that say which quota it holds.
type workload struct {
	Spec struct {
		QueueName string
		Priority  int64
	}
	Status struct {
		Admission struct {
			ClusterQueue      string
			PodSetAssignments []struct {
				Flavors       map[corev1.ResourceName]string
				ResourceUsage corev1.ResourceList
			}
		}
	}
	object *kube.Object
}

// String names the Workload's job if it has one, since that is what its owner knows.
func (w *workload) String() string {
	if owner := metav1.GetControllerOfNoCopy(w.object); owner != nil {
		return owner.Kind + " " + w.object.GetNamespace() + "/" + owner.Name
	}
	return kube.Describe(w.object)
}

func (w *workload) usage() map[pool]int64 {
	usage := map[pool]int64{}
	for _, assignment := range w.Status.Admission.PodSetAssignments {
		for name, amount := range capacity.Of(assignment.ResourceUsage) {
			usage[pool{assignment.Flavors[name], name}] += amount
		}
	}
	return usage
}

// boostOf returns what an annotation adds to a Workload's priority.
func boostOf(object *kube.Object) int64 {
	boost, _ := strconv.ParseInt(object.GetAnnotations()[kueueGroup+"/priority-boost"], 10, 32)
	return boost
}

// admittedWorkloads returns those that hold quota, in one namespace or in all.
func (v *view) admittedWorkloads(ctx context.Context, namespace string) (admitted []*workload, _ error) {
	objects, err := v.read(ctx, objectKey{kind: workloadKind, namespace: namespace})
	for _, object := range objects {
		if w := decode[workload](object); w.Status.Admission.ClusterQueue != "" && !match.Condition(object.Object, "Finished") {
			w.object = object
			admitted = append(admitted, w)
		}
	}
	return admitted, err
}

// queueTree has a ClusterQueue and all that share the root of its cohort.
type queueTree struct {
	own    *clusterQueue
	queues map[string]*clusterQueue
	// used has the quota that is held in each queue.
	used map[string]map[pool]int64
}

func (v *view) treeOf(ctx context.Context, own *clusterQueue, admitted []*workload) (*queueTree, error) {
	tree := &queueTree{own: own, queues: map[string]*clusterQueue{own.Metadata.Name: own}, used: map[string]map[pool]int64{}}
	for _, w := range admitted {
		name := w.Status.Admission.ClusterQueue
		if tree.used[name] == nil {
			tree.used[name] = map[pool]int64{}
		}
		for p, amount := range w.usage() {
			tree.used[name][p] += amount
		}
	}
	if own.cohort() == "" {
		return tree, nil
	}
	cohorts, err := v.list(ctx, cohortKind, "")
	if err != nil {
		return nil, err
	}
	parents := map[string]string{}
	for _, cohort := range cohorts {
		parents[cohort.GetName()] = cmp.Or(kube.Field[string](cohort, "spec", "parentName"), kube.Field[string](cohort, "spec", "parent"))
	}
	queues, err := v.list(ctx, clusterQueueKind, "")
	for _, object := range queues {
		if queue := clusterQueueOf(object); rootOf(queue.cohort(), parents) == rootOf(own.cohort(), parents) {
			tree.queues[object.GetName()] = queue
		}
	}
	return tree, err
}

// rootOf stops at a cycle, in which Kueue admits nothing.
func rootOf(cohort string, parents map[string]string) string {
	for seen := []string{}; parents[cohort] != "" && !slices.Contains(seen, cohort); cohort = parents[cohort] {
		seen = append(seen, cohort)
	}
	return cohort
}

// policyAgainst returns the policy under which work of some priority could preempt a Workload.
func (t *queueTree) policyAgainst(other *workload, priority int64) (policy string, allowed bool) {
	name, theirs := other.Status.Admission.ClusterQueue, other.Spec.Priority+boostOf(other.object)
	policies := t.own.Spec.Preemption
	if name == t.own.Metadata.Name {
		within := policies.WithinClusterQueue
		return "withinClusterQueue: " + within, within == "LowerPriority" && theirs < priority || within == "LowerOrNewerEqualPriority" && theirs <= priority
	}
	borrows := false
	for p := range other.usage() {
		borrows = borrows || t.queues[name] != nil && t.borrowed(name, p) > 0
	}
	reclaim := policies.ReclaimWithinCohort
	return "reclaimWithinCohort: " + reclaim, borrows && (reclaim == "Any" || reclaim == "LowerPriority" && theirs < priority)
}

func (t *queueTree) borrowed(queue string, p pool) int64 {
	return max(t.used[queue][p]-t.queues[queue].nominal[p], 0)
}

// certainlyFree returns the nominal quota that the queue has left even if all that the others borrow comes out of it.
func (t *queueTree) certainlyFree(p pool) int64 {
	free := t.own.nominal[p] - t.used[t.own.Metadata.Name][p]
	for name := range t.queues {
		if name != t.own.Metadata.Name {
			free -= t.borrowed(name, p)
		}
	}
	return free
}

// decode reads the fields that a type has. A manifest that does not convert is left to the API server, which will refuse it.
func decode[T any](object *kube.Object) *T {
	typed := new(T)
	data, _ := json.Marshal(object.Object)
	_ = json.Unmarshal(data, typed)
	return typed
}
