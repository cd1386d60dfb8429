// Package origin distinguishes the objects that a run created or caused from the objects of other users of the same cluster.
//
// A label proves nothing, because a copy of an object keeps it. The proof is in metadata.managedFields, where the API server records which client wrote each
// field. The record is written by the request that creates the object, so it exists even if the run is killed right afterwards. Whoever creates a copy becomes
// the manager of all its fields, regardless of the original's managedFields.
package origin

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// tools are the clients that people use to write objects, identified by the first word of the field manager's name. They never count as controllers.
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

// IsCopiedByTool reports whether a tool such as kubectl copied a run's label to an object. A label that a controller passed on does not count.
func IsCopiedByTool(object *kube.Object) bool {
	// Do not use recordsOf, because it compares the entries with the creation time, which is virtual in a simulation.
	managers := managersIn(object.GetManagedFields(), "metadata", "labels", kube.ScenarioLabel)
	return !slices.Contains(managers, kube.Manager) && slices.ContainsFunc(managers, isTool)
}

// recordsOf returns an object's managedFields. Velero restores the old entries with an object, so an entry that is older than its object counts as Velero's.
// The one-minute margin is needed because the API server timestamps an entry before admission, and the object after admission.
func recordsOf(object *kube.Object) []metav1.ManagedFieldsEntry {
	records := object.GetManagedFields()
	for i, record := range records {
		if record.Time != nil && record.Time.Add(time.Minute).Before(object.GetCreationTimestamp().Time) {
			records[i].Manager = "velero"
		}
	}
	return records
}

// IsWrittenByOthers reports whether an object has no owner and has managedFields entries, none of which is Seatrial's.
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
