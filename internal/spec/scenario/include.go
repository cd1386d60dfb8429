package scenario

import (
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// maxIncludes limits how many files one scenario includes, counting each use of a file.
const maxIncludes = 1000

// Include is an entry that is replaced by the steps or invariants of another file.
type Include struct {
	yamlfile.Pos
	With map[string]any
}

// Includes is the chain of include entries that brought a step or an invariant into its scenario, the outermost first.
type Includes []Include

// String returns the positions of the includes, as a suffix for a message. It returns "" if there are none.
func (includes Includes) String() (text string) {
	for _, include := range slices.Backward(includes) {
		text += ", included at " + include.String()
	}
	return text
}

// VarsAt returns the variables of a step or invariant: `with` comes from its include, and file() takes paths relative to its own file.
func (s *Scenario) VarsAt(at yamlfile.Pos, includes Includes, vars expr.Vars) (expr.Vars, error) {
	for _, include := range includes {
		arguments, err := expr.Render(include.With, vars.With(expr.FilesVar, s.Files[include.File]))
		if err != nil {
			return nil, include.Errorf("with: %w", err)
		}
		vars = vars.With("with", arguments)
	}
	return vars.With(expr.FilesVar, s.Files[at.File]), nil
}

// expand loads each entry of a list. For an include, it loads the entries of the included file.
func (l *loader) expand(entries []*yamlfile.Node, load func(*yamlfile.Node) error) (err error) {
	for _, entry := range entries {
		if entry.Get("include") != nil {
			err = l.include(entry, load)
		} else {
			err = load(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) include(entry *yamlfile.Node, load func(*yamlfile.Node) error) error {
	entries, err := l.readIncluded(entry)
	if err != nil {
		return err
	}
	if with := entry.Get("with"); with != nil && !with.IsMap() {
		return with.Errorf("with takes a map of names and values")
	}
	with, err := entry.Get("with").Value(nil, l.rules())
	if err != nil {
		return err
	}
	arguments, _ := with.(map[string]any)
	return l.readArguments(entry, "included entries", func() error {
		l.includes = append(l.includes, Include{entry.Pos, arguments})
		if err := l.expand(entries, load); err != nil {
			// Do not pop l.includes, so that the error message can say how this file was included.
			return err
		}
		l.includes = l.includes[:len(l.includes)-1]
		return nil
	})
}

func (l *loader) readIncluded(entry *yamlfile.Node) ([]*yamlfile.Node, error) {
	for _, field := range entry.Fields {
		if field.Key != "include" && field.Key != "with" {
			return nil, field.Errorf("include does not take %s; it takes with", field.Key)
		}
	}
	name := entry.Get("include").Text()
	l.included++
	switch {
	case name == "" || isTemplate(name):
		return nil, entry.Errorf("include takes a file name, without an expression")
	case slices.ContainsFunc(l.includes, func(outer Include) bool { return outer.Pos == entry.Pos }):
		return nil, entry.Errorf("%s includes itself", name)
	case l.included > maxIncludes:
		return nil, entry.Errorf("the scenario has more than the limit of %d includes", maxIncludes)
	}
	if err := entry.Get("with").CheckNumbers(); err != nil {
		return nil, err
	}
	document, err := read(l, name, entry.Pos, yamlfile.ReadOne)
	if err != nil {
		return nil, err
	}
	if len(document.List()) == 0 {
		return nil, document.Errorf("an included file holds a list of steps or of invariants, with at least one entry")
	}
	return document.List(), nil
}

// readArguments calls load, and checks that an entry's `with` has exactly the keys that the loaded expressions read.
// Otherwise a misspelt key could silently fall back to a default.
func (l *loader) readArguments(entry *yamlfile.Node, readers string, load func() error) error {
	outer := l.arguments
	l.arguments = nil
	defer func() { l.arguments = outer }()
	if err := load(); err != nil {
		return err
	}
	optional := map[string]bool{}
	for _, reference := range l.arguments {
		if len(reference.Path) == 1 {
			optional[reference.Path[0]] = optional[reference.Path[0]] || reference.Optional
		}
	}
	read := slices.Sorted(maps.Keys(optional))
	for _, field := range entry.Get("with").Entries() {
		if !slices.Contains(read, field.Key) {
			return field.Errorf("the %s do not read with.%s; %s", readers, field.Key, yamlfile.Suggest(field.Key, read))
		}
	}
	for _, key := range read {
		if !optional[key] && entry.Get("with", key) == nil {
			return entry.Errorf("the %s read with.%s, which it does not give", readers, key)
		}
	}
	return nil
}

// includedName renders the name of a step or an invariant. In an included file, a name may read only `with`, because names must be known before a run.
func (l *loader) includedName(name *yamlfile.Node) (string, error) {
	if len(l.includes) == 0 || !isTemplate(name.Text()) {
		return name.Text(), nil
	}
	if _, err := name.Value(nil, l.rules()); err != nil {
		return "", err
	}
	vars := expr.Vars{}
	for _, include := range l.includes {
		vars = expr.Vars{"with": renderStatic("with", include.With, vars)}
	}
	text, err := expr.RenderText(name.Text(), vars)
	if err != nil {
		return "", name.Errorf("a name can read only those keys of with that are given as plain values: %w", err)
	}
	return text, nil
}
