package driver

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

const (
	managerComponent = "{name: mine, namespace: system, controllers: [{deployment: manager, local: {omit: [NetworkPolicy]}}]}"
	managerManifest  = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: system}
spec:
  replicas: 3
  template:
    metadata: {labels: {app: manager}}
    spec:
      nodeSelector: {pool: system}
      containers: [{name: c, resources: {requests: {cpu: 2}}}]
---
`
)

// localize returns the localized manifests by KIND/NAME.
func localize(t *testing.T, manifests string) map[string]*kube.Object {
	t.Helper()
	objects, err := Localize(testcomponent.Load(t, managerComponent, nil), parse(t, manifests))
	require.NoError(t, err)
	byName := map[string]*kube.Object{}
	for _, object := range objects {
		byName[object.GetKind()+"/"+object.GetName()] = object
	}
	return byName
}

func typed[T any](t *testing.T, object *kube.Object) *T {
	t.Helper()
	require.NotNil(t, object)
	value, err := kube.Typed[T](object)
	require.NoError(t, err)
	return value
}

func TestLocalizeBindsEachDeploymentAndMarksOnlyControllers(t *testing.T) {
	objects := localize(t, managerManifest+strings.ReplaceAll(managerManifest, "manager", "dashboard"))
	for name, mark := range map[string]string{"manager": "mine.0", "dashboard": ""} {
		deployment := typed[appsv1.Deployment](t, objects["Deployment/"+name])
		assert.Equal(t, int32(1), *deployment.Spec.Replicas, name)
		assert.Equal(t, corev1.PodSpec{NodeName: NodeName, Containers: []corev1.Container{{Name: "c"}}}, deployment.Spec.Template.Spec, name)
		assert.Equal(t, mark, deployment.Labels[kube.ControllerLabel], name)
		assert.Equal(t, mark, deployment.Spec.Template.Labels[kube.ControllerLabel], name)
	}
}

func TestLocalizeLeavesOutWhatCannotWork(t *testing.T) {
	objects := localize(t, `
apiVersion: v1
kind: List
items:
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}}
  - {apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: a}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}`)
	assert.Equal(t, []string{"ServiceAccount/a"}, slices.Collect(maps.Keys(objects)))
}

func TestWebhooksSpareTheControllers(t *testing.T) {
	objects := localize(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: a}
webhooks:
  - name: all
  - {name: some, objectSelector: {matchLabels: {team: a}, matchExpressions: [{key: skip, operator: DoesNotExist}]}}`)
	webhooks := typed[admissionv1.MutatingWebhookConfiguration](t, objects["MutatingWebhookConfiguration/a"]).Webhooks
	assert.Equal(t, "!"+kube.ControllerLabel, metav1.FormatLabelSelector(webhooks[0].ObjectSelector))
	assert.Equal(t, "!"+kube.ControllerLabel+",!skip,team=a", metav1.FormatLabelSelector(webhooks[1].ObjectSelector))
}

func TestCertificatesAreIssuedAndTrusted(t *testing.T) {
	objects := localize(t, `
apiVersion: v1
kind: List
items:
  - {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving, namespace: system}, spec: {secretName: certs, dnsNames: [hook.system.svc]}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: asks, annotations: {cert-manager.io/inject-ca-from: system/serving}}
    webhooks: [{clientConfig: {}}]
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: other}, webhooks: [{clientConfig: {}}]}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: asks, annotations: {cert-manager.io/inject-ca-from: system/serving}}
    spec: {conversion: {webhook: {clientConfig: {}}}}`)
	assert.NotContains(t, objects, "Certificate/serving")
	secret := typed[corev1.Secret](t, objects["Secret/certs"])
	assert.Equal(t, "system", secret.Namespace)
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	require.NoError(t, err)
	for _, name := range []string{"ValidatingWebhookConfiguration/asks", "CustomResourceDefinition/asks"} {
		bundle, err := base64.StdEncoding.DecodeString(clientConfigs(objects[name])[0]["caBundle"].(string))
		require.NoError(t, err)
		roots, err := certutil.NewPoolFromBytes(bundle)
		require.NoError(t, err)
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "hook.system.svc"})
		assert.NoError(t, err, name)
	}
	assert.Empty(t, clientConfigs(objects["ValidatingWebhookConfiguration/other"])[0])
}

func TestWebhookPorts(t *testing.T) {
	const manifests = `
apiVersion: v1
kind: Service
metadata: {name: hook}
spec: {selector: {app: %s}, ports: [%s]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a}
webhooks: [{clientConfig: {service: {%s}}}]
`
	for name, tc := range map[string]struct{ app, ports, called, want string }{
		"the default port":       {"manager", "{port: 443, targetPort: 9443}, {port: 8443, targetPort: 8080}", "name: hook", "9443"},
		"another port":           {"manager", "{port: 443, targetPort: 9443}, {port: 8443, targetPort: 8080}", "name: hook, port: 8443", "8080"},
		"a named port":           {"manager", "{port: 443, targetPort: webhook}", "name: hook", "webhook"},
		"no target port":         {"manager", "{port: 443}", "name: hook", "443"},
		"a Service of others":    {"other", "{port: 443}", "name: hook", ""},
		"a Service nobody calls": {"manager", "{port: 443}", "name: other", ""},
	} {
		t.Run(name, func(t *testing.T) {
			objects := localize(t, managerManifest+fmt.Sprintf(manifests, tc.app, tc.ports, tc.called))
			assert.Equal(t, tc.want, typed[appsv1.Deployment](t, objects["Deployment/manager"]).Spec.Template.Annotations[webhookPortsAnnotation])
		})
	}
}
