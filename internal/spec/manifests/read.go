// Package manifests reads Kubernetes objects from files, folders and kustomizations, as a GitOps repository has them.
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

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// MaxSize limits all that one Read takes in, in bytes.
const MaxSize = 32 << 20

// Path is a file or a folder.
type Path struct {
	// OnDisk is absolute.
	OnDisk string
	// Shown is how messages name it.
	Shown string
}

func (p Path) join(name string) Path {
	return Path{OnDisk: filepath.Join(p.OnDisk, filepath.FromSlash(name)), Shown: path.Join(filepath.ToSlash(p.Shown), name)}
}

// Set is what some paths hold.
type Set struct {
	// Documents are the objects, each once, in an order in which they can be applied.
	Documents []*yamlfile.Node
	// Files are all that were read.
	Files []Path
	// Charts, Links and Unlisted were passed over. They are Helm charts, links to folders,
	// and files of objects that lie inside a kustomization which does not list them.
	Charts, Links, Unlisted []string

	size int
}

// Read reads each path. In a folder it passes over hidden names and files that hold no object.
func Read(paths ...Path) (*Set, error) {
	set := &Set{}
	for _, each := range paths {
		if err := set.readPath(each); err != nil {
			return nil, err
		}
	}
	documents, err := withoutCopies(set.Documents)
	set.Documents = InOrder(documents)
	return set, err
}

func (s *Set) readPath(at Path) error {
	info, err := os.Stat(at.OnDisk)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", at.Shown, pathErr.Err)
	}
	switch {
	case IsKustomization(at.OnDisk):
		return s.readKustomizations([]Path{at.join("..")}, nil)
	case info.IsDir():
		return s.readFolder(at)
	}
	documents, err := s.parse(at)
	if err != nil {
		return err
	}
	return s.add(documents)
}

func (s *Set) readFolder(folder Path) error {
	var files, kustomizations []Path
	err := fs.WalkDir(os.DirFS(folder.OnDisk), ".", func(name string, entry fs.DirEntry, err error) error {
		at := folder.join(name)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", folder.Shown, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."), name != "." && isOutput(at, entry, folder):
			return skip(entry)
		case entry.IsDir() && holds(at, "Chart.yaml"):
			s.Charts = append(s.Charts, at.Shown)
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && isFolder(at):
			s.Links = append(s.Links, at.Shown)
		case entry.IsDir():
		case IsKustomization(name):
			kustomizations = append(kustomizations, at.join(".."))
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			files = append(files, at)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A folder that is a kustomization means that one alone.
	if slices.ContainsFunc(kustomizations, func(k Path) bool { return k.OnDisk == folder.OnDisk }) {
		kustomizations = []Path{folder}
	}
	return s.readKustomizations(kustomizations, files)
}

// readLoose reads a file that was found in a folder.
func (s *Set) readLoose(file Path, inKustomization bool) error {
	documents, err := s.parse(file)
	if err != nil && !inKustomization && mentionsAnObject(file) {
		return err
	}
	switch {
	case !slices.ContainsFunc(documents, isMeantAsObject):
		return nil
	case inKustomization:
		s.Unlisted = append(s.Unlisted, file.Shown)
		return nil
	}
	return s.add(documents)
}

func (s *Set) parse(file Path) ([]*yamlfile.Node, error) {
	from, err := os.Open(file.OnDisk)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	s.Files = append(s.Files, file)
	documents, err := yamlfile.Read(file.Shown, from)
	return yamlfile.UnwrapLists(documents), err
}

func (s *Set) add(documents []*yamlfile.Node) error {
	for _, document := range documents {
		if document.Get("apiVersion").Text() == "" || document.Get("kind").Text() == "" {
			return document.Errorf("an object needs apiVersion and kind")
		}
		s.size += document.Size()
		if s.size > MaxSize {
			return document.Errorf("the objects so far are larger than the limit of %d MiB", MaxSize>>20)
		}
	}
	s.Documents = append(s.Documents, documents...)
	return nil
}

// isMeantAsObject is true also where one of an object's keys is missing or in the wrong case, so that such a slip is reported.
func isMeantAsObject(document *yamlfile.Node) bool {
	count := 0
	for _, field := range document.Fields {
		if slices.Contains([]string{"apiversion", "kind", "metadata"}, strings.ToLower(field.Key)) {
			count++
		}
	}
	return count >= 2
}

// mentionsAnObject tells a broken manifest from another tool's file. A file in UTF-16 has a zero byte beside each letter.
func mentionsAnObject(file Path) bool {
	from, err := os.Open(file.OnDisk)
	if err != nil {
		return true
	}
	defer from.Close()
	data, err := io.ReadAll(io.LimitReader(from, yamlfile.MaxBytes))
	return err != nil || bytes.Contains(bytes.ToLower(bytes.ReplaceAll(data, []byte{0}, nil)), []byte("apiversion"))
}

func holds(folder Path, name string) bool {
	_, err := os.Stat(folder.join(name).OnDisk)
	return err == nil
}

func isFolder(at Path) bool {
	info, err := os.Stat(at.OnDisk)
	return err == nil && info.IsDir()
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}
