package component

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// FileName is the name of each file that defines components.
const FileName = "component.yaml"

// LoadAll loads each component under the root. It also loads the component.yaml of each parent folder that the argument above lists.
// Each parent folder is a slash-separated path relative to the root, such as "..".
func LoadAll(root scenario.Root, above ...string) ([]*Component, error) {
	var names []string
	for _, folder := range above {
		name := path.Join(folder, FileName)
		if _, err := os.Stat(filepath.Join(root.Dir, name)); err == nil {
			names = append(names, name)
		}
	}
	err := fs.WalkDir(root.Tree(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("reading scenarios from %s: %w", root.Shown, err)
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && (strings.EqualFold(entry.Name(), FileName) || strings.EqualFold(entry.Name(), "component.yml")):
			names = append(names, name)
		}
		return nil
	})
	var components []*Component
	problems := []error{err}
	places := map[string]yamlfile.Pos{}
	for _, name := range names {
		loaded, err := LoadFile(root, name)
		problems = append(problems, err)
		for _, c := range loaded {
			if first, seen := places[c.Name]; seen {
				problems = append(problems, c.Errorf("the component %s is defined twice; it was first at %s", c.Name, first))
				continue
			}
			places[c.Name] = c.Pos
			components = append(components, c)
		}
	}
	return components, errors.Join(problems...)
}

// LoadFile loads the components of one file under the root.
func LoadFile(root scenario.Root, name string) ([]*Component, error) {
	documents, err := readFile(root, name)
	switch {
	case err != nil:
		return nil, err
	case holdsOnlyManifests(documents):
		// A scenario may have a file of manifests that happens to have this name.
		return nil, nil
	case path.Base(name) != FileName:
		return nil, fmt.Errorf("%s: this would never be loaded; name it %s", root.Show(name), FileName)
	case len(documents) == 0:
		return nil, fmt.Errorf("%s: the file holds no component", root.Show(name))
	}
	var components []*Component
	for _, document := range documents {
		c, err := load(root, path.Dir(name), document)
		if err != nil {
			return nil, err
		}
		components = append(components, c)
	}
	return components, nil
}

func holdsOnlyManifests(documents []*yamlfile.Node) bool {
	isOther := func(node *yamlfile.Node) bool { return !isManifest(node) }
	return len(documents) > 0 && !slices.ContainsFunc(yamlfile.UnwrapLists(documents), isOther)
}

func isManifest(node *yamlfile.Node) bool {
	return node.Get("apiVersion").Text() != "" && node.Get("kind").Text() != ""
}

func readFile(root scenario.Root, name string) ([]*yamlfile.Node, error) {
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return yamlfile.Read(root.Show(name), file)
}
