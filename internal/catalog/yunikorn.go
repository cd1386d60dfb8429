package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/component"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/profile"
	"github.com/seatrial-k8s/seatrial/internal/sim/yunikorn"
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
	launch.Env["NAMESPACE"] = launch.Profile.Components["yunikorn"].Namespace
	return nil
}

// yuniKornWorks waits until a small pod is bound. The scheduler has no readiness probe, and is Ready before it has recovered.
func yuniKornWorks(ctx context.Context, probe component.Probe) error {
	canary, err := kube.Untyped(kube.Pod, yuniKornCanary(probe))
	if err == nil {
		_, err = probe.Client.Create(ctx, canary)
	}
	if err != nil {
		return err
	}
	seen := probe.Client.Await(ctx, kube.ScopeOf(canary), func(found []*kube.Object) (string, error) {
		switch {
		case len(found) == 0:
			return "", errors.New("the canary pod was deleted")
		case kube.Field[string](found[0], "spec", "nodeName") != "":
			return "", nil
		case kube.Field[string](found[0], "status", "phase") == string(corev1.PodFailed):
			return "", errors.New("YuniKorn rejected a canary pod: " + kube.Field[string](found[0], "status", "message"))
		case isUnschedulable(found[0]):
			return waitsBehindAnother(ctx, probe.Client, found[0])
		}
		return "YuniKorn has not bound a canary pod", nil
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return errors.Join(seen, probe.Client.Remove(ctx, canary))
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
	name := "seatrial-canary-" + rand.String(6)
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m")}
	canary := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: probe.Namespace, Labels: map[string]string{yunikorn.ApplicationKey: name}},
		Spec: corev1.PodSpec{
			SchedulerName: yunikorn.SchedulerName, NodeSelector: probe.Profile.NodeSelector, Tolerations: probe.Profile.Tolerations,
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64), AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name: "canary", Image: probe.Profile.Images["base"], Command: []string{"true"}, Resources: corev1.ResourceRequirements{Requests: size},
			}},
		},
	}
	kube.AddLabels(canary, probe.Labels)
	return canary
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
