package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
)

// WaitForRollouts waits for each Deployment among a component's applied objects.
func WaitForRollouts(ctx context.Context, client *kube.Client, namespace string, applied []*kube.Object) error {
	for _, object := range lists.Filter(applied, isDeployment) {
		if err := WaitForRollout(ctx, client, kube.NewObject(kube.Deployment, cmp.Or(object.GetNamespace(), namespace), object.GetName())); err != nil {
			return err
		}
	}
	return nil
}

// WaitForRollout waits until all of a Deployment's pods are of its latest template, and ready.
func WaitForRollout(ctx context.Context, client *kube.Client, deployment *kube.Object) error {
	return client.WaitFor(ctx, kube.ScopeOf(deployment), func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "", fmt.Errorf("there is no %s", kube.Describe(deployment))
		}
		status := func(name string) int64 { return kube.Field[int64](found[0], "status", name) }
		wanted := kube.Field[int64](found[0], "spec", "replicas")
		if status("observedGeneration") < found[0].GetGeneration() || status("replicas") != wanted || status("updatedReplicas") != wanted || status("readyReplicas") != wanted {
			return fmt.Sprintf("%s has %d of %d pods ready%s", kube.Describe(deployment), status("readyReplicas"), wanted, replicaFailure(found[0])), nil
		}
		return "", nil
	})
}

// WaitForJobs waits until those of a component's applied Jobs that it lists have succeeded. A Job that is gone counts too, because it may have a time to live.
func WaitForJobs(ctx context.Context, client *kube.Client, c *component.Component, applied []*kube.Object) error {
	for _, job := range jobsAmong(applied, c.Profile.Namespace) {
		if !c.HasJob(job.GetName()) {
			continue
		}
		err := client.WaitFor(ctx, kube.ScopeOf(job), func(found []*kube.Object) (string, error) {
			switch {
			case len(found) == 0 || kube.IsTrue(found[0], string(batchv1.JobComplete)):
				return "", nil
			case kube.IsTrue(found[0], string(batchv1.JobFailed)):
				return "", fmt.Errorf("%s has failed: %s", kube.Describe(job), kube.ConditionOf(found[0], string(batchv1.JobFailed)).Message)
			}
			return kube.Describe(job) + " has not finished", nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// WaitForDNS waits until the cluster's DNS Service has a ready endpoint.
func WaitForDNS(ctx context.Context, client *kube.Client) error {
	defer progress.Waitingf("waiting for the cluster's DNS")()
	scope := kube.Scope{
		Kind: kube.KindOf("discovery.k8s.io/v1", "EndpointSlice"), Namespace: metav1.NamespaceSystem, Labels: discoveryv1.LabelServiceName + "=kube-dns",
	}
	return client.WaitFor(ctx, scope, func(found []*kube.Object) (string, error) {
		for _, object := range found {
			slice, err := kube.Typed[discoveryv1.EndpointSlice](object)
			if err != nil || slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready }) {
				return "", err
			}
		}
		return "the Service kube-dns has no ready endpoint", nil
	})
}

// replicaFailure returns the reason why a Deployment's pods cannot be created, or "".
func replicaFailure(object *kube.Object) string {
	if failure := kube.ConditionOf(object, string(appsv1.DeploymentReplicaFailure)); failure.Type != "" {
		return ": " + failure.Message
	}
	return ""
}

// WaitUntilReady runs a component's readiness probes, and then those of its hooks. It retries each probe until it succeeds.
func WaitUntilReady(ctx context.Context, probe hook.Probe, c *component.Component, hooks []hook.Hook) error {
	for _, declared := range c.Ready {
		if err := kube.Retry(ctx, func() error { return try(ctx, probe, declared, c.Vars(probe.Profile)) }); err != nil {
			return err
		}
	}
	for _, h := range hooks {
		if h.Ready == nil {
			continue
		}
		if err := kube.Retry(ctx, func() error { return h.Ready(ctx, probe) }); err != nil {
			return err
		}
	}
	return nil
}

func try(ctx context.Context, probe hook.Probe, declared component.Probe, vars expr.Vars) error {
	template := declared.Create
	if template == nil {
		template = declared.Get
	}
	fields, err := expr.Render(template, vars)
	if err != nil {
		return err
	}
	object := &kube.Object{Object: fields.(map[string]any)}
	check := func(current *kube.Object) (missing string, err error) {
		// Treat an evaluation error as not ready, because the controller may not yet have written the fields that the check reads.
		switch passes, err := declared.Passes(current.Object, vars); {
		case err != nil:
			return fmt.Sprintf("%s is not ready: %v", kube.Describe(current), err), nil
		case !passes:
			return fmt.Sprintf("%s is not ready: this is false: %s", kube.Describe(current), declared.Check), nil
		}
		return "", nil
	}
	if declared.Create != nil {
		object.SetName(hook.CanaryName())
		object.SetNamespace(cmp.Or(object.GetNamespace(), probe.Namespace))
		return probe.Try(ctx, object, check)
	}
	current, err := probe.Client.Get(ctx, object.GroupVersionKind(), cmp.Or(object.GetNamespace(), probe.Namespace), object.GetName())
	if err != nil {
		return err
	}
	if missing, _ := check(current); missing != "" {
		return errors.New(missing)
	}
	return nil
}

const policyCanary = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: seatrial-canary}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {seatrial.test/canary: policy}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: seatrial-canary}
spec: {policyName: seatrial-canary, validationActions: [Deny]}
`

// WaitForPolicies returns once the admission policies among some applied objects are in force.
// It waits until a newer canary policy is enforced. The API server loads policies in batches, so it has then loaded the earlier ones too.
func WaitForPolicies(ctx context.Context, client *kube.Client, applied []*kube.Object) error {
	if !slices.ContainsFunc(applied, func(o *kube.Object) bool { return strings.HasSuffix(o.GetKind(), "AdmissionPolicyBinding") }) {
		return nil
	}
	canary, err := manifests.Parse("the canary policy", []byte(policyCanary))
	if err != nil {
		return err
	}
	if err := Apply(ctx, client, "", canary); err != nil {
		return err
	}
	refused := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: hook.CanaryName(), Labels: map[string]string{"seatrial.test/canary": "policy"}}}
	return kube.Retry(ctx, func() error {
		_, err := client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, refused, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsInvalid(err) {
			return nil
		}
		return cmp.Or(err, errors.New("the admission policies are not in force"))
	})
}
