// Package scenario loads scenarios from folders, builds them from Go values, and writes such values as folders.
// It validates loaded and built scenarios in the same way, and never contacts a cluster.
package scenario

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Scenario is a valid scenario, which was loaded from a folder or built from a Spec.
type Scenario struct {
	File
	yamlfile.Pos
	// Name is the folder's path under its root.
	Name string
	// Disruptive is set for a scenario whose Go code disrupts the cluster. For other scenarios, this is derived from the steps.
	Disruptive bool
	// Dir is the folder on disk. It is empty for a built scenario, and for an embedded one outside its repository.
	Dir   string
	Setup []*Step
	Steps []*Step
	// Teardown is the last step of a feature (a scenario whose steps are Go code), or nil. It runs even if an earlier step has failed.
	Teardown   *Step
	Invariants []Invariant
	Requires   []Condition
	// Values are the entries of the values field, not yet evaluated, in the order of the file.
	Values []Value
	// Room has the resource requests of each large pod, not yet evaluated.
	Room []Value
	// Files has the contents that file() returns. It is keyed by the file that has the call, and then by the call's argument.
	Files map[string]map[string]string
	// Sources are the absolute paths of the files that it reads, including optional ones that do not exist. Only a scenario on disk has any.
	Sources []string
	// KueueConfig is Kueue's configuration from the given files, or nil if they have none.
	KueueConfig *kueueconfig.Config
	// GivenWarnings name what was left out of the given files.
	GivenWarnings []report.Finding

	golden *Golden
	exprs  []*expr.Expr
	uses   []expr.Use
}

// Value is one entry of a scenario's values or room field.
type Value struct {
	yamlfile.Pos
	Name     string
	Template any
}

// Condition is a compiled Requirement.
type Condition struct {
	yamlfile.Pos
	Check   *expr.Expr
	Missing string
}

// Invariant is a compiled InvariantFormat.
type Invariant struct {
	yamlfile.Pos
	Name        string
	Check       *expr.Expr
	NeverExists bool
	Includes    Includes
}

// Object is a manifest or a pattern, with its expressions still in it.
type Object struct {
	yamlfile.Pos
	Body map[string]any
	// With is the step's `with` option. If it is nil, the object reads the `with` of the include that the step came from.
	With map[string]any
	// StandIn is set for a Namespace that the loader adds, because the given objects are in it and the given files do not define it.
	StandIn bool

	// written is set for a manifest or a patch, and not for a pattern.
	written bool
	// literal is set for an object in which nothing is an expression.
	literal bool
}

// Render replaces the expressions of one of the scenario's objects.
func (s *Scenario) Render(object Object, vars expr.Vars) (map[string]any, error) {
	if object.literal {
		return runtime.DeepCopyJSON(object.Body), nil
	}
	if object.With != nil || vars["with"] == nil {
		arguments, err := expr.Render(object.With, vars)
		if err != nil {
			return nil, fmt.Errorf("with: %w", err)
		}
		vars = vars.With("with", arguments)
	}
	body, err := expr.Render(object.Body, vars.With(expr.FilesVar, s.Files[object.File]))
	if err != nil {
		return nil, object.Errorf("%w", err)
	}
	if _, err := checkAnnotations(body); err != nil && object.written {
		return nil, object.Errorf("%w", err)
	}
	return body.(map[string]any), nil
}

// Verb is what a step does.
type Verb string

// The verbs.
const (
	Apply    Verb = "apply"
	Reject   Verb = "reject"
	Patch    Verb = "patch"
	Delete   Verb = "delete"
	Expect   Verb = "expect"
	Hold     Verb = "hold"
	Logs     Verb = "logs"
	Start    Verb = "start"
	Stop     Verb = "stop"
	Restart  Verb = "restart"
	Node     Verb = "node"
	Validate Verb = "validate"
)

// Checks reports whether a step with this verb asserts something.
func (v Verb) Checks() bool { return slices.Contains([]Verb{Reject, Expect, Hold, Logs, Validate}, v) }

// Step is a loaded step.
type Step struct {
	StepFormat
	// Number counts from 1, within setup or steps. Included steps count as if they were written in place.
	Number  int
	Verb    Verb
	Objects []Object
	Aborts  []Object
	// Given is set for the step that provides the given configuration. Its number is 0.
	Given bool
	// Write is how the step writes its objects: Apply, Patch or Delete. For a reject step, it is the write that must be refused. It is empty for other verbs.
	Write Verb
	// Component is the component that a start, stop or restart step names. Deployment is empty unless the step names only one of its controllers.
	Component, Deployment string
	// NodeTemplate renders to a NodeChange.
	NodeTemplate        any
	WhenExpr, CheckExpr *expr.Expr
	Includes            Includes
	// Go is the code of a step in a feature. It is an engine.GoStep, which this package cannot import.
	Go any
}

// Waits reports whether the step waits for its effect.
func (s *Step) Waits() bool { return s.Wait == nil || *s.Wait }

// Title returns the step's name, or else its verb and subject.
func (s *Step) Title() string {
	if s.Name != "" {
		return s.Name
	}
	subjects := []string{path.Join(s.Component, s.Deployment) + s.Validate}
	if s.Leader {
		subjects = []string{"the leader of " + subjects[0]}
	}
	if s.Verb == Reject && s.Write != Apply {
		subjects = []string{string(s.Write)}
	}
	for _, object := range s.Objects {
		if kind := fmt.Sprint(object.Body["kind"]); !slices.Contains(subjects, kind) {
			subjects = append(subjects, kind)
		}
	}
	return strings.Join(strings.Fields(string(s.Verb)+" "+strings.Join(subjects, " ")), " ")
}

// Is reports whether a name or number refers to this step.
func (s *Step) Is(nameOrNumber string) bool {
	return nameOrNumber == s.Title() || nameOrNumber == strconv.Itoa(s.Number)
}

// Run is a scenario with one of its cases.
type Run struct {
	*Scenario
	// Case is empty if the scenario has no cases.
	Case Case
}

// Runs returns one run for each case.
func (s *Scenario) Runs() []Run {
	if len(s.Cases) == 0 {
		return []Run{{s, Case{}}}
	}
	runs := make([]Run, len(s.Cases))
	for i, row := range s.Cases {
		runs[i] = Run{s, row}
	}
	return runs
}

// CaseName returns the name of the run's case, or "" if the scenario has no cases.
func (r Run) CaseName() string {
	name, _ := r.Case["name"].(string)
	return name
}

// FullName returns the scenario's name, followed by a slash and the name of the case if there is one.
func (r Run) FullName() string { return strings.TrimSuffix(r.Name+"/"+r.CaseName(), "/") }

// IsFeature reports whether the scenario's steps are Go code.
func (s *Scenario) IsFeature() bool { return len(s.Steps) > 0 && s.Steps[0].Go != nil }

// AllSteps returns setup and then steps.
func (s *Scenario) AllSteps() []*Step { return slices.Concat(s.Setup, s.Steps) }
