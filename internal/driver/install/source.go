package install

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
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
	type reader struct {
		name string
		read func() ([]byte, error)
	}
	var readers []reader
	if source.Kustomize != "" {
		readers = append(readers, reader{source.Kustomize, func() ([]byte, error) { return kustomize(locate(source.Kustomize)) }})
	}
	if source.Kustomization != nil {
		readers = append(readers, reader{"the kustomization", func() ([]byte, error) { return kustomizeInline(source.Kustomization, locate) }})
	}
	if source.Chart != "" {
		readers = append(readers, reader{source.Chart, func() ([]byte, error) { return helmTemplate(ctx, c, locate(source.Chart), kubernetes) }})
	}
	for _, path := range source.Manifests {
		for _, file := range filesAt(locate(path)) {
			readers = append(readers, reader{file, func() ([]byte, error) { return Fetch(ctx, file) }})
		}
	}
	var objects []*kube.Object
	for _, r := range readers {
		data, err := r.read()
		if err != nil {
			return nil, err
		}
		parsed, err := Parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		objects = append(objects, slices.DeleteFunc(parsed, isOtherHook)...)
	}
	if source.Chart == "" || len(source.Values) == 0 {
		return objects, nil
	}
	record, err := releaseRecord(c, release.Version)
	return append(objects, record), err
}

// baseDir is the folder that a source's paths count from. It is empty if they are absolute.
func baseDir(ctx context.Context, source profile.Source, release profile.Release) (string, error) {
	switch {
	case source.Module == "":
		return "", nil
	case release.Source != "":
		return release.Source, nil
	}
	return build.ModuleDir(ctx, source.Module, release.Version)
}

// kustomizeInline writes the kustomization into a temporary folder. Kustomize takes only relative paths for its resources.
func kustomizeInline(kustomization map[string]any, locate func(string) string) ([]byte, error) {
	workspace, err := process.NewWorkspace()
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	dir, err := filepath.EvalSymlinks(workspace.Dir)
	if err != nil {
		return nil, err
	}
	given, _ := kustomization["resources"].([]any)
	resources := make([]any, len(given))
	for i, resource := range given {
		if resources[i], err = filepath.Rel(dir, locate(fmt.Sprint(resource))); err != nil {
			return nil, err
		}
	}
	data, err := json.Marshal(profile.Merge(kustomization, map[string]any{"resources": resources}))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), data, 0o600); err != nil {
		return nil, err
	}
	return kustomize(dir)
}

func kustomize(dir string) ([]byte, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// filesAt lists the manifests in a folder, and takes anything else for one manifest.
func filesAt(path string) []string {
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	var files []string
	for _, entry := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files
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
