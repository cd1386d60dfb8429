package manifests

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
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

// build has the options and the result of building one kustomization.
type build struct {
	folder Path
	// read has the real paths of the files that the build read, in order.
	read []string
	// contents has the content of each file in read, because the files of a remote base are deleted after the build.
	contents map[string][]byte
	// skipsPlugins is set if the build leaves out Kueue's chart and the Secrets of KSOPS, for which kustomize would run other programs.
	skipsPlugins bool
	// isVerbatim lifts the limit on the size of a file.
	isVerbatim bool
	// edits are added to the folder's kustomization. They may be nil.
	edits *yamlfile.Node
	// virtual has in-memory files for the folder, by name. If there are any, the folder's kustomization on disk is ignored.
	virtual map[string][]byte
	output  []byte
	err     error
}

// readKustomizations builds the kustomizations that are not bases of other kustomizations. Then it reads the files that no build has used.
func (s *Set) readKustomizations(folders, files []Path) error {
	var builds []*build
	used := sets.New[string]()
	bases := sets.New[string]()
	for _, folder := range folders {
		b := &build{folder: folder, skipsPlugins: s.repository != nil}
		b.run()
		builds = append(builds, b)
		used.Insert(b.read...)
		for _, file := range b.read {
			if IsKustomization(file) && filepath.Dir(file) != realPath(folder) {
				bases.Insert(filepath.Dir(file))
			}
		}
	}
	before := len(s.Files)
	for _, b := range builds {
		if bases.Has(realPath(b.folder)) {
			continue
		}
		if s.repository != nil && b.isComponent() {
			s.components = append(s.components, b)
		} else if err := s.addBuild(b); err != nil {
			return err
		}
	}
	// Mark the files that addBuild recorded as used too. They include the values of Kueue's chart, which kustomize itself has not read.
	for _, file := range s.Files[before:] {
		used.Insert(realPath(file))
	}
	for _, file := range files {
		// Also skip the files of a kustomize Component whose build failed. It has no objects of its own, so the build stops at its first patch.
		if used.Has(realPath(file)) || slices.ContainsFunc(s.components, func(b *build) bool { return b.err != nil && file.isInside(b.folder) }) {
			continue
		}
		if err := s.readLoose(file, slices.ContainsFunc(folders, file.isInside)); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) isComponent() bool {
	if len(b.read) == 0 {
		return false
	}
	kustomization, err := yamlfile.ReadOne(b.read[0], bytes.NewReader(b.contents[b.read[0]]))
	return err == nil && kustomization.Get("kind").Text() == "Component"
}

// addUnusedComponents adds each Component that no delivery has used, as if it were an ordinary kustomization.
func (s *Set) addUnusedComponents() error {
	for _, b := range s.components {
		if s.usedByEdits.Has(realPath(b.folder)) {
			continue
		}
		if err := s.addBuild(b); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) run() {
	b.contents = map[string][]byte{}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(recordingFS{filesys.MakeFsOnDisk(), b}, b.folder.OnDisk)
	if err == nil {
		b.output, err = resources.AsYaml()
	}
	b.err = err
}

// recordingFS records the files that kustomize reads, and enforces the size limit of a file.
type recordingFS struct {
	filesys.FileSystem
	build *build
}

// CleanedAbs is like the embedded file system's method, but also finds virtual files.
func (n recordingFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	if _, isVirtual := n.build.virtual[filepath.Base(name)]; isVirtual && filepath.Dir(name) == realPath(n.build.folder) {
		return filesys.ConfirmedDir(filepath.Dir(name)), filepath.Base(name), nil
	}
	return n.FileSystem.CleanedAbs(name)
}

func (n recordingFS) ReadFile(name string) (data []byte, err error) {
	isOwn := filepath.Dir(name) == realPath(n.build.folder)
	data, isVirtual := n.build.virtual[filepath.Base(name)]
	switch {
	case isOwn && isVirtual:
	case isOwn && n.build.virtual != nil && IsKustomization(name):
		return nil, os.ErrNotExist
	default:
		data, err = n.readFromDisk(name)
	}
	if err == nil && isOwn && n.build.edits != nil && IsKustomization(name) {
		return withEdits(data, n.build.edits)
	}
	return data, err
}

func (n recordingFS) readFromDisk(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data []byte
	if text := transform.NewReader(file, unicode.BOMOverride(transform.Nop)); n.build.isVerbatim {
		data, err = io.ReadAll(text)
	} else {
		data, err = yamlfile.ReadBytes(name, text)
	}
	if err != nil {
		return nil, err
	}
	n.build.read, n.build.contents[name] = append(n.build.read, name), data
	if IsKustomization(name) && n.build.skipsPlugins {
		return withoutPlugins(name, data), nil
	}
	return data, nil
}

// checkout matches the temporary folder into which kustomize fetches a remote base.
var checkout = regexp.MustCompile(`^.*/kustomize-\d+/`)

// pathOf returns the Path of a file that the build has read, and reports whether the file is from a remote base.
func (b *build) pathOf(name string) (_ Path, isRemote bool, _ error) {
	if _, err := os.Stat(name); err != nil {
		return Path{OnDisk: name, Shown: b.folder.Shown + ", remote " + checkout.ReplaceAllString(filepath.ToSlash(name), "")}, true, nil //nolint:nilerr // A missing file came from a remote base.
	}
	inside, err := filepath.Rel(realPath(b.folder), name)
	return b.folder.join(filepath.ToSlash(inside)), false, err
}

// addBuild adds the built objects to the set, with the positions that they have in their source files.
func (s *Set) addBuild(b *build) error {
	var sources []*yamlfile.Node
	// files maps each file's content to its name, to find the files of a configMapGenerator.
	files := map[string]string{}
	for _, name := range b.read {
		file, isRemote, err := b.pathOf(name)
		if err != nil {
			return err
		}
		if !isRemote {
			s.Files = append(s.Files, file)
		}
		files[string(b.contents[name])] = file.Shown
		documents, err := yamlfile.Read(file.Shown, bytes.NewReader(b.contents[name]))
		if err != nil && b.err != nil && mentionsAnObject(file) {
			// Prefer this error to the one from kustomize, because it has a line number.
			return err
		}
		if IsKustomization(name) && b.skipsPlugins && len(documents) > 0 {
			if err := s.readPlugins(file, documents[0]); err != nil {
				return err
			}
		}
		sources = append(sources, yamlfile.UnwrapLists(documents)...)
	}
	if b.err != nil && strings.Contains(b.err.Error(), "--enable-helm") {
		return fmt.Errorf("%s: of helmCharts only Kueue's own is read; name the output of kustomize build --enable-helm", b.folder.Shown)
	}
	if b.err != nil {
		return fmt.Errorf("%s: kustomize: %w", b.folder.Shown, b.err)
	}
	documents, err := yamlfile.ReadUpTo(b.folder.Shown, bytes.NewReader(b.output), MaxSize)
	if err != nil {
		return err
	}
	for _, document := range documents {
		place(document, sourcesOf(document, sources), yamlfile.Pos{File: b.folder.Shown})
		for _, entry := range document.Get("data").Entries() {
			if file := files[entry.Value.Text()]; file != "" && entry.Value.Line == 0 {
				entry.Value.Pos = yamlfile.Pos{File: file, Line: 1}
				entry.Value.TextAt = entry.Value.Pos
			}
		}
	}
	return s.add(documents, b.folder)
}

// realPath returns the path with symbolic links resolved, because kustomize uses such paths.
func realPath(at Path) string {
	if resolved, err := filepath.EvalSymlinks(at.OnDisk); err == nil {
		return resolved
	}
	return at.OnDisk
}
