// Package origin tells the objects that a run created or caused from those of other users of the same cluster.
//
// A label proves nothing, because a copy keeps it. The proof is in metadata.managedFields, where the API server records which
// client wrote each field. It does so in the request that creates an object, so a run that is killed at any moment leaves no object
// without that record. The creator of a copy becomes the manager of all its fields, whatever the original's record said.
package origin

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// tools are the clients with which people write objects, by the first word of a manager's name. None is taken for a controller.
var tools = []string{
	"kubectl", "oc", "k9s", "helm", "kustomize", "argocd", "terraform", "hashicorp", "pulumi", "kapp", "velero", "curl", "wget", "python", "mozilla",
}

// editors are the commands of kubectl that only change an object that exists.
var editors = []string{"kubectl-annotate", "kubectl-edit", "kubectl-label", "kubectl-patch", "kubectl-rollout", "kubectl-set"}

func isTool(manager string) bool {
	word, _, _ := strings.Cut(strings.ToLower(manager), "-")
	return slices.Contains(tools, strings.TrimSuffix(word, ".exe"))
}

// HasRunsLabel reports whether Seatrial itself put a run's label on the object. It is false for a copied label.
func HasRunsLabel(object *kube.Object) bool {
	return slices.Contains(managersOf(object, "metadata", "labels", kube.RunLabel), kube.Manager)
}

// IsCopied reports whether a field that only Seatrial writes was written by another client, which must have copied it.
// It is false if the object has no record of who wrote the field.
func IsCopied(object *kube.Object, path ...string) bool {
	managers := managersOf(object, path...)
	return len(managers) > 0 && !slices.Contains(managers, kube.Manager)
}

// IsCopiedByTool reports whether a person's tool copied a run's label to an object. Controllers pass labels on too, and do not count.
func IsCopiedByTool(object *kube.Object) bool {
	// The records are not checked against the creation time, which is virtual in a simulation.
	managers := managersIn(object.GetManagedFields(), "metadata", "labels", kube.ScenarioLabel)
	return !slices.Contains(managers, kube.Manager) && slices.ContainsFunc(managers, isTool)
}

// recordsOf returns an object's managed fields. Velero writes the old records back after it has restored an object, so a record that is
// older than its object counts as Velero's. The margin is needed because the API server stamps a record before admission, and the object after it.
func recordsOf(object *kube.Object) []metav1.ManagedFieldsEntry {
	records := object.GetManagedFields()
	for i, record := range records {
		if record.Time != nil && record.Time.Add(time.Minute).Before(object.GetCreationTimestamp().Time) {
			records[i].Manager = "velero"
		}
	}
	return records
}

// IsWrittenByOthers reports whether an object without an owner has records, and none of them is Seatrial's.
func IsWrittenByOthers(object *kube.Object) bool {
	return len(object.GetOwnerReferences()) == 0 && IsCopied(object)
}

// managersOf returns the clients that wrote a field.
func managersOf(object *kube.Object, path ...string) []string {
	return managersIn(recordsOf(object), path...)
}

func managersIn(records []metav1.ManagedFieldsEntry, path ...string) (managers []string) {
	for _, record := range records {
		fields := fieldsOf(record)
		for _, key := range path {
			fields, _ = fields["f:"+key].(map[string]any)
		}
		if fields != nil {
			managers = append(managers, record.Manager)
		}
	}
	return managers
}

// authorsOf returns the clients that wrote an object's content, such as its spec or data.
// For an object without content, it returns those that wrote its metadata.
func authorsOf(object *kube.Object) []string {
	var ofContent, ofMetadata []string
	for _, record := range recordsOf(object) {
		if record.Subresource != "" {
			continue
		}
		fields := fieldsOf(record)
		delete(fields, "f:metadata")
		delete(fields, "f:status")
		if len(fields) > 0 {
			ofContent = append(ofContent, record.Manager)
		} else {
			ofMetadata = append(ofMetadata, record.Manager)
		}
	}
	if len(ofContent) > 0 {
		return ofContent
	}
	return ofMetadata
}

func referrersOf(object *kube.Object) []string {
	return managersOf(object, "metadata", "ownerReferences")
}

func fieldsOf(record metav1.ManagedFieldsEntry) (fields map[string]any) {
	if record.FieldsV1 != nil {
		_ = json.Unmarshal(record.FieldsV1.GetRawBytes(), &fields)
	}
	return fields
}
