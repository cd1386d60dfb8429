package ray

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	batchjob "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/job"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// attempt is a RayJob with its current RayCluster and submitter Job. Either of those may be nil.
type attempt struct {
	*rayJob
	w         *sim.World
	cluster   *rayCluster
	submitter *batchv1.Job
}

func reconcileJobs(w *sim.World) {
	for _, job := range sim.List[rayJob](w) {
		a := attempt{
			rayJob: job, w: w,
			cluster:   sim.Get[rayCluster](w, job.Namespace, job.Status.RayClusterName),
			submitter: sim.Get[batchv1.Job](w, job.Namespace, job.Name),
		}
		_, badAnnotation := job.program()
		switch invalid, unmodelled := job.validate(), job.unmodelled(); {
		case job.DeletionTimestamp != nil:
		case invalid != nil:
			sim.UpdateStatus(w, job, func(j *rayJob) {
				j.Status.Stage, j.Status.Reason, j.Status.Message = stageInvalid, string(stageInvalid), invalid.Error()
			})
		case badAnnotation != nil:
			w.FailScenario(job, badAnnotation)
		case job.Spec.SubmissionMode == sidecarMode:
			w.RefuseWithoutPods(job, unmodelled)
		case unmodelled != "":
			w.Refuse(job, unmodelled)
		case w.HasFault(staySuspended) && job.Status.Stage == stageSuspended && job.Status.StartTime != nil:
		default:
			a.advance(a.runStage())
		}
	}
}

func (j *rayJob) unmodelled() string {
	template := j.Spec.SubmitterPodTemplate
	switch {
	case j.Spec.SubmissionMode != k8sJobMode && j.Spec.SubmissionMode != httpMode:
		return otherModes
	case j.Spec.BackoffLimit != 0:
		return retries
	case template != nil && (len(template.Spec.Containers) == 0 || len(template.Spec.Containers[0].Command) > 0):
		return ownSubmitter
	}
	return ""
}

func (j *rayJob) ownsCluster() bool { return len(j.Spec.ClusterSelector) == 0 }

// runStage does the work of the current stage, and returns the observations that decide the next stage.
func (a attempt) runStage() (observed observation) {
	switch a.Status.Stage {
	case stageInitializing:
		if a.cluster == nil && a.ownsCluster() {
			a.createCluster()
		}
		observed.clusterReady = a.cluster != nil && a.cluster.Status.State == ready && a.ensureSubmitter()
	case stageRunning:
		return a.simulateRay()
	case stageSuspending:
		observed.leftovers = a.cluster != nil || a.submitter != nil
		if a.submitter != nil {
			a.w.Delete(a.submitter)
		}
		a.deleteCluster()
	case stageComplete, stageFailed:
		ttl := time.Duration(a.Spec.TTLSecondsAfterFinished) * time.Second
		if a.Spec.ShutdownAfterJobFinishes && !a.w.HasFault(leakCluster) && a.Status.EndTime != nil && a.w.Reached(a.Status.EndTime.Add(ttl)) {
			a.deleteCluster()
		}
	default:
	}
	return observed
}

func (a attempt) createCluster() {
	cluster := kube.NewObject(RayCluster, a.Namespace, a.Status.RayClusterName)
	cluster.SetLabels(maps.Clone(a.Labels))
	cluster.SetAnnotations(maps.Clone(a.Annotations))
	cluster.SetOwnerReferences(a.w.ControlledBy(a.rayJob))
	cluster.Object["spec"] = kube.Field[map[string]any](a.w.Object(a.UID), "spec", "rayClusterSpec")
	_, _ = a.w.CreateObject(cluster)
}

func (a attempt) deleteCluster() {
	if a.cluster != nil && a.ownsCluster() {
		a.w.Delete(a.cluster)
	}
}

// simulateRay computes the progress of a running job, as Ray would report it.
// The submitter only prints the job's log, so it exits with 0 when the job ends, even if the job failed.
func (a attempt) simulateRay() observation {
	observed := observation{submitter: batchv1.JobComplete, progress: a.Status.JobStatus}
	var pods []*corev1.Pod
	started := a.w.Now()
	if a.Spec.SubmissionMode == k8sJobMode {
		observed.submitter = ""
		if a.submitter != nil {
			pods = sim.ByController[corev1.Pod](a.w)[a.submitter.UID]
			if end := batchjob.End(a.submitter); end != nil {
				observed.submitter = end.Type
			}
		}
		started = firstStart(pods)
	}
	switch known := a.Status.RayJobInfo.StartTime; {
	case !a.cluster.headIsReady() && known != nil && !observed.progress.isFinal() && !a.Spec.Suspend:
		a.w.RefuseWithoutPods(a.rayJob, lostHead)
	case !a.cluster.headIsReady():
		// Ray does not answer, so keep the last known progress.
	case known != nil:
		program, _ := a.program()
		observed.progress = progressOf(program, a.w.Now().Sub(known.Time))
		if program.Ends {
			a.w.Reached(known.Add(program.After)) // Sets the timer for the job's end.
		}
	case !started.IsZero():
		sim.UpdateStatus(a.w, a.rayJob, func(j *rayJob) { j.Status.RayJobInfo.StartTime = new(metav1.NewTime(started)) })
	}
	for _, pod := range pods {
		if observed.progress.isFinal() && pod.Status.Phase == corev1.PodRunning {
			sim.Update(a.w, pod, func(p *corev1.Pod) { p.Annotations = labels.Merge(p.Annotations, succeedAtOnce) })
		}
	}
	return observed
}

func (a attempt) advance(observed observation) {
	next, reason := nextStage(a.Status.Stage, a.Spec.Suspend, observed)
	if next == stageFailed && observed.submitter == batchv1.JobComplete && a.w.HasFault(failureAsSuccess) {
		next, reason = stageComplete, ""
	}
	sim.UpdateStatus(a.w, a.rayJob, func(j *rayJob) {
		j.Status.JobStatus = cmp.Or(observed.progress, j.Status.JobStatus)
		if next != j.Status.Stage {
			j.enter(next, reason, metav1.NewTime(a.w.Now()))
		}
	})
}

func (j *rayJob) enter(next stage, reason string, now metav1.Time) {
	status := &j.Status
	status.Stage, status.Reason = next, reason
	switch next {
	case stageInitializing:
		status.StartTime = &now
		status.JobID = cmp.Or(j.Spec.JobID, j.Name+"-"+rand.String(5))
		status.RayClusterName = cmp.Or(j.Spec.ClusterSelector[clusterLabel], j.Name+"-"+rand.String(5))
	case stageRunning:
		status.DashboardURL = fmt.Sprintf("%s.%s.svc.cluster.local:%d", headService(status.RayClusterName), j.Namespace, dashboardPort)
	case stageSuspended:
		*status = jobStatus{Stage: next, StartTime: status.StartTime}
	case stageComplete:
		status.EndTime, status.Succeeded = &now, 1
	case stageFailed:
		status.EndTime, status.Failed = &now, 1
	default:
	}
}

// DefaultSubmitter returns the template of the submitter pod for a RayJob without a submitterPodTemplate. image is the head's image.
func DefaultSubmitter(image string) *corev1.PodTemplateSpec {
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers: []corev1.Container{{
			Name: "ray-job-submitter", Image: image,
			Resources: corev1.ResourceRequirements{Requests: amounts("500m", "200Mi"), Limits: amounts("1", "1Gi")},
		}},
	}}
}

// ensureSubmitter creates the submitter Job if the submission mode needs one. It reports false if that Job is needed and still missing.
func (a attempt) ensureSubmitter() bool {
	if a.Spec.SubmissionMode != k8sJobMode || a.submitter != nil {
		return true
	}
	if a.Spec.Suspend || !a.cluster.Spec.isValid() {
		return false
	}
	template := cmp.Or(a.Spec.SubmitterPodTemplate, DefaultSubmitter(a.cluster.Spec.Head.Template.Spec.Containers[0].Image))
	_, err := sim.Create(a.w, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: a.Name, Namespace: a.Namespace, OwnerReferences: a.w.ControlledBy(a.rayJob)},
		Spec:       batchv1.JobSpec{BackoffLimit: cmp.Or(a.Spec.SubmitterConfig.BackoffLimit, new(int32(2))), Template: *template},
	})
	return err == nil
}
