package install

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// remembered returns what read returns, but keeps the manifests of a released Go module in the cache.
// They cannot change, finding them needs Go, and kustomize needs seconds for large CRDs.
func remembered(source profile.Source, release profile.Release, read func() ([]*kube.Object, error)) ([]*kube.Object, error) {
	isReleased := source.Module != "" && release.Source == "" && build.IsFixed(release.Version)
	// A chart's objects also depend on the cluster and on values that may be secret. What a URL serves can change.
	if !isReleased || source.Chart != "" || slices.ContainsFunc(source.Manifests, profile.IsURL) {
		return read()
	}
	key, err := json.Marshal(source)
	if err != nil {
		return nil, err
	}
	entry := fmt.Sprintf("manifests-%s@%s-%.8x", source.Module, release.Version, sha256.Sum256(key))
	if objects, found := cache.Load[[]*kube.Object](entry); found {
		return objects, nil
	}
	objects, err := read()
	if err != nil {
		return nil, err
	}
	return objects, cache.Store(entry, objects)
}
