// Package crash counts a controller's API writes during a scenario, and makes the controller fail after a chosen write.
package crash

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Point is a moment at which a controller can fail: just after the API server has accepted one of its writes.
// Writes are counted separately for each verb and resource, because a real controller interleaves them differently in each run.
type Point struct {
	// Verb is create, update, patch or delete. Resource may end in a subresource, as in workloads/status.
	Verb, Resource string
	// Number says which write with this verb and resource is meant, counting from 1.
	Number int
	// LosesAnswer means that the controller gets an error instead of the response. If it is false, the controller is killed.
	LosesAnswer bool
}

var pointSyntax = regexp.MustCompile(`^(create|update|patch|delete):([a-z0-9./-]+):([1-9][0-9]{0,8})(:lost)?$`)

// ParsePoint parses a Point in the format of Point.String.
func ParsePoint(text string) (Point, error) {
	parts := pointSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Point{}, fmt.Errorf("%q is not a crash point; want VERB:RESOURCE:NUMBER, as in patch:workloads/status:2, and :lost after it to lose the answer", text)
	}
	number, err := strconv.Atoi(parts[3])
	return Point{Verb: parts[1], Resource: parts[2], Number: number, LosesAnswer: parts[4] != ""}, err
}

func (p Point) String() string {
	text := fmt.Sprintf("%s:%s:%d", p.Verb, p.Resource, p.Number)
	if p.LosesAnswer {
		text += ":lost"
	}
	return text
}

// Action is what must happen to a controller after one of its writes.
type Action int

// These are the actions. At most one write in a scenario gets an action other than Proceed.
const (
	Proceed Action = iota
	Kill
	LoseAnswer
)

// ignoredResources have no crash points. Their writes are periodic, or store nothing that a controller needs after a crash.
var ignoredResources = []string{"events", "leases", "tokenreviews", "subjectaccessreviews", "selfsubjectaccessreviews", "localsubjectaccessreviews"}

// Tap records a component's writes during one run of a scenario.
type Tap struct {
	// Deployment is empty unless only one of the component's controllers is meant.
	Component, Deployment string
	// At is the point at which the controller fails. It is zero in a run that only records the writes.
	At Point

	mu     sync.Mutex
	writes []Point
	// step is the label of the latest step that acts, and steps has that label for each write.
	step   string
	steps  map[Point]string
	closed bool
	// hit is the name of the object that was written at the Point.
	hit        *string
	hasExcused bool
}

// NewTap returns the tap of a component, or of one controller as NAME/DEPLOYMENT.
func NewTap(name string, at Point) *Tap {
	tap := &Tap{At: at, steps: map[Point]string{}}
	tap.Component, tap.Deployment, _ = strings.Cut(name, "/")
	return tap
}

// BeginStep is called before each step that acts. A nil Tap does nothing.
func (t *Tap) BeginStep(label string) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.step = label
}

// StepOf returns the label of the step that had acted last before a recorded point. It is empty before the first step.
func (t *Tap) StepOf(point Point) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	point.LosesAnswer = false
	return t.steps[point]
}

// Wrote records a successful write, and returns what must happen to the controller. A nil Tap records nothing.
func (t *Tap) Wrote(verb, resource, name string) Action {
	if t == nil || slices.Contains(ignoredResources, resource) {
		return Proceed
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return Proceed
	}
	write := Point{Verb: verb, Resource: resource, Number: 1}
	for _, earlier := range t.writes {
		if earlier.Verb == verb && earlier.Resource == resource {
			write.Number++
		}
	}
	t.writes, t.steps[write] = append(t.writes, write), t.step
	write.LosesAnswer = t.At.LosesAnswer
	if write != t.At {
		return Proceed
	}
	t.hit = &name
	if write.LosesAnswer {
		return LoseAnswer
	}
	return Kill
}

// ExcuseExit returns true for the first exit of the controller after it has lost an answer. A nil Tap excuses none.
func (t *Tap) ExcuseExit() bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	excused := t.At.LosesAnswer && t.hit != nil && !t.hasExcused && !t.closed
	t.hasExcused = t.hasExcused || excused
	return excused
}

// Close ends the counting, so that the controller does not crash during teardown.
func (t *Tap) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
}

// Points returns two points for each write so far, in order: one that kills the controller, and one that loses the response.
func (t *Tap) Points() (points []Point) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, write := range t.writes {
		lost := write
		lost.LosesAnswer = true
		points = append(points, write, lost)
	}
	return points
}

// Hit describes what happened at t.At, and reports whether that point was reached.
func (t *Tap) Hit() (_ string, reached bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hit == nil {
		return "", false
	}
	write := fmt.Sprintf("its %s number %d of %s", t.At.Verb, t.At.Number, t.At.Resource)
	if *t.hit != "" {
		write += " (" + *t.hit + ")"
	}
	if t.At.LosesAnswer {
		return fmt.Sprintf("%s got no answer to %s", path.Join(t.Component, t.Deployment), write), true
	}
	return fmt.Sprintf("%s was killed just after %s", path.Join(t.Component, t.Deployment), write), true
}
