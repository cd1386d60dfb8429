package sim

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Fakes see each custom kind in its stored version only, whichever version a step writes or reads.

// storedKind returns the stored version of a kind, which is the first entry of kinds with the same group and kind name.
func storedKind(kinds []CustomKind, kind kube.Kind) kube.Kind {
	if i := slices.IndexFunc(kinds, func(k CustomKind) bool { return k.Kind.GroupKind() == kind.GroupKind() }); i >= 0 {
		return kinds[i].Kind
	}
	return kind
}

// convert returns an object in another version of its kind. It does not modify the object.
func convert(kinds []CustomKind, object *kube.Object, to kube.Kind) *kube.Object {
	from := object.GroupVersionKind()
	if from == to {
		return object
	}
	converted := object.DeepCopy()
	converted.SetGroupVersionKind(to)
	for _, kind := range kinds {
		if kind.Kind == from && kind.ToStored != nil {
			kind.ToStored(converted)
		}
	}
	for _, kind := range kinds {
		if kind.Kind == to && kind.FromStored != nil {
			kind.FromStored(converted)
		}
	}
	return converted
}

// reportChange passes a change to OnChange in the stored version of its kind, and then in each older version that is in use.
func (l *Loop) reportChange(change kube.Change) {
	config := &l.World.config
	config.OnChange(change)
	for key := range l.olderVersions.Range {
		if older := key.(kube.Kind); older.GroupKind() == change.Object.GroupVersionKind().GroupKind() {
			config.OnChange(kube.Change{Object: convert(config.Kinds, change.Object, older), Deleted: change.Deleted})
		}
	}
}

// reportInVersion passes the world's objects of a kind to OnChange in that version, now and after each later change.
// It does nothing for the stored version.
func (l *Loop) reportInVersion(kind kube.Kind) {
	config := &l.World.config
	stored := storedKind(config.Kinds, kind)
	if stored == kind || config.OnChange == nil {
		return
	}
	if _, already := l.olderVersions.LoadOrStore(kind, true); already {
		return
	}
	for _, object := range l.World.Objects(stored) {
		config.OnChange(kube.Change{Object: convert(config.Kinds, object, kind)})
	}
}

// converter is the conversion webhook of one CRD.
type converter struct {
	kinds  []CustomKind
	called atomic.Bool
}

// registerConversions sets a conversion webhook under url for each CRD whose versions differ, and waits until the API server calls it.
func (h *Webhooks) registerConversions(ctx context.Context, client *kube.Client, model *Model, url string, caBundle []byte) error {
	for _, kind := range model.Kinds {
		if kind.ToStored == nil {
			continue
		}
		resource, _ := meta.UnsafeGuessKindToResource(kind.Kind)
		name := resource.GroupResource().String()
		handler := &converter{kinds: model.Kinds}
		h.Handle("/"+name, handler)
		conversion := apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: new(url + "/" + name), CABundle: caBundle}, ConversionReviewVersions: []string{"v1"},
			},
		}
		if _, err := client.Merge(ctx, kube.NewObject(kube.CRD, "", name), map[string]any{"spec": map[string]any{"conversion": conversion}}); err != nil {
			return err
		}
		if err := kube.Retry(ctx, func() error { return handler.probe(ctx, client, kind) }); err != nil {
			return err
		}
	}
	return nil
}

// probe checks that the API server calls the webhook. It creates an empty object of an older version as a dry run, which needs a conversion.
func (c *converter) probe(ctx context.Context, client *kube.Client, kind CustomKind) error {
	object := kube.NewObject(kind.Kind, metav1.NamespaceDefault, "probe")
	if kind.ClusterScoped {
		object.SetNamespace("")
	}
	resource, err := client.ResourceOf(object)
	if err == nil {
		_, err = resource.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	if c.called.Load() {
		return nil
	}
	return errors.Join(errors.New("the API server does not call the conversion webhook of "+kind.Kind.Kind+" yet"), err)
}

func (c *converter) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	c.called.Store(true)
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(in.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(out, "not a conversion review", http.StatusBadRequest)
		return
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		object := &kube.Object{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
			return
		}
		converted := convert(c.kinds, object, kube.KindOf(review.Request.DesiredAPIVersion, object.GetKind()))
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: converted})
	}
	review.Request, review.Response = nil, response
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(review)
}
