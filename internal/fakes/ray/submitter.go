package ray

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// DefaultSubmitter is the pod that submits a RayJob without a submitterPodTemplate. It has the head's image.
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

// ensureSubmitter reports whether the RayJob has the submitter that its mode needs.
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
