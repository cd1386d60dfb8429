package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const fileName = "scenario.yaml"

// Root is a tree of scenario folders.
type Root struct {
	// FS is nil for a tree that is read from Dir.
	FS fs.FS
	// Dir is the tree's folder on disk, or empty if it has none.
	Dir string
	// Shown is the name that messages use for the tree.
	Shown string
}

// Open opens a file by its slash-separated name. On disk, the name may point outside the tree, so that trees can share files.
func (r Root) Open(name string) (fs.File, error) {
	if r.FS != nil {
		return r.FS.Open(name)
	}
	return os.Open(filepath.Join(r.Dir, filepath.FromSlash(name)))
}

// Show returns the name that messages use for a file of the tree.
func (r Root) Show(name string) string { return path.Join(filepath.ToSlash(r.Shown), name) }

// Tree returns the files under the root.
func (r Root) Tree() fs.FS {
	if r.FS != nil {
		return r.FS
	}
	return os.DirFS(r.Dir)
}

// ErrNoScenario is the error of a root that holds no scenario.
var ErrNoScenario = errors.New("no " + fileName)

// LoadAll loads each scenario under the root, and returns the errors of all invalid ones.
func LoadAll(root Root, known Vocabulary) ([]*Scenario, error) {
	tree := root.Tree()
	var scenarios []*Scenario
	var problems []error
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("reading scenarios from %s: %w", root.Shown, err)
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.Name() == fileName:
			s, err := loadFolder(root, path.Dir(name), known)
			scenarios, problems = append(scenarios, s), append(problems, err)
		case entry.Type()&fs.ModeSymlink != 0:
			problems = append(problems, checkLink(root, name), checkFileName(root, name))
		case !entry.IsDir():
			problems = append(problems, checkFileName(root, name))
		}
		return nil
	})
	if err := errors.Join(append(problems, err)...); err != nil {
		return nil, err
	}
	if len(scenarios) == 0 {
		return nil, fmt.Errorf("%w under %s", ErrNoScenario, root.Shown)
	}
	return scenarios, nil
}
