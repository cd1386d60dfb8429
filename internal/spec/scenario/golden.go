package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const goldenName = "golden.yaml"

// Entry is the summary of one object: its kind, its name and its stable fields.
type Entry = map[string]any

// Golden is the format of golden.yaml.
type Golden struct {
	yamlfile.Pos `json:"-"`
	Objects      []Entry            `json:"objects,omitempty" jsonschema_description:"The summary at the end of the scenario."`
	Cases        map[string][]Entry `json:"cases,omitempty" jsonschema_description:"The summary of each case that has its own."`
}

func (l *loader) loadGolden(*yamlfile.Node) error {
	document, err := read(l, goldenName, l.Pos, yamlfile.ReadOne)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	l.golden = &Golden{Pos: document.Pos}
	if err := document.Decode(l.golden); err != nil || l.golden.Cases == nil {
		return err
	}
	var names []string
	for _, run := range l.Runs() {
		names = append(names, run.CaseName())
	}
	for _, field := range document.Get("cases").Fields {
		if !slices.Contains(names, field.Key) {
			return field.Errorf("the scenario has no case %q; %s", field.Key, yamlfile.Suggest(field.Key, names))
		}
	}
	return nil
}

var goldenUpdates sync.Mutex

// Golden returns the golden file, or nil.
func (s *Scenario) Golden() *Golden {
	goldenUpdates.Lock()
	defer goldenUpdates.Unlock()
	return s.golden
}

// WantedSummary returns the run's part of the golden file, and whether the file has one.
func (r Run) WantedSummary() ([]Entry, bool) {
	goldenUpdates.Lock()
	defer goldenUpdates.Unlock()
	if entries, ok := r.golden.Cases[r.CaseName()]; ok {
		return entries, true
	}
	return r.golden.Objects, r.golden.Objects != nil
}

// UpdateGolden rewrites the run's part of the golden file, and keeps the other cases' parts.
func (r Run) UpdateGolden(entries []Entry) error {
	if r.Dir == "" {
		return errors.New("--update needs the scenario's folder on disk, and a built-in scenario has one only in Seatrial's repository")
	}
	goldenUpdates.Lock()
	defer goldenUpdates.Unlock()
	file := filepath.Join(r.Dir, goldenName)
	hasSummary := r.golden != nil && (r.golden.Objects != nil || r.golden.Cases != nil)
	if _, err := os.Readlink(file); err == nil && !hasSummary {
		return fmt.Errorf("%s is a link to a file that is not a golden file, and --update does not replace that; remove the link", file)
	}
	byCase := map[string][]Entry{}
	for _, run := range r.Runs() {
		if name := run.CaseName(); r.golden != nil && r.golden.Cases[name] != nil {
			byCase[name] = r.golden.Cases[name]
		} else if r.golden != nil && r.golden.Objects != nil {
			byCase[name] = r.golden.Objects
		}
	}
	byCase[r.CaseName()] = append([]Entry{}, entries...)
	r.golden = &Golden{Pos: r.Pos, Cases: byCase}
	data, err := encodeGolden(byCase, len(r.Runs()))
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}

// encodeGolden writes a single summary if all cases have the same one, and otherwise one for each case.
func encodeGolden(byCase map[string][]Entry, runs int) ([]byte, error) {
	lists, distinct := map[string][]*yaml.Node{}, map[string]bool{}
	var last []*yaml.Node
	for name, entries := range byCase {
		text := ""
		last = []*yaml.Node{}
		for _, entry := range entries {
			last = append(last, entryNode(entry))
			text += EntryLine(entry) + "\n"
		}
		lists[name], distinct[text] = last, true
	}
	document := map[string]any{"cases": lists}
	if len(distinct) == 1 && len(byCase) == runs {
		document = map[string]any{"objects": last}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// EntryLine formats an entry as a line of the golden file. Equal entries have equal lines.
func EntryLine(entry Entry) string {
	data, err := yaml.Marshal(entryNode(entry))
	if err != nil {
		return err.Error()
	}
	return string(bytes.TrimSpace(data))
}

func entryNode(entry Entry) *yaml.Node {
	keys := []string{"kind", "name", "state"}
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	for _, key := range keys {
		var name, value yaml.Node
		if field, ok := entry[key]; ok && name.Encode(key) == nil && value.Encode(field) == nil {
			node.Content = append(node.Content, &name, &value)
		}
	}
	return node
}
