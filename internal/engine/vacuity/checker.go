// Package vacuity finds checks that prove nothing, such as one that passes only because a name in it is misspelled.
// A check that certainly could not fail is an error. A check that only seems unable to fail gives a warning.
package vacuity

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Store has what the scenario has seen of the cluster. observe.Cache implements it.
type Store interface {
	assertion.Store
	TypeAt(kind kube.Kind, path []string) string
	Subscribe(start func(), onChange func(kube.Change)) (unsubscribe func())
}

// Ownership knows what the scenario has created. own.Tracker implements it.
type Ownership interface {
	OwnsNamespace(name string) bool
	Created(uid types.UID) *kube.Object
}

// Clock tells the scenario's time, and lets it pass. engine.Session implements it.
type Clock interface {
	Now() time.Time
	Wait(ctx context.Context, timeout time.Duration, describe func() string, done func() (bool, error)) (bool, error)
}

// Warn adds a warning to the scenario's result.
type Warn func(at yamlfile.Pos, format string, args ...any)

// Config is what a Checker needs to know of a running scenario.
type Config struct {
	Client    *kube.Client
	Store     Store
	Ownership Ownership
	Clock     Clock
	// Kubernetes, which may be nil, describes the built-in kinds. Needs are the scenario's components.
	Kubernetes *component.Component
	Needs      []*component.Component
	Warn       Warn
}

// Checker records what the steps write and look for, and decides at the end whether they have proved anything.
// Only the goroutine that runs the steps may call it.
type Checker struct {
	config     Config
	negatives  *negatives
	references *references
	reactions  *reactions
	// mustHaveExisted are the patterns whose count has only an upper bound. They prove nothing if they never select an object.
	mustHaveExisted []upperBound
}

type upperBound struct {
	*assertion.Selection
	count scenario.Count
}

// NewChecker returns the checker of one run of a scenario.
func NewChecker(config Config) *Checker {
	components := slices.DeleteFunc(append([]*component.Component{config.Kubernetes}, config.Needs...), func(c *component.Component) bool { return c == nil })
	return &Checker{
		config: config, negatives: &negatives{Config: config, components: components},
		references: &references{Config: config}, reactions: &reactions{Config: config},
	}
}

// BeforeAction is called before a step that may change something. It first gives the controllers time to react to the previous one.
func (c *Checker) BeforeAction(ctx context.Context, step *scenario.Step) error {
	if err := c.reactions.finish(ctx); err != nil {
		return err
	}
	c.reactions.begin(step)
	return nil
}

// BeforeWrite is called with each object as the step is about to write it.
func (c *Checker) BeforeWrite(at yamlfile.Pos, object *kube.Object) {
	c.reactions.beforeWrite(object)
	c.references.add(at, object)
	warnAboutKeys(at, object, c.config.Needs, c.config.Warn)
}

// AfterAction is called after a step that may have changed something, with the scopes that are watched by then.
func (c *Checker) AfterAction(watched []kube.Scope) { c.reactions.watched = watched }

// AddAssertion is called before an expect or a hold begins to wait.
func (c *Checker) AddAssertion(step *scenario.Step, spec assertion.Spec) error {
	for _, s := range spec.Selections {
		if err := checkConditionPatterns(s, spec.Count); err != nil {
			return err
		}
	}
	warnAboutEmptyChecks(step, spec, c.config.Warn)
	c.negatives.addCheck(step.Pos, spec.Check, spec.Subjects, spec.Vars, spec.Count.AllowsNone(), step.NeverExists)
	for _, s := range spec.Selections {
		c.negatives.addPattern(s, spec.Count.AllowsNone(), step.NeverExists && spec.Count.IsNone())
		if spec.Count.AllowsNone() && (!step.NeverExists || !spec.Count.IsNone()) {
			c.mustHaveExisted = append(c.mustHaveExisted, upperBound{s, spec.Count})
		}
	}
	return nil
}

// AddAbort is called with each pattern that ends an expect if it matches.
func (c *Checker) AddAbort(s *assertion.Selection) error {
	c.negatives.addPattern(s, true, false)
	return checkConditionPatterns(s, scenario.Exactly(0))
}

// AddOptional is called with a pattern that may select nothing on this cluster. Only a likely typo in it is an error.
func (c *Checker) AddOptional(s *assertion.Selection) { c.negatives.addPattern(s, true, true) }

// AddInvariant is called when an invariant takes effect.
func (c *Checker) AddInvariant(invariant scenario.Invariant, subjects assertion.Subjects, vars expr.Vars) {
	c.negatives.addCheck(invariant.Pos, invariant.Check, subjects, vars, true, invariant.NeverExists)
}

// AfterMet is called when an expect, or the start of a hold, was true of these objects.
func (c *Checker) AfterMet(step *scenario.Step, spec assertion.Spec, selected []*kube.Object) {
	if step.Verb == scenario.Expect {
		c.reactions.review(step, spec, selected)
	}
	warnAboutFalseConditions(spec, selected, c.config.Warn)
}

// AfterLastStep gives the controllers time to react to the last action.
func (c *Checker) AfterLastStep(ctx context.Context) error { return c.reactions.finish(ctx) }

// Check returns an error for the first check that could not have failed.
func (c *Checker) Check(ctx context.Context, s *scenario.Scenario, vars expr.Vars) error {
	written := &writtenWords{scenario: s, vars: vars}
	if err := c.negatives.check(written); err != nil {
		return err
	}
	if err := c.references.check(ctx, written); err != nil {
		return err
	}
	for _, s := range c.mustHaveExisted {
		switch {
		case s.EverSelected():
		case s.count.IsNone():
			return s.Errorf("count: 0 proved nothing, because there never was a %s; if that is meant, add neverExists: true", s)
		default:
			return s.Errorf("a count of %s proved nothing, because there never was a %s; if that is meant, write count: 0 and neverExists: true", s.count, s)
		}
	}
	return nil
}
