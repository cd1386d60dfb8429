package catalog

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/fakes/yunikorn"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// yuniKornIsReady waits until YuniKorn binds a small pod. The scheduler has no readiness probe, so it is Ready before it has recovered its state.
func yuniKornIsReady(ctx context.Context, probe hook.Probe) error {
	assignsUsers, err := probe.Client.AssignsUsers()
	if err != nil {
		return err
	}
	canary, err := kube.Untyped(kube.Pod, yuniKornCanary(probe, assignsUsers))
	if err != nil {
		return err
	}
	return probe.Try(ctx, canary, func(pod *kube.Object) (string, error) {
		switch {
		case kube.Field[string](pod, "spec", "nodeName") != "":
			return "", nil
		case kube.Field[string](pod, "status", "phase") == string(corev1.PodFailed):
			return "", errors.New("YuniKorn rejected a canary pod: " + kube.Field[string](pod, "status", "message"))
		case isUnschedulable(pod):
			return waitsBehindAnother(ctx, probe.Client, pod)
		}
		return "YuniKorn has not bound a canary pod", nil
	})
}

// waitsBehindAnother treats an unschedulable canary as a success if another of YuniKorn's pods is unschedulable too. YuniKorn reserves a node for an older pod
// that does not fit, and on a small cluster that leaves no node for the canary.
func waitsBehindAnother(ctx context.Context, client *kube.Client, canary *kube.Object) (missing string, err error) {
	pods, err := client.List(ctx, kube.Scope{Kind: kube.Pod})
	if slices.ContainsFunc(pods, func(pod *kube.Object) bool {
		return pod.GetUID() != canary.GetUID() && kube.Field[string](pod, "spec", "schedulerName") == yunikorn.SchedulerName && isUnschedulable(pod)
	}) {
		return "", nil
	}
	return "YuniKorn finds no node for a canary pod", err
}

func isUnschedulable(pod *kube.Object) bool {
	return slices.ContainsFunc(kube.Entries(pod, "status", "conditions"), func(c *kube.Object) bool { return c.Object["reason"] == corev1.PodReasonUnschedulable })
}

func yuniKornCanary(probe hook.Probe, clusterAssignsUsers bool) *corev1.Pod {
	name := hook.CanaryName()
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: probe.Namespace, Labels: map[string]string{yunikorn.ApplicationKey: name}},
		Spec: corev1.PodSpec{
			SchedulerName: yunikorn.SchedulerName, NodeSelector: probe.Profile.NodeSelector, Tolerations: probe.Profile.Tolerations,
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64), AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name: "canary", Image: probe.Profile.Images["base"], Command: []string{"true"}, Resources: corev1.ResourceRequirements{Requests: size},
				SecurityContext: probe.Profile.SecurityContext(clusterAssignsUsers),
			}},
		},
	}
}
