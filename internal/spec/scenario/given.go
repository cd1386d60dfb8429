package scenario

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// loadGiven loads the objects that the given field names, and inserts a step that applies them before the setup steps.
func (l *loader) loadGiven(document *yamlfile.Node) error {
	given := document.Get("given")
	if given == nil {
		return nil
	}
	documents, err := l.readGiven(given)
	if err != nil {
		return err
	}
	if l.KueueConfig, err = kueueconfig.Find(documents); err != nil {
		return err
	}
	if !slices.Contains(l.Needs, "kueue") {
		l.KueueConfig = nil
	}
	// A scenario with a Configuration needs the real Kueue, because the fake does not read one.
	l.Real = l.Real || l.KueueConfig != nil
	step := &Step{Verb: Apply, Write: Apply, Given: true, StepFormat: StepFormat{Pos: given.Pos, Name: "the given configuration"}}
	namespaces := sets.New(metav1.NamespaceDefault)
	for _, node := range documents {
		// Skip Kueue's installation and configuration, because the run installs Kueue itself.
		if !kueueconfig.IsObject(node) || kueueconfig.IsInstallation(node) || kueueconfig.Holds(node) {
			continue
		}
		object, err := manifests.Object(node)
		if err != nil {
			return err
		}
		// An object without a namespace goes into default, as with kubectl. The engine drops the namespace from a cluster-scoped object.
		namespace := cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
		object.SetNamespace(namespace)
		if object.GetKind() == "Namespace" {
			namespaces.Insert(object.GetName())
		} else if !namespaces.Has(namespace) {
			namespaces.Insert(namespace)
			body := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": namespace}}
			step.Objects = append(step.Objects, Object{Pos: node.Pos, Body: body, StandIn: true, literal: true})
		}
		step.Objects = append(step.Objects, Object{Pos: node.Pos, Body: object.Object, literal: true})
	}
	if len(step.Objects) == 0 && l.KueueConfig == nil {
		return given.Errorf("given holds no object")
	}
	l.Setup = slices.Insert(l.Setup, 0, step)
	return nil
}

// readGiven reads all paths on disk together, as seatrial check does, because one path may define the variables or values that another uses.
func (l *loader) readGiven(given *yamlfile.Node) (documents []*yamlfile.Node, _ error) {
	var paths []manifests.Path
	for _, entry := range entriesOf(given) {
		if at, info := l.find(entry); info != nil {
			paths = append(paths, at)
			continue
		}
		own, err := l.documents(entry)
		if err != nil {
			return nil, err
		}
		documents = append(documents, yamlfile.UnwrapLists(own)...)
	}
	set, err := manifests.Repository{}.Read(context.Background(), paths...)
	if err != nil {
		return nil, err
	}
	l.GivenWarnings = set.Warnings
	return manifests.InOrder(append(set.Documents, documents...)), l.noteSources(set, given.Pos, paths...)
}

// find returns the file or folder on disk that an entry names. The FileInfo is nil if there is none.
func (l *loader) find(entry *yamlfile.Node) (manifests.Path, fs.FileInfo) {
	if l.root.FS != nil || entry.Text() == "" || path.IsAbs(entry.Text()) {
		return manifests.Path{}, nil
	}
	full := path.Join(l.folders[entry.File], entry.Text())
	info, _ := os.Stat(l.onDisk(full))
	return manifests.Path{OnDisk: l.onDisk(full), Shown: l.root.Show(full)}, info
}

// isTree reports whether an entry names a folder or a kustomization. Only a scenario on disk can name one.
func (l *loader) isTree(entry *yamlfile.Node) bool {
	_, info := l.find(entry)
	return info != nil && (info.IsDir() || manifests.IsKustomization(entry.Text()))
}

// readTree returns the manifests of a folder or a kustomization, in an order in which they can be applied.
func (l *loader) readTree(entry *yamlfile.Node) ([]*yamlfile.Node, error) {
	at, _ := l.find(entry)
	set, err := manifests.Read(at)
	if err != nil {
		return nil, err
	}
	return set.Documents, l.noteSources(set, entry.Pos, at)
}

// noteSources records the files that were read for the paths, and adds their size to the scenario's size.
func (l *loader) noteSources(set *manifests.Set, from yamlfile.Pos, paths ...manifests.Path) error {
	for _, at := range paths {
		l.Sources = append(l.Sources, at.OnDisk)
	}
	for _, file := range set.Files {
		inside, err := filepath.Rel(l.onDisk("."), file.OnDisk)
		if err != nil {
			return err
		}
		l.folders[file.Shown] = path.Dir(filepath.ToSlash(inside))
		l.Sources = append(l.Sources, file.OnDisk)
	}
	return l.count(set.Documents, from)
}

// onDisk returns the absolute path of a name under the root.
func (l *loader) onDisk(name string) string {
	absolute, _ := filepath.Abs(filepath.Join(l.root.Dir, filepath.FromSlash(name)))
	return absolute
}
