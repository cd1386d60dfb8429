package replayer

import (
	"context"
	"errors"
	"slices"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// Prepare waits until the queues are active. It then spares Kueue the work that decides nothing, which would be most of a replay's time.
func (k *Kueue) Prepare(ctx context.Context, session *engine.Session) error {
	// Kueue collects changes for a second or more before it acts on them, and a queue needs a few such rounds.
	settle := func() error { return session.Sleep(ctx, 10*k.Timing().Retry) }
	if err := settle(); err != nil {
		return err
	}
	if err := errors.Join(k.stopCertificateUpdates(ctx, session), narrowWebhooks(ctx, session), k.freezeQueueStatus(ctx, session)); err != nil {
		return err
	}
	return settle()
}

// freezeQueueStatus keeps Kueue from writing the counts in its queues' status, which it does about six times for each job.
// Without the status subresource the API server answers NotFound, and Kueue ignores that. It admits by its own cache, and reads only the condition Active.
// That has been checked in its source only for some releases, so any other keeps its status.
func (k *Kueue) freezeQueueStatus(ctx context.Context, session *engine.Session) error {
	if !k.isAtLeast("v0.17.0") || k.isAtLeast("v0.20.0-0") {
		return nil
	}
	resources := []string{"clusterqueues", "cohorts"}
	// Admission fair sharing does keep its accounts in the LocalQueues.
	if k.config.AdmissionFairSharing == nil {
		resources = append(resources, "localqueues")
	}
	for _, resource := range resources {
		crd, err := session.Client().Get(ctx, kube.CRD, "", resource+"."+kueue.Group)
		if err != nil {
			return err
		}
		for _, version := range kube.Entries(crd, "spec", "versions") {
			delete(version.Object, "subresources")
		}
		if err := session.Patch(ctx, crd, map[string]any{"spec": map[string]any{"versions": kube.Field[any](crd, "spec", "versions")}}); err != nil {
			return err
		}
	}
	return nil
}

// stopCertificateUpdates keeps Kueue from writing its certificate into its CRDs again every ten hours, which takes the API server a second.
// Kueue does not do so while the certificate's Secret is being deleted, and a finalizer keeps the Secret in that state.
func (k *Kueue) stopCertificateUpdates(ctx context.Context, session *engine.Session) error {
	secret := kube.NewObject(kube.Secret, k.Profile.Components[kueue.Name].Namespace, "kueue-webhook-server-cert")
	err := session.Patch(ctx, secret, map[string]any{"metadata": map[string]any{"finalizers": []any{"seatrial.test/replay"}}})
	if err != nil {
		return ctrlclient.IgnoreNotFound(err)
	}
	return session.Delete(ctx, secret)
}

// narrowWebhooks keeps only the webhooks that see a new Job or Workload. The others would check Kueue's own updates, and find that a pod belongs to a Job.
func narrowWebhooks(ctx context.Context, session *engine.Session) error {
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		configurations, err := session.Client().List(ctx, kube.Scope{Kind: kube.KindOf("admissionregistration.k8s.io/v1", kind)})
		if err != nil {
			return err
		}
		for _, configuration := range configurations {
			changes := lists.Map(kube.Entries(configuration, "webhooks"), func(webhook *kube.Object) any {
				rules := []any{}
				for _, rule := range kube.Entries(webhook, "rules") {
					if resources := kube.Field[[]any](rule, "resources"); slices.Contains(resources, "jobs") || slices.Contains(resources, "workloads") {
						rule.Object["operations"], rules = []any{"CREATE"}, append(rules, rule.Object)
					}
				}
				if len(rules) == 0 {
					return map[string]any{"name": webhook.Object["name"], "$patch": "delete"}
				}
				return map[string]any{"name": webhook.Object["name"], "rules": rules}
			})
			if err := session.Patch(ctx, configuration, map[string]any{"webhooks": changes}); err != nil {
				return err
			}
		}
	}
	return nil
}
