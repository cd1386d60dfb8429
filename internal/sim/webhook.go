package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

const (
	configurationName = "seatrial-fakes"
	probeLabel        = "seatrial.test/webhook-probe"
	probeMessage      = "the fakes' webhooks are registered"
)

// Webhook is an admission webhook that the API server really calls. It has Mutate or Validate.
// Both may read the world and must not write to it.
type Webhook struct {
	Name string
	Kind kube.Kind
	// OnUpdate is set if the webhook is called for updates too. It is always called on creation.
	OnUpdate bool
	// WhileStopped keeps the webhook working while the fake is stopped. Set it if the real controller has no such webhook, and so would block nothing.
	WhileStopped bool
	Mutate       func(w *World, object *kube.Object) error
	// Validate checks the object. For a create request, old is nil.
	Validate func(w *World, object, old *kube.Object) error
	// WrappedKinds, if set, returns the kinds that the creator of an object must also be allowed to create.
	WrappedKinds func(object *kube.Object) []kube.Kind
}

// Unmodelled is an error that Validate returns for an object that the fake does not model. The webhook admits the object, but the scenario
// stops at once, so that no step can rely on that result. The string completes the message "the fake NAME does not model ...".
type Unmodelled string

func (u Unmodelled) Error() string { return string(u) }

// Webhooks routes the API server's admission calls to the world that each object belongs to.
type Webhooks struct {
	http.ServeMux
	worlds sync.Map
}

// Add routes the calls about a scenario's objects to its world. The world with the id "" gets all other calls.
func (h *Webhooks) Add(id string, w *World) (remove func()) {
	h.worlds.Store(id, w)
	h.worlds.Store(w.config.Namespace, w)
	return func() {
		h.worlds.Delete(id)
		h.worlds.Delete(w.config.Namespace)
	}
}

// Register tells the API server about the models' webhooks, served at url, and waits until it calls them.
func (h *Webhooks) Register(ctx context.Context, client *kube.Client, models []*Model, url string, caBundle []byte) error {
	var mutating registrationv1.MutatingWebhookConfiguration
	var validating registrationv1.ValidatingWebhookConfiguration
	add := func(model *Model, hook Webhook, selector *metav1.LabelSelector) {
		path := fmt.Sprintf("/%d", len(mutating.Webhooks)+len(validating.Webhooks))
		h.HandleFunc(path, func(out http.ResponseWriter, in *http.Request) { h.serve(out, in, model, hook) })
		resource, _ := meta.UnsafeGuessKindToResource(hook.Kind)
		operations := []registrationv1.OperationType{registrationv1.Create}
		if hook.OnUpdate {
			operations = append(operations, registrationv1.Update)
		}
		entry := registrationv1.ValidatingWebhook{
			Name: hook.Name, ClientConfig: registrationv1.WebhookClientConfig{URL: new(url + path), CABundle: caBundle},
			Rules: []registrationv1.RuleWithOperations{{Operations: operations, Rule: registrationv1.Rule{
				APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource},
			}}},
			ObjectSelector: selector, SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			TimeoutSeconds: new(int32(30)),
		}
		if hook.Mutate == nil {
			validating.Webhooks = append(validating.Webhooks, entry)
			return
		}
		mutating.Webhooks = append(mutating.Webhooks, registrationv1.MutatingWebhook{
			Name: entry.Name, ClientConfig: entry.ClientConfig, Rules: entry.Rules, ObjectSelector: selector,
			SideEffects: entry.SideEffects, AdmissionReviewVersions: entry.AdmissionReviewVersions, TimeoutSeconds: entry.TimeoutSeconds,
		})
	}
	for _, model := range models {
		if err := h.registerConversions(ctx, client, model, url, caBundle); err != nil {
			return err
		}
		for _, hook := range model.Webhooks {
			add(model, hook, nil)
		}
	}
	probes := map[string]func(*World, *kube.Object) error{"validating": nil, "mutating": func(*World, *kube.Object) error { return nil }}
	for webhookType, mutate := range probes {
		hook := Webhook{Name: "probe.seatrial.test", Kind: kube.ConfigMap, Mutate: mutate}
		add(nil, hook, &metav1.LabelSelector{MatchLabels: map[string]string{probeLabel: webhookType}})
	}
	mutating.Name, validating.Name = configurationName, configurationName
	_, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &mutating, metav1.CreateOptions{})
	if err == nil {
		_, err = client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &validating, metav1.CreateOptions{})
	}
	for webhookType := range probes {
		if err == nil {
			err = kube.Retry(ctx, func() error { return probe(ctx, client, webhookType) })
		}
	}
	return err
}

// Unregister undoes Register, except for the conversions in CRDs.
func (*Webhooks) Unregister(ctx context.Context, client *kube.Client) error {
	return errors.Join(
		client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(ctx, configurationName, metav1.DeleteOptions{}),
		client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(ctx, configurationName, metav1.DeleteOptions{}),
	)
}

func probe(ctx context.Context, client *kube.Client, webhookType string) error {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{probeLabel: webhookType}}}
	_, err := client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil && strings.Contains(err.Error(), probeMessage) {
		return nil
	}
	return errors.Join(errors.New("the API server does not call the fakes' webhooks yet"), err)
}

func (h *Webhooks) serve(out http.ResponseWriter, in *http.Request, model *Model, hook Webhook) {
	var review admissionv1.AdmissionReview
	object := &kube.Object{}
	if err := json.NewDecoder(in.Body).Decode(&review); err != nil || review.Request == nil || object.UnmarshalJSON(review.Request.Object.Raw) != nil {
		http.Error(out, "not an admission review", http.StatusBadRequest)
		return
	}
	response := admission.Allowed("")
	switch w := h.worldOf(review.Request.Namespace, object); {
	case model == nil:
		response = admission.Denied(probeMessage)
	case w == nil || w.instance(model.Name) == nil:
	case !w.Running(model.Name) && !hook.WhileStopped:
		http.Error(out, model.Name+" is stopped", http.StatusServiceUnavailable)
		return
	default:
		response = admit(in.Context(), w, model, hook, object, review.Request)
	}
	if err := response.Complete(admission.Request{AdmissionRequest: *review.Request}); err != nil {
		http.Error(out, err.Error(), http.StatusInternalServerError)
		return
	}
	review.Request, review.Response = nil, &response.AdmissionResponse
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(review)
}

func (h *Webhooks) worldOf(namespace string, object *kube.Object) *World {
	for _, key := range []string{namespace, object.GetLabels()[kube.ScenarioLabel], ""} {
		if w, ok := h.worlds.Load(key); ok {
			return w.(*World)
		}
	}
	return nil
}

func admit(ctx context.Context, w *World, model *Model, hook Webhook, object *kube.Object, request *admissionv1.AdmissionRequest) admission.Response {
	if hook.Mutate == nil {
		old := &kube.Object{}
		if old.UnmarshalJSON(request.OldObject.Raw) != nil {
			old = nil
		}
		err := hook.Validate(w, object, old)
		if err == nil && old == nil && hook.WrappedKinds != nil {
			err = checkMayCreate(ctx, w.config.Client, request, hook.WrappedKinds(object))
		}
		if what, unmodelled := errors.AsType[Unmodelled](err); unmodelled {
			w.refuse(model, object, string(what))
		} else if err != nil {
			return admission.Denied(err.Error())
		}
		return admission.Allowed("")
	}
	if err := hook.Mutate(w, object); err != nil {
		return admission.Denied(err.Error())
	}
	mutated, err := object.MarshalJSON()
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, mutated)
}

// checkMayCreate asks the API server whether the request's user may create these kinds in its namespace.
func checkMayCreate(ctx context.Context, client *kube.Client, request *admissionv1.AdmissionRequest, kinds []kube.Kind) error {
	user := request.UserInfo
	for _, kind := range kinds {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		review, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: request.Namespace, Verb: "create", Group: resource.Group, Version: resource.Version, Resource: resource.Resource,
			},
		}}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if !review.Status.Allowed {
			return fmt.Errorf("Forbidden: User %s is not authorized to create %s in %s", user.Username, resource.Resource, request.Namespace) //nolint:staticcheck // Keep the capital letter, because a scenario step may match this exact text.
		}
	}
	return nil
}
