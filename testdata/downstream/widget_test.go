package platform

import (
	"github.com/seatrial-k8s/seatrial/e2e"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Widget is the Go type of crds/widget.yaml.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Size              int `json:"size"`
}

func (w *Widget) DeepCopyObject() runtime.Object {
	return &Widget{TypeMeta: w.TypeMeta, ObjectMeta: *w.DeepCopy(), Size: w.Size}
}

func widgetClient(t *e2e.T) client.Client {
	version, scheme := schema.GroupVersion{Group: "example.com", Version: "v1"}, runtime.NewScheme()
	scheme.AddKnownTypes(version, &Widget{})
	metav1.AddToGroupVersion(scheme, version)
	c, err := client.New(t.Config(), client.Options{Scheme: scheme})
	require.NoError(t, err)
	return client.NewNamespacedClient(c, t.Namespace())
}

var widgetGrows = e2e.Feature{
	Name:        "platform/widget-grows",
	Description: "A Widget can be resized.",
	Setup: func(t *e2e.T) {
		require.NoError(t, widgetClient(t).Create(t.Context(), &Widget{ObjectMeta: metav1.ObjectMeta{Name: "one"}, Size: 1}))
	},
	Assess: []e2e.Step{{Name: "an update changes its size", Run: func(t *e2e.T) {
		c, widget := widgetClient(t), &Widget{}
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: "one"}, widget))
		widget.Size++
		require.NoError(t, c.Update(t.Context(), widget))
		assert.Equal(t, 2, widget.Size)
	}}},
	Teardown: func(t *e2e.T) {
		assert.NoError(t, widgetClient(t).Delete(t.Context(), &Widget{ObjectMeta: metav1.ObjectMeta{Name: "one"}}))
	},
}
