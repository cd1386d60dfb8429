package install

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
)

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
