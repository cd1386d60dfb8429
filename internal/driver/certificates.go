package driver

import (
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

const certManagerGroup = "cert-manager.io"

// issueCertificates does cert-manager's work on manifests. It replaces each Certificate with its Secret,
// and injects the CA bundle into the webhooks that request it. It drops all other cert-manager objects.
func issueCertificates(objects []*kube.Object) ([]*kube.Object, error) {
	var result []*kube.Object
	for _, object := range objects {
		switch kind := object.GroupVersionKind(); {
		case kind.Group != certManagerGroup:
			result = append(result, object)
		case kind.Kind == "Certificate":
			secret, err := issue(object)
			if err != nil {
				return nil, err
			}
			injectAuthority(objects, object.GetName(), kube.Field[string](secret, "data", "ca.crt"))
			result = append(result, secret)
		}
	}
	return result, nil
}

func issue(certificate *kube.Object) (*kube.Object, error) {
	names := lists.Map(kube.Field[[]any](certificate, "spec", "dnsNames"), func(name any) string { return fmt.Sprint(name) })
	signed, key, err := kube.SelfSigned(append(names, "localhost")...)
	if err != nil {
		return nil, err
	}
	return kube.Untyped(kube.Secret, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: kube.Field[string](certificate, "spec", "secretName"), Namespace: certificate.GetNamespace()},
		Data:       map[string][]byte{corev1.TLSCertKey: signed, corev1.TLSPrivateKeyKey: key, "ca.crt": signed},
	})
}

func injectAuthority(objects []*kube.Object, certificate, bundle string) {
	for _, object := range objects {
		if path.Base(object.GetAnnotations()[certManagerGroup+"/inject-ca-from"]) != certificate {
			continue
		}
		if object.GroupVersionKind() == kube.APIService {
			kube.Field[map[string]any](object, "spec")["caBundle"] = bundle
		}
		for _, config := range clientConfigs(object) {
			config["caBundle"] = bundle
		}
	}
}
