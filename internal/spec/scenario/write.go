package scenario

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing/fstest"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Write saves the scenario in the folder Name under root. It replaces no file: if one exists, the error is fs.ErrExist.
func (s Spec) Write(root string) error {
	files, err := s.files()
	if err != nil {
		return err
	}
	return os.CopyFS(root, files)
}

// WriteNumbered is like Write, but appends -2, -3 and so on to a name that is taken, because the user may have edited
// the earlier scenario. It returns the name of the folder. If a folder already holds the same files, it writes nothing.
func (s Spec) WriteNumbered(root string) (string, error) {
	for first, number := s.Name, 2; ; s.Name, number = fmt.Sprintf("%s-%d", first, number), number+1 {
		if _, err := os.Lstat(filepath.Join(root, s.Name)); err != nil {
			return s.Name, s.Write(root)
		}
		if files, err := s.files(); err != nil || hasFiles(root, files) {
			return s.Name, err
		}
	}
}

func hasFiles(root string, files fstest.MapFS) bool {
	for name, file := range files {
		if data, err := os.ReadFile(filepath.Join(root, name)); err != nil || !bytes.Equal(data, file.Data) {
			return false
		}
	}
	return true
}

// LoadAsWritten loads the files that Write would save under root, without saving them.
// Unlike a built scenario, the result has the line of each step in those files, for the message of a failure.
func (s Spec) LoadAsWritten(root string, known Vocabulary) (*Scenario, error) {
	files, err := s.files()
	if err != nil {
		return nil, err
	}
	return loadFolder(Root{FS: files, Shown: root}, s.Name, known)
}

func (s Spec) files() (fstest.MapFS, error) {
	document, manifests, err := s.nodes()
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	add := func(name, comment string, documents ...*yamlfile.Node) error {
		name = s.Name + "/" + name
		if !fs.ValidPath(name) || files[name] != nil {
			return fmt.Errorf("cannot write a scenario's file as %q", name)
		}
		data, err := encode(comment, documents)
		files[name] = &fstest.MapFile{Data: data}
		return err
	}
	for name, list := range manifests {
		if err := add(name, s.Description, list.Items...); err != nil {
			return nil, err
		}
	}
	return files, add(fileName, "", document)
}

// WriteShared saves a file that several scenarios share, such as their given configuration. It replaces no file.
func WriteShared(root, name, comment string, documents ...any) error {
	list, err := nodeOf(Objects(documents).normalized(), yamlfile.Pos{File: path.Join(root, name)})
	if err != nil {
		return err
	}
	data, err := encode(comment, list.Items)
	if err != nil {
		return err
	}
	return os.CopyFS(root, fstest.MapFS{name: {Data: data}})
}

func encode(comment string, documents []*yamlfile.Node) ([]byte, error) {
	var out bytes.Buffer
	// A line break would end the comment, and the rest of it would be read as YAML.
	if words := strings.FieldsFunc(comment, isUnprintable); len(words) > 0 {
		fmt.Fprintln(&out, "#", strings.Join(words, " "))
	}
	if len(documents) == 0 {
		return out.Bytes(), nil
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, document := range documents {
		node, _ := styled(document, lineWidth)
		node.Style = 0
		// Steps are never in flow style, however short they are.
		for i, field := range document.Fields {
			if list := node.Content[2*i+1]; field.Key == "setup" || field.Key == "steps" {
				list.Style = 0
				for _, step := range list.Content {
					step.Style = 0
				}
			}
		}
		if err := encoder.Encode(node); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// lineWidth is the approximate maximum width of a map or a list that is written on one line.
const lineWidth = 110

// styled converts a node for the encoder, using flow style for each map and list that fits in room columns. width estimates its width in that style.
func styled(from *yamlfile.Node, room int) (node *yaml.Node, width int) {
	switch {
	case from.IsQuoted():
		return textNode(from.Text()), len(from.Text())
	case from.IsNull():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, len("null")
	case from.IsMap():
		node = &yaml.Node{Kind: yaml.MappingNode}
	case from.IsList():
		node = &yaml.Node{Kind: yaml.SequenceNode}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: from.Text()}, len(from.Text())
	}
	for _, item := range from.Items {
		child, childWidth := styled(item, room-2)
		node.Content, width = append(node.Content, child), width+childWidth+len(", ")
	}
	for _, field := range from.Fields {
		child, childWidth := styled(field.Value, room-2)
		node.Content, width = append(node.Content, textNode(field.Key), child), width+len(field.Key)+childWidth+len(": , ")
	}
	if width <= room {
		node.Style = yaml.FlowStyle
	}
	return node, width
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z0-9][\w ,.()/'-]*$`)
	// Kubernetes' own YAML reader takes these words as booleans.
	oldBoolean = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$`)
)

// textNode returns a string node, quoted if it could be read as another type. The encoder itself quotes a string that looks like a number.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	switch {
	case strings.Contains(text, `"`) && !strings.ContainsFunc(text, isUnprintable):
		node.Style = yaml.SingleQuotedStyle
	case !plainText.MatchString(text) || oldBoolean.MatchString(text):
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) }
