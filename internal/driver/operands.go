package driver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/go-logr/logr"
	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// An operand is a controller whose Deployment an operator creates. The operator would undo any change to that Deployment,
// so a webhook gives its pods to the host instead.

// operandWebhook sorts before other names. The components' own webhooks then see the label that exempts a controller's pod from them.
const operandWebhook = "0-seatrial-operands"

// AdoptOperands makes the host run the pods of the controllers that no manifest has, until the life context ends. It returns once that is in force.
func (h *Host) AdoptOperands(ctx, life context.Context) error {
	// Any user of the machine can connect to the port, so the path is a secret.
	secret, called := "/"+rand.Text(), atomic.Bool{}
	webhook := &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		called.Store(true)
		return h.adopt(request)
	})}
	// Without a logger of its own, the webhook prints a stack trace that asks for a global one.
	handler, err := admission.StandaloneWebhook(webhook, admission.StandaloneOptions{Logger: logr.New(ctrllog.NullLogSink{})})
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle(secret, handler)
	server := httptest.NewUnstartedServer(routes)
	authority := kube.StartTLS(server)
	context.AfterFunc(life, server.Close)
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	_, err = h.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &registration.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: operandWebhook},
		Webhooks: []registration.MutatingWebhook{{
			Name: "operands.seatrial.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
			ClientConfig: registration.WebhookClientConfig{URL: new(server.URL + secret), CABundle: authority}, TimeoutSeconds: new(int32(30)),
			ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: hashLabel, Operator: metav1.LabelSelectorOpExists}, {Key: kube.ControllerLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
			}},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create},
				Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	canary := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: hook.CanaryName(), Labels: map[string]string{hashLabel: "canary"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "canary", Image: "canary"}}},
	}
	return kube.Retry(ctx, func() error {
		_, err := h.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, canary, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if !called.Load() {
			return cmp.Or(err, errors.New("the webhook for the pods of operands is not in force"))
		}
		return nil
	})
}

// adopt labels a new pod of a controller's Deployment, and binds it to the host's node. It leaves any other pod as it is.
func (h *Host) adopt(request admission.Request) admission.Response {
	pod := &corev1.Pod{}
	if err := json.Unmarshal(request.Object.Raw, pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	for _, c := range h.Components {
		for index, controller := range c.Controllers {
			if controller.Namespace != request.Namespace || controller.Deployment != install.DeploymentNameOf(pod) {
				continue
			}
			kube.AddLabels(pod, map[string]string{kube.ControllerLabel: controllerID(c, index)})
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, operandAnnotation, "true")
			bindToHost(&pod.Spec)
			adopted, err := json.Marshal(pod)
			if err != nil {
				return admission.Errored(http.StatusInternalServerError, err)
			}
			return admission.PatchResponseFromRaw(request.Object.Raw, adopted)
		}
	}
	return admission.Allowed("")
}

// operandAnnotation marks the pod of an operand.
const operandAnnotation = "seatrial.test/operand"
