package yamlfile

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ReadLeniently is like Read, for other projects' manifests, which the user cannot fix. Where Read reports a likely mistake, it does what
// kubectl does: the last of two equal keys wins, yes and no are booleans, and tags are ignored. The limits grow with the file.
func ReadLeniently(name string, data []byte) ([]*Node, error) {
	parsed, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	tree := builder{file: name, scale: 8 * (1 + len(data)/MaxBytes), open: map[*yaml.Node]bool{}}
	for _, document := range parsed {
		relax(document)
	}
	return tree.buildAll(parsed)
}

// yaml11Booleans are the words that kubectl reads as booleans, besides true and false.
var yaml11Booleans = map[string]string{
	"y": "true", "Y": "true", "yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"n": "false", "N": "false", "no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}

// relax rewrites the YAML that Read would reject, so that it means what it means to kubectl.
func relax(node *yaml.Node) {
	for _, child := range node.Content {
		relax(child)
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
	case node.Kind != yaml.ScalarNode:
		node.Tag, node.Content = "", withoutRepeatedKeys(node)
	case (node.Style == 0 || tag == "!!bool") && yaml11Booleans[node.Value] != "":
		node.Tag, node.Value = "!!bool", yaml11Booleans[node.Value]
	case tag == "!!str" || !strings.HasPrefix(tag, "!!"):
		node.Tag, node.Style = "!!str", node.Style|yaml.DoubleQuotedStyle
	case tag == "!!int":
		if number := uint64(0); node.Decode(&number) == nil && number > math.MaxInt64 {
			node.Tag, node.Value = "!!float", node.Value+".0"
		}
	}
}

func withoutRepeatedKeys(node *yaml.Node) (content []*yaml.Node) {
	if node.Kind != yaml.MappingNode {
		return node.Content
	}
	values := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := cmp.Or(pair[0].Alias, pair[0]), pair[1]
		switch i, isRepeated := values[key.Value]; {
		case !isRepeated:
			content = append(content, key, value)
			values[key.Value] = len(content) - 1
		case key.ShortTag() == "!!merge":
			content[i] = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, {Kind: yaml.SequenceNode, Content: []*yaml.Node{value, content[i]}}}}
		default:
			content[i] = value
		}
	}
	return content
}
