// Package manifests reads Kubernetes objects from files, folders, kustomizations and charts, as a GitOps repository has them.
package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/volcanoconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// MaxSize limits the total size of the objects that one call of Read returns, in bytes.
const MaxSize = 32 << 20

// Path is a file or a folder.
type Path struct {
	// OnDisk is absolute.
	OnDisk string
	// Shown is the name that messages use for the path.
	Shown string
}

func (p Path) join(name string) Path {
	return Path{OnDisk: filepath.Join(p.OnDisk, filepath.FromSlash(name)), Shown: path.Join(filepath.ToSlash(p.Shown), name)}
}

func (p Path) isInside(folder Path) bool {
	return strings.HasPrefix(p.OnDisk, folder.OnDisk+string(filepath.Separator))
}

// Set is the result of reading some paths.
type Set struct {
	// Documents are the objects, each once, in an order in which they can be applied.
	Documents []*yamlfile.Node
	// Files are all the files that were read.
	Files []Path
	// Unlisted names the charts and manifest files that were skipped, because they are in the folder of a kustomization that does not list them.
	Unlisted []string
	// Warnings name what a Repository has left out, and Notes say what it has assumed.
	Warnings []report.Finding
	Notes    []string
	// UsesValues is set if Repository.Read has found a chart, or values for a scheduler's chart.
	UsesValues bool

	// repository is nil if the set comes from the function Read, rather than from Repository.Read.
	repository *Repository
	charts     []foundChart
	variables  variables
	// values are the values for Kueue's chart that were found outside any chart.
	values []*yamlfile.Node
	// volcanoConfigs are the texts of Volcano's configuration that were found outside any ConfigMap.
	volcanoConfigs []*yamlfile.Node
	// links are the symbolic links to folders, which were not followed.
	links []string
	// origins has the file, kustomization or chart of each document.
	origins map[*yamlfile.Node]string
	size    int

	// named are the paths that the user gave.
	named []Path
	// deliveredBy maps a document to the delivery that changed it.
	deliveredBy map[*yamlfile.Node]*delivery
	// owners and postRendered have the positions of the Kustomizations, Applications and post-renderers that were applied.
	owners, postRendered sets.Set[yamlfile.Pos]
	// components are the builds of the kustomize Components that no kustomization uses. usedByEdits has the folders that a delivery uses.
	components  []*build
	usedByEdits sets.Set[string]
}

// Read reads each path. In a folder it skips hidden names and files that hold no object. A chart is an error.
func Read(paths ...Path) (*Set, error) {
	set := &Set{origins: map[*yamlfile.Node]string{}}
	if err := set.readPaths(paths); err != nil {
		return nil, err
	}
	if len(set.charts) > 0 {
		return nil, fmt.Errorf("%s is a Helm chart; render it with helm template, and name the result", set.charts[0].Shown)
	}
	return set, set.finish()
}

func (s *Set) readPaths(paths []Path) error {
	for _, each := range paths {
		if err := s.readPath(each); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) finish() error {
	s.shareMetadata()
	documents, err := withoutCopies(s.Documents)
	s.Documents = InOrder(documents)
	return err
}

func (s *Set) readPath(at Path) error {
	info, err := os.Stat(at.OnDisk)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", at.Shown, pathErr.Err)
	}
	switch {
	case IsKustomization(at.OnDisk):
		return s.readKustomizations([]Path{at.join("..")}, nil)
	case filepath.Base(at.OnDisk) == chartFile:
		return s.readFolder(at.join(".."))
	case info.IsDir():
		return s.readFolder(at)
	}
	documents, err := s.parse(at)
	if err != nil {
		return err
	}
	// The values of a parent chart can configure both schedulers.
	if isTaken, err := s.takesAsVolcanoConfig(documents, at); s.takesAsValues(documents, at) || isTaken || err != nil {
		return err
	}
	return s.add(documents, at)
}

func (s *Set) readFolder(folder Path) error {
	var files, kustomizations, charts []Path
	err := fs.WalkDir(os.DirFS(folder.OnDisk), ".", func(name string, entry fs.DirEntry, err error) error {
		at := folder.join(name)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", folder.Shown, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."), name != "." && isOutput(at, entry, folder):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir() && holds(at, chartFile):
			charts = append(charts, at)
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && isFolder(at):
			s.links = append(s.links, at.Shown)
		case entry.IsDir():
		case IsKustomization(name):
			kustomizations = append(kustomizations, at.join(".."))
		case hasManifestExtension(name), s.repository != nil && volcanoconfig.IsFileName(entry.Name()):
			files = append(files, at)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// If the folder itself is a kustomization, only that one is built.
	if slices.ContainsFunc(kustomizations, func(k Path) bool { return k.OnDisk == folder.OnDisk }) {
		kustomizations = []Path{folder}
	}
	for _, at := range charts {
		s.charts = append(s.charts, foundChart{Path: at, isNamed: at.OnDisk == folder.OnDisk, inKustomization: slices.ContainsFunc(kustomizations, at.isInside)})
	}
	return s.readKustomizations(kustomizations, files)
}

// takesAsValues reports whether a file's documents are values for Kueue's chart. If they are, it adds them to s.values.
func (s *Set) takesAsValues(documents []*yamlfile.Node, file Path) bool {
	if s.repository == nil || slices.ContainsFunc(documents, isMeantAsObject) {
		return false
	}
	values := yamlfile.Merge(documents...)
	if isEncrypted(values) && mentionsText(values, "controllerManagerConfigYaml") {
		return s.skipsEncrypted(values)
	}
	if kueueconfig.FromValues(values, true) == nil {
		return false
	}
	s.values, s.origins[values] = append(s.values, values), file.OnDisk
	return true
}

// readLoose reads a file that was found in a folder.
func (s *Set) readLoose(file Path, inKustomization bool) error {
	documents, err := s.parse(file)
	if err != nil && !inKustomization && (mentionsAnObject(file) || s.mentionsVolcanoConfig(file)) {
		return err
	}
	if !inKustomization {
		// If it takes the file, that has no objects, but may have Kueue's values too.
		if _, err := s.takesAsVolcanoConfig(documents, file); err != nil {
			return err
		}
	}
	switch {
	case s.takesAsValues(documents, file), !slices.ContainsFunc(documents, isMeantAsObject):
		return nil
	case inKustomization:
		s.Unlisted = append(s.Unlisted, file.Shown)
		return nil
	}
	return s.add(documents, file)
}

func (s *Set) parse(file Path) ([]*yamlfile.Node, error) {
	from, err := os.Open(file.OnDisk)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", file.Shown, pathErr.Err)
	}
	defer from.Close()
	s.Files = append(s.Files, file)
	documents, err := yamlfile.Read(file.Shown, from)
	return yamlfile.UnwrapLists(documents), err
}

func (s *Set) add(documents []*yamlfile.Node, origin Path) error {
	for _, document := range documents {
		s.origins[document] = origin.OnDisk
		if err := checkType(document); err != nil {
			return err
		}
		s.size += document.Size()
		if s.size > MaxSize {
			return document.Errorf("the objects so far are larger than the limit of %d MiB", MaxSize>>20)
		}
	}
	s.Documents = append(s.Documents, documents...)
	return nil
}

// isMeantAsObject reports whether a document looks like an object. It tolerates one missing key and wrong case, so that those mistakes are reported later.
func isMeantAsObject(document *yamlfile.Node) bool {
	count := 0
	for _, field := range document.Fields {
		if slices.Contains([]string{"apiversion", "kind", "metadata"}, strings.ToLower(field.Key)) {
			count++
		}
	}
	return count >= 2
}

// mentionsAnObject reports whether a file contains "apiVersion", which distinguishes a broken manifest from another tool's file.
func mentionsAnObject(file Path) bool { return mentions(file.OnDisk, "apiversion") }

// mentions reports whether a file contains a word, in any case, or cannot be read. The word must be in lower case.
func mentions(file, word string) bool {
	data, err := readHead(file, yamlfile.MaxBytes)
	// Remove zero bytes first, because a file in UTF-16 has one next to each letter.
	return err != nil || bytes.Contains(bytes.ToLower(bytes.ReplaceAll(data, []byte{0}, nil)), []byte(word))
}

func readHead(file string, size int64) ([]byte, error) {
	from, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	return io.ReadAll(io.LimitReader(from, size))
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func holds(folder Path, name string) bool {
	_, err := os.Stat(folder.join(name).OnDisk)
	return err == nil
}

func isFolder(at Path) bool {
	info, err := os.Stat(at.OnDisk)
	return err == nil && info.IsDir()
}
