package explore

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Optional returns an action that the cluster may refuse. Its step is written for the zero Lane, and is moved to the lane that plays it.
func Optional(kind, name string, step Step) Action {
	return Action{Kind: kind, Name: name, IsOptional: true, Step: func(lane Lane) Step {
		moved := step
		moved.Apply, moved.Patch, moved.Delete = lane.move(step.Apply), lane.move(step.Patch), lane.move(step.Delete)
		return moved
	}}
}

// move returns copies of objects of the zero Lane, with this lane's names.
func (l Lane) move(objects scenario.Objects) (moved scenario.Objects) {
	names := strings.NewReplacer(Lane{}.ID(), l.ID(), Lane{}.Namespace(), l.Namespace())
	for _, object := range objects {
		moved = append(moved, Object(decode(names.Replace(JSON(object)))))
	}
	return moved
}

// Clone returns a deep copy.
func (o Object) Clone() Object { return decode(JSON(o)) }

// JSON encodes a part of an object. It and decode ignore errors, because an action's objects hold only maps, lists, strings, numbers and booleans.
func JSON(object any) string {
	text, _ := json.Marshal(object)
	return string(text)
}

func decode(text string) (object Map) {
	_ = utiljson.Unmarshal([]byte(text), &object)
	return object
}

// Delete returns a step that deletes objects. It does not wait, because a controller may keep an object that is in use.
func Delete(pattern Object) Step { return Step{Delete: scenario.Objects{pattern}, Wait: new(false)} }

// Field is a field of an Editable, with the values that it can have. nil removes the field.
type Field struct {
	// Path has spaces between its keys.
	Path   string
	Values []any
	// Usual is how many of the first Values a new object can have. The others come only from edits.
	Usual int

	isImmutable bool
}

// OneOf returns a field that starts with its first value.
func OneOf(path string, values ...any) Field { return Field{Path: path, Values: values, Usual: 1} }

// AnyOf returns a field that starts with any of its values.
func AnyOf(path string, values ...any) Field {
	return Field{Path: path, Values: values, Usual: len(values)}
}

// Immutable returns a field that starts with any of its values, and changes only if the object is created again.
func Immutable(path string, values ...any) Field {
	return Field{Path: path, Values: values, Usual: len(values), isImmutable: true}
}

// Editable is an object of the zero Lane that a history creates, edits, deletes and creates again.
type Editable struct {
	// Object has the fields that never change.
	Object Object
	Fields []Field
	// IsPermanent is set for an object that exists without the history, and must not be deleted.
	IsPermanent bool

	// current has the index of each field's value.
	current   []int
	isDeleted bool
}

func (e *Editable) kind() string { return e.Object["kind"].(string) }

// pattern returns the object with only its kind, name and namespace.
func (e *Editable) pattern() Object {
	pattern := Object{"apiVersion": e.Object["apiVersion"], "kind": e.kind()}
	for key, value := range e.Object["metadata"].(Map) {
		if key == "name" || key == "namespace" {
			pattern.Set(value, "metadata", key)
		}
	}
	return pattern
}

func (e *Editable) action(verb, words string, step Step) Action {
	name := PlannedName(e.Object["metadata"].(Map)["name"].(string))
	if e.IsPermanent {
		name = "of the history"
	}
	return Optional(verb+"-"+strings.ToLower(e.kind()), fmt.Sprintf("the %s %s %s", e.kind(), name, words), step)
}

// Create returns the action that creates the object, with random values. It makes the name of the object's kind.
func (e *Editable) Create(random *rand.Rand) Action {
	manifest := e.Object.Clone()
	e.current, e.isDeleted = nil, false
	for _, field := range e.Fields {
		index := random.IntN(field.Usual)
		if e.current = append(e.current, index); field.Values[index] != nil {
			manifest.Set(field.Values[index], strings.Fields(field.Path)...)
		}
	}
	create := e.action("create", "is created", Apply(manifest))
	create.Makes = e.kind()
	return create
}

// Edit returns an action that gives one field another value. It returns false if there is nothing to edit.
func (e *Editable) Edit(random *rand.Rand) (Action, bool) {
	if e.isDeleted || len(e.Fields) == 0 {
		return Action{}, false
	}
	i := random.IntN(len(e.Fields))
	field := e.Fields[i]
	if field.isImmutable || len(field.Values) < 2 {
		return Action{}, false
	}
	e.current[i] = (e.current[i] + 1 + random.IntN(len(field.Values)-1)) % len(field.Values)
	value, words := field.Values[e.current[i]], "gets another "
	if value == nil {
		words = "loses its "
	}
	return e.action("edit", words+strings.ReplaceAll(field.Path, " ", "."), Patch(e.pattern().Set(value, strings.Fields(field.Path)...))), true
}

// Editables are the objects of one history. One that is listed several times is chosen more often.
type Editables []*Editable

// CreateAll returns the set-up that creates the objects in order.
func (all Editables) CreateAll(random *rand.Rand) (setup []Action) {
	for i, e := range all {
		if slices.Index(all, e) < i {
			continue
		}
		if create := e.Create(random); !e.IsPermanent {
			setup = append(setup, create)
		}
	}
	return setup
}

// Choices returns the choices to edit an object, to delete one, and to create a deleted one again. Their weights add up to 44.
// A deleted object soon comes back, because little can happen without it.
func (all Editables) Choices(random *rand.Rand) []Choice {
	return []Choice{
		{Weight: 28, Make: func() (Action, bool) { return Pick(random, all...).Edit(random) }},
		{Weight: 4, Make: func() (Action, bool) {
			e := Pick(random, all...)
			if e.isDeleted || e.IsPermanent {
				return Action{}, false
			}
			e.isDeleted = true
			return e.action("delete", "is deleted", Delete(e.pattern())), true
		}},
		{Weight: 12, Make: func() (Action, bool) {
			deleted := lists.Filter(all, func(e *Editable) bool { return e.isDeleted })
			if len(deleted) == 0 {
				return Action{}, false
			}
			return Pick(random, deleted...).Create(random), true
		}},
	}
}
