package actions

import (
	"encoding/json"
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// These types have the fields that the properties read. They assume that a history uses one resource, and that each Workload has one pod set.

type flavor struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeTaints  []corev1.Taint      `json:"nodeTaints"`
		Tolerations []corev1.Toleration `json:"tolerations"`
	} `json:"spec"`
}

type queueStatus struct {
	Conditions []metav1.Condition `json:"conditions"`
	Pending    int                `json:"pendingWorkloads"`
	Reserving  int                `json:"reservingWorkloads"`
	Admitted   int                `json:"admittedWorkloads"`
	Usage      []struct {
		Name      string `json:"name"`
		Resources []struct {
			Total resource.Quantity `json:"total"`
		} `json:"resources"`
	} `json:"flavorsUsage"`
}

type clusterQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              queueSpec   `json:"spec"`
	Status            queueStatus `json:"status"`
}

type queueSpec struct{ kueue.Spec }

// UnmarshalJSON uses encoding/json, because kueue.Spec has no tags and relies on its case-insensitive matching.
func (s *queueSpec) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &s.Spec) }

// quotaOf returns the queue's quota of a flavor, or nil if the queue does not list the flavor.
func (q *clusterQueue) quotaOf(flavor string) *kueue.QuotaSpec {
	for _, f := range q.Spec.ResourceGroups[0].Flavors {
		if f.Name == flavor {
			return &f.Resources[0]
		}
	}
	return nil
}

func (q *clusterQueue) isActive() bool {
	return q.DeletionTimestamp == nil && (q.Spec.StopPolicy == "" || q.Spec.StopPolicy == "None")
}

type localQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterQueue string `json:"clusterQueue"`
	} `json:"spec"`
	Status queueStatus `json:"status"`
}

type workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Queue    string `json:"queueName"`
		Priority int    `json:"priority"`
		PodSets  []struct {
			Count    int64                  `json:"count"`
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"podSets"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Admission  *struct {
			Assignments []struct {
				Flavors map[string]string `json:"flavors"`
			} `json:"podSetAssignments"`
		} `json:"admission"`
		Stats struct {
			Evictions []struct {
				Reason string `json:"reason"`
				Count  int    `json:"count"`
			} `json:"evictions"`
		} `json:"schedulingStats"`
	} `json:"status"`
}

func (w *workload) is(condition string) bool {
	return meta.IsStatusConditionTrue(w.Status.Conditions, condition)
}

func (w *workload) holdsQuota() bool { return w.Status.Admission != nil && !w.is("Finished") }

func (w *workload) waits() bool { return w.Status.Admission == nil && !w.is("Finished") }

// flavor returns the Workload's assigned flavor, or "" if it holds no quota.
func (w *workload) flavor() string {
	if !w.holdsQuota() {
		return ""
	}
	return w.Status.Admission.Assignments[0].Flavors["cpu"]
}

// demand returns the total CPU request in millicores.
func (w *workload) demand() int64 {
	podSet := w.Spec.PodSets[0]
	return podSet.Count * podSet.Template.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
}

// job returns the name of the Workload's Job, or "" if it has lost its owner.
func (w *workload) job() string {
	if owner := metav1.GetControllerOf(w); owner != nil {
		return owner.Name
	}
	return ""
}

func (w *workload) preemptions() (count int) {
	for _, eviction := range w.Status.Stats.Evictions {
		if eviction.Reason == "Preempted" {
			count += eviction.Count
		}
	}
	return count
}

type world struct {
	flavors       []*flavor
	clusterQueues []*clusterQueue
	localQueues   []*localQueue
	workloads     []*workload
	jobs          []*batchv1.Job
}

func read(snapshot explore.Snapshot) (*world, error) {
	var w world
	var errs [5]error
	w.flavors, errs[0] = explore.All[flavor](snapshot, kueue.ResourceFlavor)
	w.clusterQueues, errs[1] = explore.All[clusterQueue](snapshot, kueue.ClusterQueue)
	w.localQueues, errs[2] = explore.All[localQueue](snapshot, kueue.LocalQueue)
	w.workloads, errs[3] = explore.All[workload](snapshot, kueue.Workload)
	w.jobs, errs[4] = explore.All[batchv1.Job](snapshot, kube.Job)
	return &w, errors.Join(errs[:]...)
}

func named[T metav1.Object](objects []T, name string) T {
	return lists.Find(objects, func(object T) bool { return object.GetName() == name })
}

// queueOf returns the Workload's ClusterQueue, or nil if that is gone.
func (w *world) queueOf(work *workload) *clusterQueue {
	if local := named(w.localQueues, work.Spec.Queue); local != nil {
		return named(w.clusterQueues, local.Spec.ClusterQueue)
	}
	return nil
}

func (w *world) workIn(q *clusterQueue) []*workload {
	return lists.Filter(w.workloads, func(work *workload) bool { return w.queueOf(work) == q })
}
