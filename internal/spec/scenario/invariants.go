package scenario

import (
	"cmp"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

func (l *loader) loadInvariants(document *yamlfile.Node) error {
	return l.expand(document.Get("invariants").List(), l.loadInvariant)
}

func (l *loader) loadInvariant(node *yamlfile.Node) error {
	var format struct {
		InvariantFormat
		// Include is never set. It is here to be suggested for a misspelt key.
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
