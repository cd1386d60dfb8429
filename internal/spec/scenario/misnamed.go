package scenario

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// specialFile is a file that is read only under its exact name.
type specialFile struct {
	name string
	// keys distinguish such a file from a manifest. The file has at least one of them at its top level.
	keys []string
	// effect says what happens if the file has another name.
	effect string
}

var specialFiles = []specialFile{
	{name: fileName, keys: []string{"steps"}, effect: "this would never run"},
	{name: goldenName, keys: []string{"objects", "cases"}, effect: "this would never be compared"},
}

// checkFileName returns an error for a file that is meant as a scenario or a golden file, but would be ignored because of its name or its folder.
func checkFileName(root Root, name string) error {
	tree := root.Tree()
	hasSibling := func(sibling string) bool {
		_, err := fs.Stat(tree, path.Join(path.Dir(name), sibling))
		return err == nil
	}
	base := path.Base(name)
	for _, special := range specialFiles {
		switch {
		case base == special.name:
			if !hasSibling(fileName) && special.isContentOf(tree, name) {
				return fmt.Errorf("%s: %s, because its folder has no %s", root.Show(name), special.effect, fileName)
			}
		case special.isSpellingOf(base), special.mayBeTypo(base, hasSibling(special.name)) && special.isContentOf(tree, name):
			return fmt.Errorf("%s: %s; name it %s", root.Show(name), special.effect, special.name)
		}
	}
	return nil
}

// isSpellingOf reports whether a name differs only in case, or by ending in .yml.
func (s specialFile) isSpellingOf(base string) bool {
	return strings.EqualFold(base, s.name) || strings.EqualFold(base, strings.Replace(s.name, ".yaml", ".yml", 1))
}

// mayBeTypo reports whether a name may be a mistake for the right one. Next to the right file, a longer name
// such as scenario-old.yaml or scenario.yaml.bak counts as a deliberate copy.
func (s specialFile) mayBeTypo(base string, hasRightFile bool) bool {
	base = strings.ToLower(strings.TrimSpace(base))
	if strings.HasSuffix(base, "~") || strings.HasPrefix(base, ".") || strings.HasPrefix(base, "#") {
		return false
	}
	if slices.Contains([]string{".bak", ".orig", ".disabled", ".off", ".skip", ".tmpl", ".md", ".go"}, path.Ext(base)) {
		return false
	}
	return levenshtein.ComputeDistance(base, s.name) <= 2 || !hasRightFile && strings.Contains(base, strings.TrimSuffix(s.name, ".yaml"))
}

func (s specialFile) isContentOf(tree fs.FS, name string) bool {
	file, err := tree.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	document, err := yamlfile.ReadOne(name, file)
	if err != nil || document.Get("kind") != nil {
		return false
	}
	return slices.ContainsFunc(s.keys, func(key string) bool { return document.Get(key) != nil })
}

// checkLink refuses a broken link, and a link to a folder with scenarios. It skips hidden links, because editors use them as locks.
func checkLink(root Root, name string) error {
	tree := root.Tree()
	target, err := fs.Stat(tree, name)
	switch {
	case strings.HasPrefix(path.Base(name), "."):
		return nil
	case err != nil:
		return fmt.Errorf("%s: this link leads nowhere; fix it or remove it", root.Show(name))
	case target.IsDir() && containsScenario(tree, name):
		return fmt.Errorf("%s: links to folders are not followed; name the folder that this one leads to", root.Show(name))
	}
	return nil
}

func containsScenario(tree fs.FS, dir string) (found bool) {
	_ = fs.WalkDir(tree, dir, func(name string, _ fs.DirEntry, _ error) error {
		found = found || path.Base(name) == fileName
		return nil
	})
	return found
}
