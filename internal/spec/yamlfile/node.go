package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Node is a value with its position. Aliases and merge keys are already resolved.
type Node struct {
	Pos
	Items  []*Node
	Fields []Field
	// TextAt is where a scalar's text begins. It is set only if the text's lines correspond to lines of the file, as in a block after |.
	TextAt Pos

	kind   yaml.Kind
	scalar *yaml.Node
}

// Field is one entry of a map.
type Field struct {
	Pos
	Key   string
	Value *Node
}

// IsMap reports whether the node is a map.
func (n *Node) IsMap() bool { return n != nil && n.kind == yaml.MappingNode }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n != nil && n.kind == yaml.SequenceNode }

// IsNull reports whether the node is null or missing.
func (n *Node) IsNull() bool { return n == nil || n.scalar != nil && n.scalar.ShortTag() == "!!null" }

// Text returns a scalar as it was written, and "" for any other node.
func (n *Node) Text() string {
	if n.IsNull() || n.scalar == nil {
		return ""
	}
	return n.scalar.Value
}

// Get follows keys through maps. It returns nil where one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		i := slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Fields[i].Value
	}
	return n
}

// List returns the items of a list. It accepts a nil node.
func (n *Node) List() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Size estimates the length of the node as text, with its aliases expanded.
func (n *Node) Size() int {
	const perValue = 16
	size := perValue + len(n.Text())
	for _, item := range n.Items {
		size += item.Size()
	}
	for _, field := range n.Fields {
		size += len(field.Key) + field.Value.Size()
	}
	return size
}

// Remove takes keys out of a map.
func (n *Node) Remove(keys ...string) {
	if n != nil {
		n.Fields = slices.DeleteFunc(n.Fields, func(f Field) bool { return slices.Contains(keys, f.Key) })
	}
}

// UnwrapLists replaces each list, and each object of a kind such as List, with its items.
func UnwrapLists(documents []*Node) []*Node {
	var objects []*Node
	for _, document := range documents {
		switch items := document.Get("items"); {
		case document.IsList():
			objects = append(objects, UnwrapLists(document.Items)...)
		case strings.HasSuffix(document.Get("kind").Text(), "List") && items.IsList():
			objects = append(objects, UnwrapLists(items.Items)...)
		default:
			objects = append(objects, document)
		}
	}
	return objects
}

type builder struct {
	file string
	// scale multiplies the limits.
	scale  int
	values int
	bytes  int
	// open holds the anchors that are being expanded, to detect a cycle.
	open map[*yaml.Node]bool
	tags map[place]bool
}

func (b *builder) build(from *yaml.Node) (*Node, error) {
	node := &Node{Pos: Pos{b.file, from.Line}, kind: from.Kind}
	b.values++
	if b.values > b.scale*MaxValues {
		return nil, node.Errorf("with its aliases expanded, the file holds more than the limit of %d values", b.scale*MaxValues)
	}
	b.bytes += len(from.Value)
	if b.bytes > b.scale*MaxExpandedBytes {
		return nil, node.Errorf("with its aliases expanded, the file is larger than the limit of %d MiB", b.scale*MaxExpandedBytes>>20)
	}
	if b.tags[place{from.Line, from.Column}] || !strings.HasPrefix(from.ShortTag(), "!!") {
		return nil, node.Errorf(tagAdvice)
	}
	switch from.Kind {
	case yaml.AliasNode:
		if b.open[from.Alias] {
			return nil, node.Errorf("the alias *%s is inside its own anchor", from.Value)
		}
		b.open[from.Alias] = true
		defer delete(b.open, from.Alias)
		return b.build(from.Alias)
	case yaml.MappingNode:
		return node, b.buildFields(node, from.Content)
	case yaml.SequenceNode:
		for _, item := range from.Content {
			built, err := b.build(item)
			if err != nil {
				return nil, err
			}
			node.Items = append(node.Items, built)
		}
	default:
		node.scalar = from
		if from.Style&yaml.LiteralStyle != 0 {
			node.TextAt = Pos{b.file, from.Line + 1}
		}
	}
	return node, nil
}

func (b *builder) buildFields(node *Node, content []*yaml.Node) error {
	lines := map[string]int{}
	var merged []*Node
	for pair := range slices.Chunk(content, 2) {
		key, at := pair[0], Pos{b.file, pair[0].Line}
		if key.Kind != yaml.ScalarNode {
			return at.Errorf("a key must be plain text")
		}
		if first, seen := lines[key.Value]; seen {
			return at.Errorf("the key %q appears twice; it was first on line %d", key.Value, first)
		}
		lines[key.Value] = key.Line
		b.bytes += len(key.Value)
		value, err := b.build(pair[1])
		switch {
		case err != nil:
			return err
		case key.ShortTag() != "!!merge":
			node.Fields = append(node.Fields, Field{at, key.Value, value})
		case value.IsList():
			merged = value.Items
		default:
			merged = []*Node{value}
		}
	}
	for _, source := range merged {
		if !source.IsMap() {
			return source.Errorf("<< merges only maps")
		}
		for _, field := range source.Fields {
			if _, seen := lines[field.Key]; !seen {
				lines[field.Key] = field.Line
				node.Fields = append(node.Fields, field)
			}
		}
	}
	return nil
}
