package replayer

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Prepare spares Kueue the work that decides nothing. Call it once the configuration is applied, since that needs all of Kueue's webhooks.
func (k *Kueue) Prepare(ctx context.Context, session *engine.Session) error {
	return errors.Join(k.stopCertificateUpdates(ctx, session), narrowWebhooks(ctx, session))
}

// stopCertificateUpdates keeps Kueue from writing its certificate into its CRDs again every ten hours, which takes the API server a second.
// Kueue does not do so while the certificate's Secret is being deleted, and a finalizer keeps the Secret in that state.
func (k *Kueue) stopCertificateUpdates(ctx context.Context, session *engine.Session) error {
	secret := kube.NewObject(kube.Secret, k.profile.Components["kueue"].Namespace, "kueue-webhook-server-cert")
	err := session.Patch(ctx, secret, map[string]any{"metadata": map[string]any{"finalizers": []any{"seatrial.test/replay"}}})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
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
