// Package install puts a component onto any cluster, and waits until it works.
package install

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Render returns the objects of a component's install source, with the profile's image, and then our own.
func Render(ctx context.Context, c *component.Component, p profile.Profile) ([]*kube.Object, error) {
	defer progress.Waitingf("reading the manifests of %s", c.Name)()
	objects, err := renderSource(ctx, c)
	if err == nil && c.Manifests != nil {
		var own []*kube.Object
		own, err = c.Manifests(p)
		objects = append(objects, own...)
	}
	if err == nil {
		err = setImage(objects, c)
	}
	if err != nil {
		return nil, fmt.Errorf("components.%s.install: %w", c.Name, err)
	}
	return objects, nil
}

func renderSource(ctx context.Context, c *component.Component) ([]*kube.Object, error) {
	source, base := c.Profile.Install, ""
	if source.Module != "" {
		var err error
		if base, err = ModuleDir(ctx, source.Module, c.Profile.Version); err != nil {
			return nil, err
		}
	}
	locate := func(path string) string {
		if path = strings.ReplaceAll(path, "{version}", c.Profile.Version); strings.Contains(path, "://") {
			return path
		}
		return filepath.Join(base, path)
	}
	var readers []func() ([]byte, error)
	if source.Kustomize != "" {
		readers = append(readers, func() ([]byte, error) { return kustomize(locate(source.Kustomize)) })
	}
	if source.Chart != "" {
		readers = append(readers, func() ([]byte, error) { return helmTemplate(ctx, c, locate(source.Chart)) })
	}
	for _, path := range source.Manifests {
		for _, file := range filesAt(locate(path)) {
			readers = append(readers, func() ([]byte, error) { return fetch(ctx, file) })
		}
	}
	var objects []*kube.Object
	for _, read := range readers {
		data, err := read()
		if err != nil {
			return nil, err
		}
		parsed, err := Parse(data)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// ModuleDir downloads a Go module, and returns its folder.
func ModuleDir(ctx context.Context, module, version string) (string, error) {
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", module+"@"+version)
	download.Dir = os.TempDir()
	out, err := cache.Output(download)
	if err != nil {
		return "", err
	}
	var found struct{ Dir string }
	err = json.Unmarshal(out, &found)
	return found.Dir, err
}

func kustomize(dir string) ([]byte, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// helmTemplate uses Helm only to render, so it never talks to a cluster.
func helmTemplate(ctx context.Context, c *component.Component, chart string) ([]byte, error) {
	helm, err := exec.LookPath("helm")
	if err != nil {
		bin, condaErr := cache.Conda(ctx, "kubernetes-helm")
		if helm = filepath.Join(bin, "helm"); condaErr != nil {
			return nil, fmt.Errorf("a chart needs helm or micromamba on PATH: %w", condaErr)
		}
	}
	values, err := json.Marshal(profile.Merge(nil, c.Profile.Install.Values))
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, helm, "template", "--include-crds", "--skip-tests", "--values=-", "--namespace="+c.Profile.Namespace, "--", c.Name, chart)
	command.Stdin = bytes.NewReader(values)
	return cache.Output(command)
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

func fetch(ctx context.Context, location string) ([]byte, error) {
	if !strings.Contains(location, "://") {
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

// Parse reads manifests as kubectl does.
func Parse(data []byte) ([]*kube.Object, error) {
	var objects []*kube.Object
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Raw) == 0 {
			continue
		}
		object := &kube.Object{}
		if err := object.UnmarshalJSON(document.Raw); err != nil {
			return nil, err
		}
		if !object.IsList() {
			objects = append(objects, object)
			continue
		}
		if err := object.EachListItem(func(item runtime.Object) error { objects = append(objects, item.(*kube.Object)); return nil }); err != nil {
			return nil, err
		}
	}
}
