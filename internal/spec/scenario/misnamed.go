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

// specialFile is a file that counts only under its exact name.
type specialFile struct {
	name string
	// keys are those of which such a file has one at its top, and a manifest has none.
	keys []string
	// loss says what happens under another name.
	loss string
}

var specialFiles = []specialFile{
	{name: fileName, keys: []string{"steps"}, loss: "this would never run"},
	{name: goldenName, keys: []string{"objects", "cases"}, loss: "this would never be compared"},
}

// checkFileName refuses a file that is meant as a scenario or a golden file, and would be passed over.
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
				return fmt.Errorf("%s: %s, because its folder has no %s", root.Show(name), special.loss, fileName)
			}
		case special.isSpellingOf(base), special.isNear(base, hasSibling(special.name)) && special.isContentOf(tree, name):
			return fmt.Errorf("%s: %s; name it %s", root.Show(name), special.loss, special.name)
		}
	}
	return nil
}

// isSpellingOf reports whether a name differs only in case, or by ending in .yml.
func (s specialFile) isSpellingOf(base string) bool {
	return strings.EqualFold(base, s.name) || strings.EqualFold(base, strings.Replace(s.name, ".yaml", ".yml", 1))
}

// isNear reports whether a name may be a slip. Beside the right file, a longer name such as scenario-old.yaml or
// scenario.yaml.bak is taken for a copy that is meant to be passed over.
func (s specialFile) isNear(base string, besideRightFile bool) bool {
	base = strings.ToLower(strings.TrimSpace(base))
	if strings.HasSuffix(base, "~") || strings.HasPrefix(base, ".") || strings.HasPrefix(base, "#") {
		return false
	}
	if slices.Contains([]string{".bak", ".orig", ".disabled", ".off", ".skip", ".tmpl", ".md", ".go"}, path.Ext(base)) {
		return false
	}
	return levenshtein.ComputeDistance(base, s.name) <= 2 || !besideRightFile && strings.Contains(base, strings.TrimSuffix(s.name, ".yaml"))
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

// checkLink refuses a link that leads nowhere, or to scenarios. A hidden one is spared, because editors use such links as locks.
func checkLink(root Root, name string) error {
	tree := root.Tree()
	target, err := fs.Stat(tree, name)
	switch {
	case strings.HasPrefix(path.Base(name), "."):
		return nil
	case err != nil:
		return fmt.Errorf("%s: this link leads nowhere; mend it or remove it", root.Show(name))
	case target.IsDir() && holdsScenario(tree, name):
		return fmt.Errorf("%s: links to folders are not followed; give the folder its own --scenarios", root.Show(name))
	}
	return nil
}

func holdsScenario(tree fs.FS, dir string) (found bool) {
	_ = fs.WalkDir(tree, dir, func(name string, _ fs.DirEntry, _ error) error {
		found = found || path.Base(name) == fileName
		return nil
	})
	return found
}
