package install

import (
	"encoding/json"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// released has the objects that were read from released Go modules, by source and version.
var released sync.Map

// remembered returns what read returns, but reads the manifests of a released Go module only once.
// They cannot change, kustomize needs seconds for large CRDs, and each added cluster asks again.
func remembered(source profile.Source, release profile.Release, read func() ([]*kube.Object, error)) ([]*kube.Object, error) {
	// A chart's objects depend on the cluster and the component too.
	if source.Module == "" || release.Source != "" || source.Chart != "" {
		return read()
	}
	key, err := json.Marshal([]any{source, release.Version})
	if err != nil {
		return nil, err
	}
	if known, ok := released.Load(string(key)); ok {
		return copies(known.([]*kube.Object)), nil
	}
	objects, err := read()
	if err != nil {
		return nil, err
	}
	released.Store(string(key), copies(objects))
	return objects, nil
}

func copies(objects []*kube.Object) []*kube.Object {
	copied := make([]*kube.Object, len(objects))
	for i, object := range objects {
		copied[i] = object.DeepCopy()
	}
	return copied
}
