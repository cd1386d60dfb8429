package install

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/helm"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// readSource returns the objects of a release's install source.
func readSource(ctx context.Context, c *component.Component, release profile.Release, kubernetes string) ([]*kube.Object, error) {
	source := c.Profile.Install
	base, err := baseDir(ctx, source, release)
	if err != nil {
		return nil, err
	}
	locate := func(path string) string {
		path = c.Locate(path, release)
		if profile.IsURL(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	var objects []*kube.Object
	var problems []error
	add := func(read []*kube.Object, err error) {
		objects, problems = append(objects, slices.DeleteFunc(read, isOtherHook)...), append(problems, err)
	}
	if source.Kustomize != "" {
		add(manifests.Kustomize(locate(source.Kustomize)))
	}
	if source.Kustomization != nil {
		given, _ := source.Kustomization["resources"].([]any)
		resources := lists.Map(given, func(resource any) string { return locate(fmt.Sprint(resource)) })
		add(manifests.KustomizeInline(source.Kustomization, resources))
	}
	if source.Chart != "" {
		add(readChart(ctx, c, locate(source.Chart), kubernetes))
	}
	for _, path := range source.Manifests {
		add(readManifests(ctx, locate(path)))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	if source.Chart == "" || len(source.Values) == 0 {
		return objects, nil
	}
	record, err := releaseRecord(c, release.Version)
	return append(objects, record), err
}

// baseDir returns the folder that a source's paths are relative to, or "" if they are absolute.
func baseDir(ctx context.Context, source profile.Source, release profile.Release) (string, error) {
	switch {
	case source.Module == "":
		return "", nil
	case release.Source != "":
		return release.Source, nil
	}
	return build.ModuleDir(ctx, source.Module, release.Version)
}

// readManifests reads a file, a URL, or the files directly in a folder.
func readManifests(ctx context.Context, location string) ([]*kube.Object, error) {
	if info, err := os.Stat(location); err == nil && info.IsDir() {
		return manifests.ParseFolder(location, os.DirFS(location), false)
	}
	data, err := Fetch(ctx, location)
	if err != nil {
		return nil, err
	}
	return manifests.Parse(location, data)
}

// Fetch reads a file or a URL.
func Fetch(ctx context.Context, location string) ([]byte, error) {
	if !profile.IsURL(location) {
		return os.ReadFile(location)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", location, response.Status)
	}
	return io.ReadAll(response.Body)
}

// remembered returns what read returns, but keeps the manifests of a released Go module in the cache.
// Those manifests cannot change, and reading them is costly, because it needs the go command and kustomize takes seconds on large CRDs.
func remembered(source profile.Source, release profile.Release, read func() ([]*kube.Object, error)) ([]*kube.Object, error) {
	isReleased := source.Module != "" && release.Source == "" && build.IsFixed(release.Version)
	// Do not cache a chart, because it also depends on the cluster and on values that may be secret. Do not cache a URL, because its content can change.
	if !isReleased || source.Chart != "" || slices.ContainsFunc(source.Manifests, profile.IsURL) {
		return read()
	}
	key, err := json.Marshal(source)
	if err != nil {
		return nil, err
	}
	entry := fmt.Sprintf("manifests-%s@%s-%.8x", source.Module, release.Version, sha256.Sum256(key))
	return cache.Remembered(entry, nil, read)
}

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
