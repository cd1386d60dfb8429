package manifests

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The functions in this file read manifests that are installed as they are: those of a component, and a suite's CRDs.
// Unlike Read, they keep the order of the objects and any duplicates, and accept everything that kubectl accepts.

// Parse returns the objects in the content of a file. The name is used in errors.
func Parse(name string, data []byte) (objects []*unstructured.Unstructured, _ error) {
	documents, err := yamlfile.ReadLeniently(name, data)
	if err != nil {
		return nil, err
	}
	for _, document := range yamlfile.UnwrapLists(documents) {
		object, err := convert(document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// ParseFolder parses the YAML and JSON files of a folder. The name is used in errors.
func ParseFolder(name string, folder fs.FS, recursive bool) (objects []*unstructured.Unstructured, _ error) {
	err := fs.WalkDir(folder, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && !recursive:
			return fs.SkipDir
		case entry.IsDir() || !hasManifestExtension(file):
			return nil
		}
		data, err := fs.ReadFile(folder, file)
		if err != nil {
			return err
		}
		parsed, err := Parse(path.Join(name, file), data)
		objects = append(objects, parsed...)
		return err
	})
	return objects, err
}

// Kustomize builds the kustomization in a folder.
func Kustomize(folder string) ([]*unstructured.Unstructured, error) {
	return (&build{folder: Path{OnDisk: folder, Shown: folder}}).objects()
}

// KustomizeInline builds a kustomization that is in no file, with these absolute paths as its resources.
func KustomizeInline(kustomization map[string]any, resources []string) (_ []*unstructured.Unstructured, err error) {
	// Build in the root folder, because kustomize needs a folder that is not inside any resource, and resource paths that are relative to it.
	top := filepath.VolumeName(os.TempDir()) + string(filepath.Separator)
	relative := make([]string, len(resources))
	for i, resource := range resources {
		if relative[i], err = filepath.Rel(top, resource); err != nil {
			return nil, err
		}
	}
	kustomization = maps.Clone(kustomization)
	kustomization["resources"] = relative
	data, err := json.Marshal(kustomization)
	if err != nil {
		return nil, err
	}
	return (&build{folder: Path{OnDisk: top, Shown: top}, virtual: map[string][]byte{konfig.DefaultKustomizationFileName(): data}}).objects()
}

func (b *build) objects() ([]*unstructured.Unstructured, error) {
	b.isVerbatim = true
	if b.run(); b.err == nil {
		return Parse(b.folder.Shown, b.output)
	}
	for _, name := range b.read {
		// Prefer this error to the one from kustomize, because it has a line number.
		if _, err := yamlfile.ReadLeniently(name, b.contents[name]); err != nil && mentions(name, "apiversion") {
			return nil, err
		}
	}
	return nil, fmt.Errorf("kustomize: %w", b.err)
}
