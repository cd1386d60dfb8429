package scenario

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// loadGiven puts the given configuration before the steps of the set-up.
func (l *loader) loadGiven(document *yamlfile.Node) error {
	given := document.Get("given")
	if given == nil {
		return nil
	}
	entries := []*yamlfile.Node{given}
	if given.IsList() {
		entries = given.Items
	}
	step := &Step{Pos: given.Pos, Verb: Apply, Given: true, StepFormat: StepFormat{Name: "the given configuration"}}
	for _, entry := range entries {
		documents, err := l.documents(entry)
		if err != nil {
			return err
		}
		for _, node := range manifests.InOrder(yamlfile.UnwrapLists(documents)) {
			object, err := manifests.Object(node)
			if err != nil {
				return err
			}
			// As for kubectl, no namespace means default. The engine drops it from a cluster-wide kind.
			object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
			step.Objects = append(step.Objects, Object{Pos: node.Pos, Body: object.Object, literal: true})
		}
	}
	if len(step.Objects) == 0 {
		return given.Errorf("given holds no object")
	}
	l.Setup = slices.Insert(l.Setup, 0, step)
	return nil
}

// isTree reports whether an entry names a folder or a kustomization. Only scenarios on disk can.
func (l *loader) isTree(entry *yamlfile.Node) bool {
	if l.root.FS != nil || path.IsAbs(entry.Text()) {
		return false
	}
	info, err := os.Stat(l.onDisk(path.Join(l.folders[entry.File], entry.Text())))
	return err == nil && (info.IsDir() || manifests.IsKustomization(entry.Text()))
}

// readTree returns the manifests of a folder or a kustomization, in an order in which they can be applied.
func (l *loader) readTree(entry *yamlfile.Node) ([]*yamlfile.Node, error) {
	full := path.Join(l.folders[entry.File], entry.Text())
	set, err := manifests.Read(manifests.Path{OnDisk: l.onDisk(full), Shown: l.root.Show(full)})
	if err != nil {
		return nil, err
	}
	if len(set.Charts) > 0 {
		return nil, entry.Errorf("%s is a Helm chart; render it with helm template, and name the result", set.Charts[0])
	}
	l.Sources = append(l.Sources, l.onDisk(full))
	for _, file := range set.Files {
		inside, err := filepath.Rel(l.onDisk("."), file.OnDisk)
		if err != nil {
			return nil, err
		}
		l.folders[file.Shown] = path.Dir(filepath.ToSlash(inside))
		l.Sources = append(l.Sources, file.OnDisk)
	}
	return set.Documents, l.count(set.Documents, entry.Pos)
}

// onDisk returns the absolute path of a name under the root.
func (l *loader) onDisk(name string) string {
	absolute, _ := filepath.Abs(filepath.Join(l.root.Dir, filepath.FromSlash(name)))
	return absolute
}
