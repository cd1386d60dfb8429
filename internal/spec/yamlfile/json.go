package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// jsonReader reads a stream of JSON values. The YAML parser cannot, because it lacks some of JSON's escapes, and needs --- between two values.
type jsonReader struct {
	*json.Decoder
	data []byte
	// line is the line number at the byte offset in the field counted.
	line    int
	counted int64
}

// parseJSON returns no documents for a file that does not begin with { or [.
func parseJSON(name string, data []byte) (documents []*yaml.Node, _ error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if start := bytes.TrimSpace(data); err != nil || len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil, err
	}
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	r.UseNumber()
	for len(bytes.TrimSpace(data[r.InputOffset():])) > 0 {
		document, err := r.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, Pos{name, r.currentLine()}.Errorf("this is not valid JSON: %w", err)
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func (r *jsonReader) currentLine() int {
	r.line += bytes.Count(r.data[r.counted:r.InputOffset()], []byte("\n"))
	r.counted = r.InputOffset()
	return r.line
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	const maxDepth = 1000
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.currentLine()}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.More() {
			item, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, item)
		}
		_, err = r.Token()
	case string:
		node.Style, node.Value = yaml.DoubleQuotedStyle, token
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}
