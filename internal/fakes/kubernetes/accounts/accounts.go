// Package accounts is the fake of the controllers that give each namespace its default ServiceAccount and the cluster's certificate.
package accounts

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The objects that every namespace gets.
const (
	DefaultAccount = "default"
	RootCA         = "kube-root-ca.crt"
)

const (
	tokens      = "a Secret of the type kubernetes.io/service-account-token"
	aggregation = "aggregated ClusterRoles, such as admin, edit and view"
)

// Model describes the fake.
var Model = &sim.Model{
	Name: "accounts", ComparedWith: sim.KubernetesRelease,
	Watches:      []kube.Kind{kube.Namespace, kube.ServiceAccount, kube.ConfigMap},
	Writes:       []sim.Writes{{Kind: kube.ConfigMap, MissingFields: []string{"metadata.annotations[kubernetes.io/description]"}}},
	RefusedKinds: []kube.Kind{kube.KindOf("certificates.k8s.io/v1", "CertificateSigningRequest")},
	RefusedUses:  []string{tokens, aggregation},
	Refuses:      refuses,
	Start:        sim.Stateless(pass),
}

func refuses(_ *sim.World, object *kube.Object) string {
	kind := object.GroupVersionKind()
	switch {
	case kind == kube.Secret && kube.Field[string](object, "type") == string(corev1.SecretTypeServiceAccountToken):
		return tokens
	case kind.Group != "rbac.authorization.k8s.io":
	case object.Object["aggregationRule"] != nil:
		return aggregation
	case kube.Field[string](object, "roleRef", "kind") == "ClusterRole" && slices.Contains([]string{"admin", "edit", "view"}, kube.Field[string](object, "roleRef", "name")):
		return aggregation
	}
	return ""
}

func pass(w *sim.World) {
	for _, namespace := range sim.List[corev1.Namespace](w) {
		if namespace.DeletionTimestamp == nil && !w.IsShared(namespace) {
			sim.Ensure(w, newAccount(namespace.Name))
			sim.Ensure(w, newRootCA(w.Client(), namespace.Name))
		}
	}
}

// FillShared creates the default ServiceAccount and the root CA ConfigMap in the namespaces that belong to no world, such as default.
func FillShared(ctx context.Context, client *kube.Client) error {
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: "!" + kube.RunLabel})
	if err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		// An earlier world may have left a terminating namespace, which rejects new objects.
		if namespace.DeletionTimestamp != nil {
			continue
		}
		_, accountErr := client.CoreV1().ServiceAccounts(namespace.Name).Create(ctx, newAccount(namespace.Name), metav1.CreateOptions{})
		_, rootCAErr := client.CoreV1().ConfigMaps(namespace.Name).Create(ctx, newRootCA(client, namespace.Name), metav1.CreateOptions{})
		if err := errors.Join(ctrlclient.IgnoreAlreadyExists(accountErr), ctrlclient.IgnoreAlreadyExists(rootCAErr)); err != nil {
			return err
		}
	}
	return nil
}

func newAccount(namespace string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: DefaultAccount, Namespace: namespace}}
}

func newRootCA(client *kube.Client, namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: RootCA, Namespace: namespace}, Data: map[string]string{"ca.crt": string(client.Config.CAData)}}
}
