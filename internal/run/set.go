package run

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// takesName matches the keys whose value is a path or a name. An empty value would silently select the default.
var takesName = regexp.MustCompile(`^(images\..*|leaseNamespace|simulation\.kubernetes|kind\.(config|nodeImage)|environments\..*\.(dir|mounts\..*)|` +
	`components\.[^.]+\.((releases\..*\.)?(version|image|binary|source)|namespace|deployment|install\.(kustomize|chart)))$`)

// applySet applies one KEY=VALUE to the profile, as if a file in dir held it.
func (p *layeredProfile) applySet(setting, dir string) error {
	keys, value, err := ParseSet(setting)
	if err != nil {
		return err
	}
	if name := strings.Join(keys, "."); value.Kind == yaml.ScalarNode && strings.TrimSpace(value.Value) == "" && takesName.MatchString(name) {
		return fmt.Errorf("--set %s is empty", name)
	}
	if keys[0] == "params" && len(keys) > 1 && p.Params[keys[1]] == nil {
		p.newParams = append(p.newParams, keys[1])
	}
	for _, key := range slices.Backward(keys) {
		value = &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value}}
	}
	text, err := yaml.Marshal(value)
	if err != nil {
		return err
	}
	p.Profile, err = p.Overlay("--set "+strings.Join(keys, "."), dir, bytes.NewReader(text), p.check)
	return err
}

// keyPart is the text up to a dot that has no backslash before it.
var keyPart = regexp.MustCompile(`(\\.|[^.\\])+`)

// ParseSet splits one of Options.Sets into the parts of its key, and its value.
func ParseSet(setting string) (keys []string, value *yaml.Node, _ error) {
	name, text, hasValue := strings.Cut(setting, "=")
	parts := keyPart.FindAllString(name, -1)
	if !hasValue || name == "" || strings.Join(parts, ".") != name {
		return nil, nil, fmt.Errorf("--set %s: want KEY=VALUE, as in params.mnist.epochs=5", name)
	}
	for _, part := range parts {
		keys = append(keys, strings.ReplaceAll(part, `\.`, "."))
	}
	value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text), &document)
	switch {
	case strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") || strings.HasPrefix(text, `"`):
		if err != nil {
			// The parser's own message may quote the value.
			return nil, nil, fmt.Errorf("--set %s: a value that begins with %c must be valid YAML; to pass it as text, put it in double quotes", name, text[0])
		}
		value = document.Content[0]
	case err == nil && len(document.Content) == 1 && document.Content[0].Value == text && document.Content[0].ShortTag() != "!!null":
		// A number or a boolean keeps its type. Any other text stays text, whatever YAML would make of it.
		value = document.Content[0]
	}
	return keys, value, nil
}
