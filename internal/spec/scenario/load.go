package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// maxSize limits the total size of the files that one scenario reads, in bytes and with aliases expanded.
const maxSize = 32 << 20

type loader struct {
	*Scenario
	root Root
	// folders has the folder of each file that was read, by the name that messages give the file.
	folders map[string]string
	// manifests are the Manifests of a Spec, which take the place of files.
	manifests map[string]*yamlfile.Node
	known     Vocabulary
	saved     []string
	// includes is the chain of includes that led to the current file. included counts all includes so far.
	includes Includes
	included int
	// size is the total size of the files that were read so far. maxSize limits it.
	size int
	// arguments are the references to the innermost `with` that have been seen so far.
	arguments []expr.Reference
}

func newLoader(root Root, folder string, known Vocabulary) *loader {
	return &loader{
		Scenario: &Scenario{Name: folder, Files: map[string]map[string]string{}},
		root:     root, folders: map[string]string{root.Show(folder): folder}, known: known,
	}
}

func loadFolder(root Root, folder string, known Vocabulary) (*Scenario, error) {
	l := newLoader(root, folder, known)
	if root.Dir != "" {
		l.Dir = filepath.Join(root.Dir, filepath.FromSlash(folder))
	}
	if folder == "." {
		l.Name = filepath.Base(filepath.Join(root.Shown, root.Dir))
	}
	document, err := read(l, fileName, yamlfile.Pos{File: root.Show(folder)}, yamlfile.ReadOne)
	if err != nil {
		return nil, err
	}
	return l.load(document)
}

// load validates a scenario's document, and reads the files that it names.
func (l *loader) load(document *yamlfile.Node) (*Scenario, error) {
	l.Pos = document.Pos
	if err := document.Decode(&l.File); err != nil {
		return nil, err
	}
	for _, part := range []func(*yamlfile.Node) error{
		l.checkNames, checkNumbers, l.checkCases, l.loadValues, l.loadRequirements, l.loadRoom, l.loadSteps, l.loadGiven, l.loadInvariants, l.loadGolden,
		l.checkHasAssertion, l.checkReachable,
	} {
		err := part(document)
		if err != nil && len(l.includes) > 0 {
			return nil, fmt.Errorf("%w (%s)", err, strings.TrimPrefix(l.includes.String(), ", "))
		}
		if err != nil {
			return nil, err
		}
	}
	return l.Scenario, nil
}

// read opens and parses a file. The name is relative to the file that refers to it, which is from.File.
func read[T any](l *loader, name string, from yamlfile.Pos, parse func(string, io.Reader) (T, error)) (T, error) {
	var none T
	if path.IsAbs(name) {
		return none, from.Errorf("%s: give a path relative to this file", name)
	}
	full := path.Join(l.folders[from.File], name)
	if l.root.FS == nil {
		l.Sources = append(l.Sources, l.onDisk(full))
	}
	file, err := l.root.Open(full)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return none, from.Errorf("cannot read %s: %w", name, err)
	}
	defer file.Close()
	l.folders[l.root.Show(full)] = path.Dir(full)
	parsed, err := parse(l.root.Show(full), file)
	if err != nil {
		return none, err
	}
	return parsed, l.count(parsed, from)
}

// count adds what was read to the scenario's size.
func (l *loader) count(parsed any, from yamlfile.Pos) error {
	l.size += sizeOf(parsed)
	if l.size > maxSize {
		return from.Errorf("with each use of a file counted, the scenario is larger than the limit of %d MiB", maxSize>>20)
	}
	return nil
}

// sizeOf returns the size of a value that the function read has parsed, in bytes.
func sizeOf(parsed any) (size int) {
	switch v := parsed.(type) {
	case []byte:
		return len(v)
	case *yamlfile.Node:
		return v.Size()
	case []*yamlfile.Node:
		for _, document := range v {
			size += document.Size()
		}
	}
	return size
}

func (l *loader) checkNames(document *yamlfile.Node) error {
	if strings.TrimSpace(l.Description) == "" {
		return document.Errorf("a scenario needs a description")
	}
	l.Needs = l.known.WithIndirectNeeds(l.Needs)
	for _, name := range slices.Concat(document.Get("needs").List(), document.Get("without").List()) {
		if err := l.known.CheckComponent(name.Text(), l.File); err != nil {
			return name.Errorf("%w", err)
		}
	}
	for _, fault := range document.Get("catches").List() {
		if err := l.known.checkFault(fault.Text(), l.Needs); err != nil {
			return fault.Errorf("%w", err)
		}
	}
	if l.CatchesNothing != "" && len(l.Catches) > 0 {
		return document.Get("catchesNothing").Errorf("give either catches or catchesNothing")
	}
	return nil
}

func checkNumbers(document *yamlfile.Node) error {
	return cmp.Or(document.Get("cases").CheckNumbers(), document.Get("values").CheckNumbers())
}

func (l *loader) checkCases(document *yamlfile.Node) error {
	if cases := document.Get("cases"); cases != nil && len(cases.Items) == 0 {
		return cases.Errorf("cases has no rows, so nothing would run")
	}
	seen := map[string]bool{}
	for i, row := range document.Get("cases").List() {
		if _, err := row.Get("name").Value(reflect.TypeFor[string](), yamlfile.Rules{}); err != nil {
			return err
		}
		name, _ := l.Cases[i]["name"].(string)
		switch {
		case name == "" || strings.Contains(name, "/") || isTemplate(name):
			return row.Errorf("a case needs a name, without a slash or an expression")
		case seen[name]:
			return row.Errorf("two cases are named %q", name)
		}
		seen[name] = true
		if _, err := row.Value(nil, l.rules()); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) loadValues(document *yamlfile.Node) error {
	for _, field := range document.Get("values").Entries() {
		template, err := field.Value.Value(nil, l.rules())
		if err != nil {
			return err
		}
		l.Values = append(l.Values, Value{field.Pos, field.Key, template})
	}
	return nil
}

func (l *loader) loadRequirements(document *yamlfile.Node) error {
	for _, node := range document.Get("requires").List() {
		missing := node.Get("missing")
		if node.Get("check").Text() == "" || missing.Text() == "" {
			return node.Errorf("a requirement needs check and missing")
		}
		check, err := l.condition(node.Get("check"), "")
		if err != nil {
			return err
		}
		if _, err := missing.Value(nil, l.rules()); err != nil {
			return err
		}
		l.Requires = append(l.Requires, Condition{node.Pos, check, missing.Text()})
	}
	return nil
}

// loadRoom loads the room field. Its expressions may use only the variables that are known before the scenario gets a cluster.
func (l *loader) loadRoom(document *yamlfile.Node) error {
	for _, node := range document.Get("room").List() {
		earlier := len(l.exprs)
		template, err := node.Value(nil, l.rules())
		if err != nil {
			return err
		}
		if slices.ContainsFunc(l.exprs[earlier:], func(e *expr.Expr) bool { return slices.ContainsFunc([]string{"nodes", "values", "cluster"}, e.Uses) }) {
			return node.Errorf("room is worked out before the scenario begins, so it cannot read nodes, values or cluster")
		}
		l.Room = append(l.Room, Value{Pos: node.Pos, Template: template})
	}
	return nil
}

func (l *loader) checkHasAssertion(document *yamlfile.Node) error {
	if len(l.Steps) == 0 {
		return document.Errorf("a scenario needs steps")
	}
	if l.golden == nil && len(l.Invariants) == 0 && !slices.ContainsFunc(l.Steps, func(s *Step) bool { return s.Verb.Checks() }) {
		return document.Get("steps").Errorf("this scenario checks nothing: no step is an expect, hold, reject, logs or validate")
	}
	return nil
}

func (l *loader) loadInvariants(document *yamlfile.Node) error {
	return l.expand(document.Get("invariants").List(), l.loadInvariant)
}

func (l *loader) loadInvariant(node *yamlfile.Node) error {
	var format struct {
		InvariantFormat
		// Include is never set. It exists so that the error for a misspelt key can suggest "include".
		Include string `json:"include"`
	}
	source := node
	if node.IsMap() {
		if err := node.Decode(&format); err != nil {
			return err
		}
		source = node.Get("check")
	}
	if source.Text() == "" {
		return node.Errorf("an invariant is an expression, or a map with name and check")
	}
	check, err := l.condition(source, expr.ObjectsVar)
	if err != nil {
		return err
	}
	if !check.Uses(expr.ObjectsVar) {
		return source.Errorf("this invariant looks at no object; read them with objects(APIVERSION, KIND)")
	}
	name, err := l.includedName(node.Get("name"))
	if err != nil {
		return err
	}
	l.Invariants = append(l.Invariants, Invariant{node.Pos, cmp.Or(name, check.Source), check, format.NeverExists, slices.Clone(l.includes)})
	return nil
}
