package yamlfile

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// NewMap returns an empty map.
func NewMap(at Pos) *Node { return &Node{Pos: at, kind: yaml.MappingNode} }

// NewList returns an empty list.
func NewList(at Pos) *Node { return &Node{Pos: at, kind: yaml.SequenceNode} }

// NewText returns a scalar that is text, whatever it looks like.
func NewText(at Pos, text string) *Node {
	return &Node{Pos: at, kind: yaml.ScalarNode, scalar: &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}}
}

// NewPlain returns an unquoted scalar, which may be read as a number or a boolean.
func NewPlain(at Pos, text string) *Node {
	return &Node{Pos: at, kind: yaml.ScalarNode, scalar: &yaml.Node{Kind: yaml.ScalarNode, Value: text}}
}

// IsQuoted reports whether a scalar was written in quotes or as a block.
func (n *Node) IsQuoted() bool { return n != nil && n.scalar != nil && n.scalar.Style != 0 }

// Entries returns the fields of a map. It accepts a nil node.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Set adds a key to a map, or replaces its value.
func (n *Node) Set(key string, value *Node) {
	n.setField(Field{Pos: value.Pos, Key: key, Value: value})
}

func (n *Node) setField(field Field) {
	if i := slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key == field.Key }); i >= 0 {
		n.Fields[i] = field
	} else {
		n.Fields = append(n.Fields, field)
	}
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := *n
	clone.Items, clone.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for i, item := range n.Items {
		clone.Items[i] = item.Clone()
	}
	for i, field := range n.Fields {
		clone.Fields[i].Value = field.Value.Clone()
	}
	return &clone
}

// Merge merges the layers in order, as Helm does with values: maps are merged, and any other value replaces the earlier one.
// It skips nil layers, and does not modify its arguments.
func Merge(layers ...*Node) (merged *Node) {
	for _, layer := range layers {
		switch {
		case layer == nil:
		case merged.IsMap() && layer.IsMap():
			for _, field := range layer.Fields {
				field.Value = Merge(merged.Get(field.Key), field.Value)
				merged.setField(field)
			}
		default:
			merged = layer.Clone()
		}
	}
	return merged
}

// All returns an iterator over the node and all its descendants.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.Any(func(node *Node) bool { return !yield(node) }) }
}

// Any reports whether test is true for the node, or for any node in it. It stops at the first.
func (n *Node) Any(test func(*Node) bool) bool {
	return n != nil && (test(n) ||
		slices.ContainsFunc(n.Items, func(item *Node) bool { return item.Any(test) }) ||
		slices.ContainsFunc(n.Fields, func(field Field) bool { return field.Value.Any(test) }))
}

// LineAt returns the position of a line of a scalar's text, counted from 1.
// If the text's lines do not correspond to lines of the file, it returns the scalar's position.
func (n *Node) LineAt(line int) Pos {
	if n.TextAt.Line == 0 || line == 0 {
		return n.Pos
	}
	return Pos{n.TextAt.File, n.TextAt.Line + line - 1}
}

// Embedded reads a scalar's text as one YAML document, such as a file in a ConfigMap. Its positions are those in the outer file.
func (n *Node) Embedded() (*Node, error) {
	document, err := ReadOne(n.File, strings.NewReader(n.Text()))
	if inner, ok := errors.AsType[*Error](err); ok {
		return nil, &Error{Pos: n.LineAt(inner.Line), Err: inner.Err}
	}
	for node := range document.All() {
		node.Pos = n.LineAt(node.Line)
		if n.TextAt.Line == 0 {
			node.TextAt = Pos{}
		} else if node.TextAt.Line > 0 {
			node.TextAt = n.LineAt(node.TextAt.Line)
		}
		for i, field := range node.Fields {
			node.Fields[i].Pos = n.LineAt(field.Line)
		}
	}
	return document, err
}

// Find returns the position of a field, such as spec.flavors[0].name, and whether the field exists.
// For a missing field, it returns the position of the nearest existing parent.
func (n *Node) Find(path string) (_ Pos, found bool) {
	at := n.Pos
	for path = strings.TrimLeft(path, ".[]"); path != ""; path = strings.TrimLeft(path, ".[]") {
		// A key may hold dots itself, as the name of a resource does.
		i := slices.IndexFunc(n.Fields, func(f Field) bool {
			rest, isPrefix := strings.CutPrefix(path, f.Key)
			return isPrefix && f.Key != "" && (rest == "" || strings.ContainsRune(".[]", rune(rest[0])))
		})
		if i >= 0 {
			n, at, path = n.Fields[i].Value, n.Fields[i].Pos, path[len(n.Fields[i].Key):]
			continue
		}
		index, rest, _ := strings.Cut(path, "]")
		i, err := strconv.Atoi(index)
		if err != nil || i < 0 || i >= len(n.Items) {
			return at, false
		}
		n, at, path = n.Items[i], n.Items[i].Pos, rest
	}
	return at, true
}
