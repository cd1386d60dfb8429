package catalog

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/fakes/yunikorn"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func init() {
	// It is installed last, or its admission controller would take over the other components' pods.
	register(99, &component.Component{
		Name:      "yunikorn",
		Profile:   profile.Component{Release: profile.Release{Version: "1.9.0"}, Namespace: "yunikorn", Deployment: "yunikorn-scheduler"},
		Model:     yunikorn.Model,
		Process:   &component.Process{Adapt: adaptYuniKorn},
		Works:     yuniKornWorks,
		Bystander: map[string]string{yunikorn.EnableAnnotation: "false"},
		Summaries: []component.Summary{{Kind: kube.Pod, Settled: settledPlaceholder}},
	})
}

// adaptYuniKorn cannot keep it to loopback: its REST API is on port 9080 of all addresses, and no setting moves it.
func adaptYuniKorn(_ context.Context, launch *component.Launch) error {
	progress.Say("YuniKorn serves its REST API on port 9080 of every address; a network namespace keeps that private")
	launch.Env["NAMESPACE"] = launch.Profile.Components["yunikorn"].Namespace
	return nil
}

// yuniKornWorks waits until a small pod is bound. The scheduler has no readiness probe, and is Ready before it has recovered.
func yuniKornWorks(ctx context.Context, probe component.Probe) error {
	canary, err := kube.Untyped(kube.Pod, yuniKornCanary(probe))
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

// waitsBehindAnother excuses a canary that YuniKorn has tried and found no node for. It reserves a node for
// an older pod that waits for room, and on a small cluster that leaves none for the canary.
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
	return slices.ContainsFunc(kube.Field[[]any](pod, "status", "conditions"), func(condition any) bool {
		fields, _ := condition.(map[string]any)
		return fields["reason"] == corev1.PodReasonUnschedulable
	})
}

func yuniKornCanary(probe component.Probe) *corev1.Pod {
	name := component.CanaryName()
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: probe.Namespace, Labels: map[string]string{yunikorn.ApplicationKey: name}},
		Spec: corev1.PodSpec{
			SchedulerName: yunikorn.SchedulerName, NodeSelector: probe.Profile.NodeSelector, Tolerations: probe.Profile.Tolerations,
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64), AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name: "canary", Image: probe.Profile.Images["base"], Command: []string{"true"}, Resources: corev1.ResourceRequirements{Requests: size},
			}},
		},
	}
}

// settledPlaceholder names a placeholder by its group, since its own name ends in random letters.
func settledPlaceholder(pod *kube.Object) map[string]any {
	if !yunikorn.IsPlaceholder(pod) {
		return nil
	}
	return map[string]any{
		"name":  "placeholder/" + pod.GetLabels()[yunikorn.ApplicationKey] + "/" + pod.GetAnnotations()[yunikorn.GroupAnnotation],
		"state": kube.Field[string](pod, "status", "phase"),
	}
}
