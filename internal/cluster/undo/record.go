package undo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// RecordLabel marks a Secret that holds a Record. Its value is the run that has changed the object.
const RecordLabel = "seatrial.test/record-of"

const recordKey = "record"

// Record says how to undo the changes to an object of any kind, even its deletion.
// It is stored in a Secret, because the object may be one. The Secret is in the object's namespace, if it has one.
type Record struct {
	// Original is the object before the first change.
	Original *kube.Object `json:"original"`
	// Patch is a merge patch that undoes the changes. It leaves alone the fields that others have changed since.
	Patch json.RawMessage `json:"patch"`

	secret *kube.Object
}

// NewRecord returns the empty record of an object. namespace is where the record of a cluster-scoped object is stored.
func NewRecord(object *kube.Object, run, namespace string) (*Record, error) {
	original, err := Original(object)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("seatrial-%s-%.8x", run, sha256.Sum256(fmt.Append(nil, kube.KeyOf(object))))
	secret := kube.NewObject(kube.Secret, cmp.Or(object.GetNamespace(), namespace), name)
	secret.SetLabels(map[string]string{RecordLabel: run})
	return &Record{Original: original.DeepCopy(), Patch: json.RawMessage("{}"), secret: secret}, nil
}

// ReadRecord returns the record in a Secret that has RecordLabel.
func ReadRecord(secret *kube.Object) (*Record, error) {
	r := &Record{secret: secret}
	data, err := base64.StdEncoding.DecodeString(kube.Field[string](secret, "data", recordKey))
	if err == nil {
		err = json.Unmarshal(data, r)
	}
	if err == nil && r.Original == nil {
		err = errors.New("it describes no object")
	}
	if err != nil {
		return nil, fmt.Errorf("the record in %s: %w", kube.Describe(secret), err)
	}
	return r, nil
}

// Add stores how to undo one more change, and must be called before that change is made. after is nil for a deletion.
func (r *Record) Add(ctx context.Context, client *kube.Client, before, after *kube.Object) error {
	if after != nil {
		back, err := diff(content(after), content(before))
		if err != nil {
			return err
		}
		if r.Patch, err = jsonpatch.MergeMergePatches(back, r.Patch); err != nil {
			return err
		}
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	r.secret.Object["data"] = map[string]any{recordKey: base64.StdEncoding.EncodeToString(data)}
	if _, err = client.Create(ctx, r.secret); apierrors.IsAlreadyExists(err) {
		_, err = client.Merge(ctx, r.secret, map[string]any{"data": r.secret.Object["data"]})
	}
	return err
}

// content returns an object without the fields that the API server manages.
func content(object *kube.Object) *kube.Object {
	object = object.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object
}

// Restore undoes the changes, and then deletes the record. It can be called again after an error.
func (r *Record) Restore(ctx context.Context, client *kube.Client) error {
	if err := r.restoreObject(ctx, client); err != nil {
		return fmt.Errorf("cannot restore %s, whose old value stays in %s: %w", kube.Describe(r.Original), kube.Describe(r.secret), err)
	}
	return client.Delete(ctx, r.secret)
}

func (r *Record) restoreObject(ctx context.Context, client *kube.Client) error {
	resource, err := client.ResourceOf(r.Original)
	if err != nil {
		return err
	}
	current, err := resource.Get(ctx, r.Original.GetName(), metav1.GetOptions{})
	if err == nil && current.GetUID() != r.Original.GetUID() && origin.HasRunsLabel(current) {
		// The scenario has put its own object in the place of the deleted one.
		if err := client.Remove(ctx, current); err != nil {
			return err
		}
		return r.recreate(ctx, client)
	}
	switch {
	case apierrors.IsNotFound(err):
		return r.recreate(ctx, client)
	case err != nil:
		return err
	case r.Original.GroupVersionKind() == kube.Pod && (current.GetDeletionTimestamp() != nil || current.GetUID() != r.Original.GetUID()):
		return nil
	case current.GetDeletionTimestamp() != nil:
		return errors.New("it is still being deleted")
	}
	patch := r.Patch
	if current.GetUID() != r.Original.GetUID() {
		// Its controller has made a new one, which lacks what users had set on the old one.
		if patch, err = diff(settable(current), settable(r.Original)); err != nil {
			return err
		}
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(patch, &fields); err != nil || len(fields) == 0 {
		return err
	}
	if fields["status"] != nil {
		if _, err := resource.Patch(ctx, current.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status"); ctrlclient.IgnoreNotFound(err) != nil {
			return err
		}
	}
	_, err = resource.Patch(ctx, current.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// settable returns the content of an object without its status, and without the owners and addresses that a new object gets anew.
func settable(object *kube.Object) *kube.Object {
	object = content(object)
	for _, path := range [][]string{{"status"}, {"metadata", "ownerReferences"}, {"metadata", "finalizers"}, {"spec", "clusterIP"}, {"spec", "clusterIPs"}} {
		unstructured.RemoveNestedField(object.Object, path...)
	}
	return object
}

// recreate creates a deleted object again. It leaves one with a generated name to its controller, which makes another.
func (r *Record) recreate(ctx context.Context, client *kube.Client) error {
	if r.Original.GetGenerateName() != "" && metav1.GetControllerOf(r.Original) != nil {
		return nil
	}
	object := content(r.Original)
	delete(object.Object, "status")
	_, err := client.Create(ctx, object)
	return err
}
