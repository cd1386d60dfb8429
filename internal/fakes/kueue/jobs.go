package kueue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

type jobState struct {
	job      *kube.Object
	workload *workload
}

func (c *controller) reconcileJobs(w *sim.World) {
	workloads := sim.ByController[workload](w)
	for _, jobs := range integrations {
		for _, job := range w.Objects(jobs.kind) {
			state := jobState{job: job}
			if own := workloads[job.GetUID()]; len(own) > 0 {
				state.workload = own[0]
			}
			if c.reconciled[job.GetUID()] == state || !isQueued(w, job) {
				continue
			}
			if jobs.reconcile(w, job, state.workload) {
				c.reconciled[job.GetUID()] = state
			}
		}
	}
}

// isQueued reports whether Kueue manages the job itself. A job that is owned by a queued job shares its owner's quota.
func isQueued(w *sim.World, job *kube.Object) bool {
	if w.HasFault(overlookRayClusters) && job.GroupVersionKind() == ray.RayCluster {
		return false
	}
	return kube.Field[string](job, "metadata", "labels", QueueLabel) != "" && !hasQueuedAncestor(w, job)
}

func hasQueuedAncestor(w *sim.World, object metav1.Object) bool {
	reference := metav1.GetControllerOfNoCopy(object)
	if reference == nil {
		return false
	}
	owner := w.Object(reference.UID)
	return owner != nil && (owner.GetLabels()[QueueLabel] != "" || hasQueuedAncestor(w, owner))
}

// reconcile takes the next step for a job and its Workload, which may be nil. It reports whether there was nothing to do.
func (i integration) reconcile(w *sim.World, job *kube.Object, wl *workload) (settled bool) {
	ended, succeeded := i.ending(job)
	suspended := kube.Field[bool](job, "spec", "suspend")
	sets := i.counted(w, job)
	switch {
	case job.GetDeletionTimestamp() != nil:
		// The job is being deleted: let its Workload go with it.
		if wl != nil && !w.HasFault(deletedKeepsQuota) {
			w.SetFinalizer(wl, inUseFinalizer, false)
		}
	case ended && (wl == nil || wl.is(finished) || !succeeded && w.HasFault(failedKeepsQuota)):
		// The job has ended, and there is no Workload left to finish.
		return true
	case ended:
		// The job has just ended: finish its Workload, which frees the quota.
		reason := "Failed"
		if succeeded {
			reason = "Succeeded"
		}
		sim.UpdateStatus(w, wl, func(wl *workload) { wl.set(w, finished, true, reason, "") })
		w.Event(job, corev1.EventTypeNormal, finishedWorkload, "Workload '"+wl.Namespace+"/"+wl.Name+"' is declared finished")
	case !suspended && (wl == nil || wl.Status.Admission == nil || wl.is(evicted) || wl.DeletionTimestamp != nil || !samePods(sets, wl)):
		// The job runs without a valid admission: stop it.
		i.suspend(w, job, wl)
	case wl == nil:
		// The job is suspended and not queued yet.
		createWorkload(w, job, sets)
	case wl.DeletionTimestamp != nil, !samePods(sets, wl) && wl.Status.Admission != nil:
		// The Workload is being deleted, or was admitted for other pods: remove it, so that a new one is created.
		w.SetFinalizer(wl, inUseFinalizer, false)
		if wl.DeletionTimestamp == nil {
			w.Event(job, corev1.EventTypeNormal, deletedWorkload, "Deleted not matching Workload: "+wl.Namespace+"/"+wl.Name)
		}
		w.Delete(wl)
	case !slices.Equal(reclaimable(sets), wl.Status.ReclaimablePods):
		// Some pods are done: give their quota back.
		sim.UpdateStatus(w, wl, func(wl *workload) { wl.Status.ReclaimablePods = reclaimable(sets) })
	case wl.Status.Admission == nil:
		// The Workload is waiting: keep its spec in sync with the job.
		return syncWorkloadSpec(w, job, sets, wl)
	case namesOtherClass(job, wl) && adoptClass(w, job, wl):
		// The admitted job has a new priority.
	case wl.is(evicted) && !i.isActive(job):
		// The evicted job has stopped: free its quota.
		releaseQuota(w, wl)
	case suspended && !wl.is(evicted) && !w.HasFault(neverResume):
		// The Workload is admitted: start the job.
		i.resume(w, job, wl)
	case !suspended && !i.podsReady(job):
		refuseIfNeverReady(w, job, wl)
	default:
		return true
	}
	return false
}

// syncWorkloadSpec copies a job's changes to its waiting Workload. It reports whether the Workload was already up to date.
func syncWorkloadSpec(w *sim.World, job *kube.Object, sets []podSetRef, wl *workload) (upToDate bool) {
	spec, ok := specOf(w, job, sets)
	if !ok {
		return false
	}
	spec.Active = wl.Spec.Active
	if equality.Semantic.DeepEqual(spec.PriorityClassRef, wl.Spec.PriorityClassRef) {
		// The class is the same, so keep the priority. A user may have changed it.
		spec.Priority = wl.Spec.Priority
	}
	if equality.Semantic.DeepEqual(spec, wl.Spec) {
		return true
	}
	sim.Update(w, wl, func(wl *workload) { wl.Spec = spec })
	return false
}

// samePods reports whether a Workload still matches the job: the same pod sets, with the same counts and containers.
func samePods(sets []podSetRef, wl *workload) bool {
	return slices.EqualFunc(sets, wl.Spec.PodSets, func(ref podSetRef, set podSet) bool {
		template, err := kube.Typed[corev1.PodTemplateSpec](&kube.Object{Object: ref.template})
		return err == nil && ref.name == set.Name && ref.count == int64(set.Count) &&
			equality.Semantic.DeepEqual(template.Spec.Containers, set.Template.Spec.Containers) &&
			equality.Semantic.DeepEqual(template.Spec.InitContainers, set.Template.Spec.InitContainers)
	})
}

func reclaimable(sets []podSetRef) (pods []reclaimablePods) {
	for _, set := range sets {
		if set.done > 0 {
			pods = append(pods, reclaimablePods{set.name, int32(set.done)})
		}
	}
	return pods
}

func createWorkload(w *sim.World, job *kube.Object, sets []podSetRef) {
	spec, ok := specOf(w, job, sets)
	if !ok {
		return
	}
	created, err := sim.Create(w, &workload{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Name: fmt.Sprintf("%s-%s-%.5s", strings.ToLower(job.GetKind()), job.GetName(), job.GetUID()), Namespace: job.GetNamespace(),
		Labels: map[string]string{jobUIDLabel: string(job.GetUID())}, Finalizers: []string{inUseFinalizer}, OwnerReferences: w.ControlledBy(job),
	}})
	if err == nil {
		w.Event(job, corev1.EventTypeNormal, createdWorkload, "Created Workload: "+created.Namespace+"/"+created.Name)
	}
}

// specOf builds the spec of a job's Workload. It reports false if a template is invalid or the priority class is missing.
func specOf(w *sim.World, job *kube.Object, sets []podSetRef) (workloadSpec, bool) {
	spec := workloadSpec{QueueName: job.GetLabels()[QueueLabel]}
	podClass := ""
	for _, set := range sets {
		template, err := kube.Typed[corev1.PodTemplateSpec](&kube.Object{Object: set.template})
		if err != nil {
			w.Logf("%s: %v", kube.Describe(job), err)
			return spec, false
		}
		template.ObjectMeta = metav1.ObjectMeta{}
		spec.PodSets = append(spec.PodSets, podSet{Name: set.name, Count: int32(set.count), Template: *template})
		podClass = cmp.Or(podClass, template.Spec.PriorityClassName)
	}
	priority, class, ok := priorityOf(w, job, podClass)
	spec.Priority = &priority
	spec.PriorityClassRef = class
	return spec, ok
}

func (i integration) resume(w *sim.World, job *kube.Object, wl *workload) {
	resumed := w.UpdateObject(job, func(j *kube.Object) {
		setSuspend(j, false)
		for n, set := range i.counted(w, j) {
			pod, ok := podSpecWithFlavors(w, wl, n)
			if !ok {
				w.Refuse(job, clashingFlavors)
				return
			}
			setPlacement(w, set, pod)
			markPods(set, wl)
		}
	})
	if resumed {
		w.Event(job, corev1.EventTypeNormal, started, "Admitted by clusterQueue "+wl.Status.Admission.ClusterQueue)
	}
}

func (i integration) suspend(w *sim.World, job *kube.Object, wl *workload) {
	if !w.UpdateObject(job, func(j *kube.Object) { setSuspend(j, true) }) {
		return
	}
	w.Event(job, corev1.EventTypeNormal, stopped, "")
	if wl == nil {
		return
	}
	if i.afterSuspend != nil {
		i.afterSuspend(w, job)
	}
	w.UpdateObject(job, func(j *kube.Object) {
		if i.restore != nil {
			i.restore(j)
		} else if sets := i.counted(w, j); len(sets) == len(wl.Spec.PodSets) {
			for n, set := range sets {
				setPlacement(w, set, &wl.Spec.PodSets[n].Template.Spec)
				unmarkPods(set)
			}
		}
	})
}

func setSuspend(job *kube.Object, suspend bool) {
	_ = unstructured.SetNestedField(job.Object, suspend, "spec", "suspend")
}
