package manifests

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// IsKustomization reports whether a file has one of the names that kustomize looks for.
func IsKustomization(file string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file))
}

// build is one kustomization's result.
type build struct {
	folder Path
	// read has the files that it read, under their real paths.
	read   []string
	output []byte
	err    error
}

// readKustomizations builds those that no other one uses, and then reads the files that none has used.
func (s *Set) readKustomizations(folders, files []Path) error {
	var builds []*build
	used := sets.New[string]()
	bases := sets.New[string]()
	for _, folder := range folders {
		b := runKustomize(folder)
		builds = append(builds, b)
		used.Insert(b.read...)
		for _, file := range b.read {
			if IsKustomization(file) && filepath.Dir(file) != realPath(folder) {
				bases.Insert(filepath.Dir(file))
			}
		}
	}
	for _, b := range builds {
		if bases.Has(realPath(b.folder)) {
			continue
		}
		if err := s.addBuild(b); err != nil {
			return err
		}
	}
	for _, file := range files {
		if used.Has(realPath(file)) {
			continue
		}
		isInside := func(folder Path) bool {
			return strings.HasPrefix(file.OnDisk, folder.OnDisk+string(filepath.Separator))
		}
		if err := s.readLoose(file, slices.ContainsFunc(folders, isInside)); err != nil {
			return err
		}
	}
	return nil
}

func runKustomize(folder Path) *build {
	b := &build{folder: folder}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(notingFS{filesys.MakeFsOnDisk(), b}, folder.OnDisk)
	if err == nil {
		b.output, err = resources.AsYaml()
	}
	b.err = err
	return b
}

// notingFS notes the files that kustomize reads, and holds each to the limit of one file.
type notingFS struct {
	filesys.FileSystem
	build *build
}

func (n notingFS) ReadFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := yamlfile.ReadBytes(name, transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err == nil {
		n.build.read = append(n.build.read, name)
	}
	return data, err
}

// addBuild gives the built objects the lines of the files that they came from.
func (s *Set) addBuild(b *build) error {
	var sources []*yamlfile.Node
	for _, name := range b.read {
		inside, err := filepath.Rel(realPath(b.folder), name)
		if err != nil {
			return err
		}
		documents, err := s.parse(b.folder.join(filepath.ToSlash(inside)))
		if err != nil && b.err != nil && mentionsAnObject(b.folder.join(filepath.ToSlash(inside))) {
			// This error has a line, and kustomize's has none.
			return err
		}
		sources = append(sources, documents...)
	}
	if b.err != nil {
		return fmt.Errorf("%s: kustomize: %w", b.folder.Shown, b.err)
	}
	documents, err := yamlfile.Read(b.folder.Shown, bytes.NewReader(b.output))
	if err != nil {
		return err
	}
	for _, document := range documents {
		place(document, sourcesOf(document, sources), yamlfile.Pos{File: b.folder.Shown})
	}
	return s.add(documents)
}

// realPath has no links, like the paths that kustomize uses.
func realPath(at Path) string {
	if resolved, err := filepath.EvalSymlinks(at.OnDisk); err == nil {
		return resolved
	}
	return at.OnDisk
}
