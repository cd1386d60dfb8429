package install

import (
	"context"
	"encoding/base64"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/helm"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func readChart(ctx context.Context, c *component.Component, chart, kubernetes string) ([]*kube.Object, error) {
	values, err := json.Marshal(profile.Merge(nil, c.Profile.Install.Values))
	if err != nil {
		return nil, err
	}
	output, err := helm.Template(ctx, helm.Release{Name: c.Name, Namespace: c.Profile.Namespace, Chart: chart, Values: values, Kubernetes: kubernetes})
	if err != nil {
		return nil, err
	}
	return manifests.Parse("the output of "+chart, output)
}

// isOtherHook reports whether an object is a Helm hook that helm install does not create.
func isOtherHook(object *kube.Object) bool {
	return !helm.IsInstalled(object.GetAnnotations()[helm.HookAnnotation])
}

// releaseRecord returns the Secret in which Helm would store a chart's values. kcm reads its own values from that Secret, and loses them without it.
func releaseRecord(c *component.Component, version string) (*kube.Object, error) {
	record, err := json.Marshal(map[string]any{
		"name": c.Name, "namespace": c.Profile.Namespace, "version": 1, "config": c.Profile.Install.Values, "info": map[string]any{"status": "deployed"},
		"chart": map[string]any{"metadata": map[string]any{"apiVersion": "v2", "name": c.Name, "version": version}},
	})
	if err != nil {
		return nil, err
	}
	return kube.Untyped(kube.Secret, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Profile.Namespace, Name: "sh.helm.release.v1." + c.Name + ".v1",
			Labels: map[string]string{"owner": "helm", "name": c.Name, "status": "deployed", "version": "1"},
		},
		Type: "helm.sh/release.v1", Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, record)},
	})
}
