package manifests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// objectsFile is the in-memory file that passes the objects of a folder to kustomize, if the folder has no kustomization.
const objectsFile = ".seatrial-objects.yaml"

// edit returns copies of a folder's objects, with a delivery's edits. If kustomize fails, the copies are unchanged.
// That failure is an error if one of the objects matters to Kueue, and otherwise a warning.
func (s *Set) edit(d *delivery, folder Path, objects []*yamlfile.Node) ([]*yamlfile.Node, error) {
	var err error
	if len(d.edits.Fields) > 0 {
		var results []*yamlfile.Node
		if results, err = s.rebuild(d, folder, objects); err == nil {
			return results, nil
		}
		if slices.ContainsFunc(objects, func(document *yamlfile.Node) bool { return decidesQuota(document) || mayConfigureKueue(document) }) {
			name, _ := nameOf(d.owner)
			err = d.owner.Errorf("the %s cannot be applied to %s: %w", name, folder.Shown, err)
		} else {
			for _, field := range d.edits.Fields {
				s.warnNotApplied(d.owner, field.Key, field.Pos, "kustomize fails: "+err.Error())
			}
			err = nil
		}
	}
	var copies []*yamlfile.Node
	for _, object := range objects {
		clone := object.Clone()
		copies, s.origins[clone] = append(copies, clone), s.origins[object]
	}
	return copies, err
}

// rebuild writes the edits into the folder's kustomization, or into a new one, as Flux and Argo CD do. It changes no file.
func (s *Set) rebuild(d *delivery, folder Path, objects []*yamlfile.Node) (results []*yamlfile.Node, err error) {
	b := &build{folder: folder, skipsPlugins: true, edits: d.edits}
	if s.origins[objects[0]] != folder.OnDisk {
		if objects, err = withoutCopies(objects); err != nil {
			return nil, err
		}
		var text bytes.Buffer
		for _, object := range objects {
			if object.Get("metadata", "name").Text() == "" {
				// Kustomize refuses an object that has only generateName.
				clone := object.Clone()
				if namespace := d.edits.Get("namespace"); namespace != nil && clone.Get("metadata").IsMap() {
					clone.Get("metadata").Set("namespace", namespace.Clone())
				}
				results = append(results, clone)
				continue
			}
			data, err := json.Marshal(plain(object))
			if err != nil {
				return nil, err
			}
			text.WriteString("---\n" + string(data) + "\n")
		}
		b.virtual = map[string][]byte{konfig.DefaultKustomizationFileName(): []byte("resources: [" + objectsFile + "]"), objectsFile: text.Bytes()}
	}
	if b.run(); b.err != nil {
		return nil, b.err
	}
	built, err := yamlfile.ReadUpTo(folder.Shown, bytes.NewReader(b.output), MaxSize)
	if err != nil {
		return nil, err
	}
	sources := slices.Clone(objects)
	for _, name := range b.read {
		s.usedByEdits.Insert(filepath.Dir(name))
		// Add the files that the build read to the sources. The files of a kustomize Component have not been read before.
		// The other files have the objects' original names, which are needed if the edits replace a name prefix.
		if file, isRemote, err := b.pathOf(name); err == nil && !isRemote {
			documents, _ := yamlfile.Read(file.Shown, bytes.NewReader(b.contents[name]))
			sources = append(sources, yamlfile.UnwrapLists(documents)...)
			if !slices.Contains(s.Files, file) {
				s.Files = append(s.Files, file)
			}
		}
	}
	patches := readPatches(d.edits.Get("patches"))
	for _, document := range built {
		own := sourcesOf(document, sources)
		place(document, own, d.owner.Pos)
		if i := max(0, slices.IndexFunc(own, func(source *yamlfile.Node) bool { return slices.Contains(objects, source) })); len(own) > 0 {
			document.Pos, s.origins[document] = own[i].Pos, s.origins[own[i]]
			placePatched(document, own[i], patchedValues(patches, document))
		}
	}
	return append(results, built...), nil
}

// plain converts a node to a value for json.Marshal. A scalar that Seatrial would reject, such as an unquoted yes, becomes a string, as in kustomize.
func plain(node *yamlfile.Node) any {
	switch {
	case node.IsMap():
		fields := map[string]any{}
		for _, field := range node.Fields {
			fields[field.Key] = plain(field.Value)
		}
		return fields
	case node.IsList():
		items := []any{}
		for _, item := range node.Items {
			items = append(items, plain(item))
		}
		return items
	}
	if value, err := node.Value(nil, yamlfile.Rules{}); err == nil {
		return value
	}
	return node.Text()
}

// withEdits returns a kustomization with the edits applied. Lists are appended, maps are merged, and other fields are replaced.
func withEdits(data []byte, edits *yamlfile.Node) ([]byte, error) {
	return editYAML(data, func(kustomization map[string]any) {
		for _, field := range edits.Fields {
			switch value := plain(field.Value).(type) {
			case []any:
				own, _ := kustomization[field.Key].([]any)
				kustomization[field.Key] = append(own, value...)
			case map[string]any:
				merged := map[string]any{}
				own, _ := kustomization[field.Key].(map[string]any)
				maps.Copy(merged, own)
				maps.Copy(merged, value)
				kustomization[field.Key] = merged
			default:
				kustomization[field.Key] = value
			}
		}
	})
}

// patch has the values that a kustomize patch sets. The key of each value is the last element of its path.
type patch struct {
	kind, name string
	values     []yamlfile.Field
}

func readPatches(entries *yamlfile.Node) (patches []patch) {
	for _, entry := range entries.List() {
		if entry.Get("patch") == nil {
			continue
		}
		// Kustomize has accepted the patch. If it cannot be read here, only its line numbers are lost.
		body, _ := entry.Get("patch").Embedded()
		p := patch{kind: cmp.Or(entry.Get("target"), body).Get("kind").Text(), name: cmp.Or(entry.Get("target"), body.Get("metadata")).Get("name").Text()}
		for node := range body.All() {
			p.values = append(p.values, node.Fields...)
		}
		for _, operation := range body.List() {
			if value := operation.Get("value"); value != nil {
				key := strings.NewReplacer("~1", "/", "~0", "~").Replace(path.Base(operation.Get("path").Text()))
				p.values = append(p.values, yamlfile.Field{Pos: value.Pos, Key: key, Value: value})
			}
		}
		patches = append(patches, p)
	}
	return patches
}

// patchedValues returns the values that the patches may have set in a document, the most likely first.
// A patch that names the document comes before one that does not, and a later patch before an earlier one.
func patchedValues(patches []patch, document *yamlfile.Node) []yamlfile.Field {
	var named, others []yamlfile.Field
	for _, p := range slices.Backward(patches) {
		switch {
		case p.kind != "" && p.kind != document.Get("kind").Text():
		case p.name == document.Get("metadata", "name").Text():
			named = append(named, p.values...)
		default:
			others = append(others, p.values...)
		}
	}
	return append(named, others...)
}

// placePatched finds the values that differ from the original, and sets their positions to those in the patches that set them.
func placePatched(node, original *yamlfile.Node, values []yamlfile.Field) {
	for i, field := range node.Fields {
		was := original.Get(field.Key)
		if equal(field.Value, was) {
			continue
		}
		if j := slices.IndexFunc(values, func(value yamlfile.Field) bool { return value.Key == field.Key && equal(field.Value, value.Value) }); j >= 0 {
			node.Fields[i].Pos = values[j].Pos
			place(field.Value, []*yamlfile.Node{values[j].Value}, values[j].Pos)
		} else {
			placePatched(field.Value, was, values)
		}
	}
	for i, item := range node.Items {
		var was *yamlfile.Node
		if i < len(original.List()) {
			was = original.Items[i]
		}
		placePatched(item, was, values)
	}
}

// postRender applies a HelmRelease's post-renderers to the objects of its chart.
func (s *Set) postRender(owner *yamlfile.Node, chart Path, objects []*yamlfile.Node) (_ []*yamlfile.Node, err error) {
	renderers := owner.Get("spec", "postRenderers")
	for _, renderer := range renderers.List() {
		s.postRendered.Insert(renderers.Pos)
		d := &delivery{owner: owner, edits: yamlfile.NewMap(owner.Pos)}
		for _, field := range renderer.Get("kustomize").Entries() {
			d.take(field)
		}
		s.warnAboutUnknown(d)
		if len(objects) == 0 {
			continue
		}
		if objects, err = s.edit(d, chart, objects); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
