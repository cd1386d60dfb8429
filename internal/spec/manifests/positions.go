package manifests

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// sourcesOf returns the documents that a built object may have come from, the most alike first.
// It matches names by substring, because a kustomization can add a prefix and a suffix to a name.
func sourcesOf(built *yamlfile.Node, documents []*yamlfile.Node) (sources []*yamlfile.Node) {
	name := built.Get("metadata", "name").Text()
	likenesses := map[*yamlfile.Node]int{}
	for _, document := range documents {
		own := document.Get("metadata", "name").Text()
		if document.Get("kind").Text() == built.Get("kind").Text() && own != "" && strings.Contains(name, own) {
			sources = append(sources, document)
			likenesses[document] = likeness(built, document)
		}
	}
	slices.SortStableFunc(sources, func(a, b *yamlfile.Node) int {
		return cmp.Or(cmp.Compare(len(b.Get("metadata", "name").Text()), len(a.Get("metadata", "name").Text())), cmp.Compare(likenesses[b], likenesses[a]))
	})
	return sources
}

// likeness counts the values that two nodes have in the same place.
func likeness(a, b *yamlfile.Node) (count int) {
	if b == nil {
		return 0
	}
	for _, field := range a.Fields {
		count += likeness(field.Value, b.Get(field.Key))
	}
	for i := range min(len(a.Items), len(b.Items)) {
		count += likeness(a.Items[i], b.Items[i])
	}
	if a.Text() != "" && a.Text() == b.Text() {
		count++
	}
	return count
}

// place sets the position of a node, and of each node in it, to that of the first source that has the same value at the same path.
// A value that no source has, such as one from a JSON patch, gets the position of what it replaced or of its parent.
func place(node *yamlfile.Node, sources []*yamlfile.Node, parent yamlfile.Pos) {
	node.Pos, node.TextAt = parent, yamlfile.Pos{}
	if len(sources) > 0 {
		same := slices.IndexFunc(sources, func(source *yamlfile.Node) bool { return source.Text() == node.Text() })
		node.Pos = sources[max(same, 0)].Pos
		if same >= 0 {
			node.TextAt = sources[same].TextAt
		}
	}
	within := func(child func(*yamlfile.Node) *yamlfile.Node) (children []*yamlfile.Node) {
		for _, source := range sources {
			if found := child(source); found != nil {
				children = append(children, found)
			}
		}
		return children
	}
	for i, field := range node.Fields {
		place(field.Value, within(func(source *yamlfile.Node) *yamlfile.Node { return source.Get(field.Key) }), node.Pos)
		node.Fields[i].Pos = keyPosition(field, sources)
	}
	for i, item := range node.Items {
		place(item, within(func(source *yamlfile.Node) *yamlfile.Node {
			if i < len(source.Items) {
				return source.Items[i]
			}
			return nil
		}), node.Pos)
	}
}

// keyPosition returns the position of a field's key, in the source that the field's value came from.
func keyPosition(field yamlfile.Field, sources []*yamlfile.Node) yamlfile.Pos {
	for _, source := range sources {
		for _, own := range source.Fields {
			if own.Key == field.Key && own.Value.Pos == field.Value.Pos {
				return own.Pos
			}
		}
	}
	return field.Value.Pos
}

// Place sets every node of a document to the same position. It is for a document that comes from no file.
func Place(document *yamlfile.Node, at yamlfile.Pos) { place(document, nil, at) }
