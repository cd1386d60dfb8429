package catalog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func init() {
	const module = "github.com/ray-project/kuberay/ray-operator"
	size := func(cpu, memory string) map[string]any { return map[string]any{"cpu": cpu, "memory": memory} }
	register(1, &component.Component{
		Name: "kuberay",
		Profile: profile.Component{
			Release:   profile.Release{Version: "v1.8.0", Image: "quay.io/kuberay/operator"},
			Namespace: "default", Deployment: "kuberay-operator",
			Install: profile.Source{Module: module, Kustomize: "config/default"},
		},
		Images: map[string]string{"ray": "rayproject/ray:2.54.0-py311-cpu", "sdk": "python:3.11-slim"},
		Params: map[string]any{"ray": map[string]any{
			"version": "2.54.0", "pip": []any{"torch==2.9.1"}, "sdk": "codeflare-sdk==0.33.1",
			"head": size("250m", "2Gi"), "worker": size("500m", "2Gi"), "submitter": size("100m", "256Mi"),
			"sdkLimits": size("2", "6Gi"), "startTimeout": "10m", "ingressRule": string(ray.Strict),
		}},
		Adapt: func(c *component.Component, to profile.Profile) error {
			rule, err := ingressRule(to)
			c.Model = ray.NewModel(rule)
			return err
		},
		Model:      ray.NewModel(ray.Strict),
		Process:    &component.Process{Package: module, Adapt: adaptKubeRay},
		APIs:       []kube.Kind{ray.RayCluster, ray.RayJob},
		Manifests:  ingressPolicy,
		Works:      kubeRayWorks,
		Summaries:  []component.Summary{{Kind: ray.RayCluster, Settled: settledRayCluster}, {Kind: ray.RayJob, Settled: settledRayJob}},
		Validators: map[string]hook.Validator{"sdk-can-look": sdkCanLook, "sdk-takes-down": sdkTakesDown},
	})
}

func ingressRule(p profile.Profile) (ray.IngressRule, error) {
	rule := ray.IngressRule(kube.Field[string](&kube.Object{Object: p.Params}, "ray", "ingressRule"))
	if rule != ray.Strict && rule != ray.Lenient {
		return rule, fmt.Errorf("params.ray.ingressRule is %q; want %s or %s", rule, ray.Strict, ray.Lenient)
	}
	return rule, nil
}

func ingressPolicy(p profile.Profile) ([]*kube.Object, error) {
	rule, ruleErr := ingressRule(p)
	text, readErr := fixtures.FS.ReadFile("ray/ingress-policy.yaml")
	objects, err := install.Parse(text)
	if err = errors.Join(ruleErr, readErr, err); err != nil {
		return nil, err
	}
	allowUnset := kube.Field[[]any](objects[0], "spec", "variables")[0].(map[string]any)
	allowUnset["expression"] = strconv.FormatBool(rule == ray.Lenient)
	return objects, nil
}

func adaptKubeRay(life context.Context, launch *component.Launch) (err error) {
	launch.Args = append(launch.Args, "--metrics-addr=0", "--health-probe-bind-address=0",
		"--enable-leader-election="+strconv.FormatBool(launch.InPod), "--leader-election-namespace="+launch.Profile.Components["kuberay"].Namespace)
	launch.Env["HTTP_PROXY"], err = ray.ServeDashboard(life, launch.Client)
	return err
}

// kubeRayWorks has the operator give a status to a suspended RayCluster, which starts no pod.
func kubeRayWorks(ctx context.Context, probe component.Probe) error {
	if err := policyIsInForce(ctx, probe); err != nil {
		return err
	}
	return probe.TryStatus(ctx, rayCanary(probe, false), "state")
}

func rayCanary(probe component.Probe, ingress bool) *kube.Object {
	canary := kube.NewObject(ray.RayCluster, probe.Namespace, component.CanaryName())
	canary.Object["spec"] = map[string]any{
		"suspend": true, "headGroupSpec": map[string]any{"enableIngress": ingress, "template": map[string]any{"spec": canaryPodSpec(probe)}},
	}
	return canary
}

func canaryPodSpec(probe component.Probe) map[string]any {
	return map[string]any{"containers": []any{map[string]any{"name": "canary", "image": probe.Profile.Images["base"]}}}
}

// policyIsInForce covers the moment between the creation of our policy and its first use. A cluster without it is left to the scenarios.
func policyIsInForce(ctx context.Context, probe component.Probe) error {
	_, err := probe.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Get(ctx, "ray-ingress", metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil
	}
	exposed := rayCanary(probe, true)
	resource, mappingErr := probe.Client.ResourceOf(exposed)
	if err = errors.Join(err, mappingErr); err != nil {
		return err
	}
	_, err = resource.Create(ctx, exposed, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil || !strings.Contains(err.Error(), "enableIngress") {
		return errors.Join(errors.New("the policy ray-ingress is not in force"), err)
	}
	return nil
}

func settledRayCluster(cluster *kube.Object) map[string]any {
	entry := map[string]any{"state": "Pending", "workers": kube.Field[int64](cluster, "status", "readyWorkerReplicas")}
	switch state := kube.Field[string](cluster, "status", "state"); {
	case state == "ready":
		entry["state"] = "Running"
	case state == "suspended" && kube.Field[bool](cluster, "spec", "suspend"):
		entry["state"] = "Suspended"
	}
	if owner := metav1.GetControllerOfNoCopy(cluster); owner != nil && owner.Kind == ray.RayJob.Kind {
		entry["name"] = owner.Name + "-*"
	}
	return entry
}

func settledRayJob(job *kube.Object) map[string]any {
	entry := map[string]any{"state": "Pending"}
	for key, field := range map[string]string{"state": "jobDeploymentStatus", "job": "jobStatus", "reason": "reason"} {
		if value := kube.Field[string](job, "status", field); value != "" {
			entry[key] = value
		}
	}
	return entry
}
