package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// Writers are the controllers that write to a scenario's objects.
type Writers struct {
	Fakes []*Model
	// Real are the models of the Kubernetes controllers that run as real programs instead of fakes.
	Real []*Model
	// RealComponents is set if any component is real. A real component does not declare what it writes.
	RealComponents bool
}

// Check returns a hook.Unmodelled if a step looks for something that a real controller could write, and no fake does.
// It accepts any lookup in a kind that no fake declares.
func (w Writers) Check(lookup hook.Lookup) error {
	if lookup.Kind == kube.Event {
		return w.checkEvents(lookup)
	}
	declared := declarationsOf(w.Fakes, func(kind kube.Kind) bool { return kind == lookup.Kind })
	if len(declared) == 0 {
		// A declaration applies to the other versions of its kind, unless they have their own.
		declared = declarationsOf(w.Fakes, func(kind kube.Kind) bool { return kind.GroupKind() == lookup.Kind.GroupKind() })
	}
	return cmp.Or(declared.checkKind(lookup), declared.checkFields(lookup), declared.checkConditions(lookup))
}

// declaration is what one fake writes to one kind.
type declaration struct {
	Writes
	model *Model
}

type declarations []declaration

func declarationsOf(models []*Model, wanted func(kube.Kind) bool) (found declarations) {
	for _, model := range models {
		for _, writes := range model.Writes {
			if wanted(writes.Kind) {
				found = append(found, declaration{writes, model})
			}
		}
	}
	return found
}

// first returns the model of the first declaration for which test is true, or nil.
func (all declarations) first(test func(declaration) bool) *Model {
	if i := slices.IndexFunc(all, test); i >= 0 {
		return all[i].model
	}
	return nil
}

// owner returns the model of the fake that replaces the kind's own controller, or nil.
func (all declarations) owner() *Model {
	return all.first(func(d declaration) bool {
		return d.Owner || slices.ContainsFunc(d.model.Kinds, func(k CustomKind) bool { return k.Kind.GroupKind() == d.Kind.GroupKind() })
	})
}

func (all declarations) checkKind(lookup hook.Lookup) error {
	if len(all) == 0 || all.first(func(d declaration) bool { return !d.Missing }) != nil {
		return nil
	}
	pattern := &kube.Object{Object: lookup.Pattern}
	for _, fields := range lookup.Written {
		written := &kube.Object{Object: fields}
		if name := pattern.GetName(); name == written.GetName() || name == "" && labels.SelectorFromSet(pattern.GetLabels()).Matches(labels.Set(written.GetLabels())) {
			return nil
		}
	}
	return all[0].model.unmodelled(fmt.Sprintf("the objects of the kind %s that the real one creates", lookup.Kind.Kind))
}

func (all declarations) checkFields(lookup hook.Lookup) error {
	var written []fieldPath
	for _, fields := range lookup.Written {
		written = append(written, leafPaths(fields, nil)...)
	}
	owner := all.owner()
	for _, path := range pathsOf(lookup) {
		if slices.ContainsFunc(written, path.covers) {
			continue
		}
		lacking := all.first(func(d declaration) bool { return d.lacks(path) })
		if lacking == nil && path[0] == "status" && all.first(func(d declaration) bool { return d.writesStatus(path[1:]) }) == nil {
			lacking = owner
		}
		if lacking != nil {
			return lacking.unmodelled(fmt.Sprintf("%s of the kind %s", match.ShowPath(path), lookup.Kind.Kind))
		}
	}
	return nil
}

func pathsOf(lookup hook.Lookup) []fieldPath {
	paths := leafPaths(lookup.Pattern, nil)
	for _, path := range lookup.Paths {
		if len(path) > 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

func (d declaration) lacks(path fieldPath) bool {
	return slices.ContainsFunc(d.MissingFields, func(missing string) bool { return parsePath(missing).covers(path) })
}

// writesStatus reports whether the fake writes the field at a path below status. A parent of a declared field counts too.
func (d declaration) writesStatus(path fieldPath) bool {
	if len(path) == 0 || path[0] == "conditions" && len(d.Conditions) > 0 {
		return true
	}
	return slices.ContainsFunc(d.Status, func(kept string) bool { return parsePath(kept).overlaps(path) })
}

// condition is a condition's type and reason. An empty field matches any value.
type condition struct{ name, reason string }

func conditionsIn(object map[string]any) (found []condition) {
	for _, entry := range kube.Entries(&kube.Object{Object: object}, "status", "conditions") {
		found = append(found, condition{kube.Field[string](entry, "type"), kube.Field[string](entry, "reason")})
	}
	return found
}

func conditionsOf(lookup hook.Lookup) []condition {
	wanted := conditionsIn(lookup.Pattern)
	for _, text := range lookup.Texts {
		if !slices.Contains(lookup.Reasons, text) {
			wanted = append(wanted, condition{name: text})
		}
	}
	if slices.ContainsFunc(pathsOf(lookup), parsePath("status.conditions[].reason").covers) {
		for _, reason := range lookup.Reasons {
			wanted = append(wanted, condition{reason: reason})
		}
	}
	return wanted
}

func (c condition) accepts(other condition) bool {
	return (c.name == "" || c.name == other.name) && (c.reason == "" || c.reason == other.reason)
}

func (all declarations) checkConditions(lookup hook.Lookup) error {
	var known []condition
	for _, fields := range lookup.Written {
		known = append(known, conditionsIn(fields)...)
	}
	for _, d := range all {
		for _, name := range slices.Sorted(maps.Keys(d.Conditions)) {
			known = append(known, condition{name: name})
			for _, reason := range d.Conditions[name] {
				known = append(known, condition{name, reason})
			}
		}
	}
	for _, wanted := range conditionsOf(lookup) {
		if slices.ContainsFunc(known, wanted.accepts) {
			continue
		}
		if lacking := all.first(func(d declaration) bool { return slices.Contains(d.MissingConditions, wanted.name) }); lacking != nil {
			return lacking.unmodelled(fmt.Sprintf("the condition %s of the kind %s", wanted.name, lookup.Kind.Kind))
		}
		// A type that is declared neither as written nor as missing is one that the real controller never sets.
		typeIsKnown := slices.ContainsFunc(known, condition{name: wanted.name}.accepts)
		if owner := all.owner(); owner != nil && typeIsKnown {
			return owner.unmodelled(fmt.Sprintf("the reason %s in a condition of the kind %s", wanted.reason, lookup.Kind.Kind))
		}
	}
	return nil
}

// CheckLookup is like Writers.Check, for a virtual world. It may also return a hook.Caveat, which depends on the world's current objects.
func (w *World) CheckLookup(lookup hook.Lookup) error {
	if err := (Writers{Fakes: w.Models()}).Check(lookup); err != nil {
		return err
	}
	for _, model := range w.Models() {
		if model.Caveat == nil {
			continue
		}
		if difference := model.Caveat(w, lookup); difference != "" {
			target := cmp.Or(model.unmodelled("").Flag(), "a cluster")
			return hook.Caveat(fmt.Sprintf("the fake %s answers as %s does, but %s; check it with %s", model.Name, model.ComparedWith, difference, target))
		}
	}
	return nil
}
