// Package stale lets a controller's view of one resource fall behind. It does only what an API server may do: it delays the events of a watch, or
// lets the watch expire.
package stale

import (
	"fmt"
	"regexp"
	"strconv"
)

// Point is the first event that a controller does not get in time. Events are counted from the latest step that acts, and separately for each verb and
// resource, because their order differs from run to run.
type Point struct {
	// Step is the step's label in the report, such as 3, or S1 in the setup.
	Step string
	// Verb is create, update or delete. Resource includes its API group, as in jobs.batch.
	Verb, Resource string
	// Number counts from 1.
	Number int
	// Relists means that the controller never gets the events, and must list again. If it is false, the controller gets them late.
	Relists bool
}

var pointSyntax = regexp.MustCompile(`^(S?[1-9][0-9]*):(create|update|delete):([a-z0-9.-]+):([1-9][0-9]{0,8})(:relist)?$`)

// ParsePoint parses a Point in the format of Point.String.
func ParsePoint(text string) (Point, error) {
	parts := pointSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Point{}, fmt.Errorf("%q is not a stale point; want STEP:VERB:RESOURCE:NUMBER, as in 3:update:jobs.batch:1, and :relist after it to let the watch expire", text)
	}
	number, err := strconv.Atoi(parts[4])
	return Point{Step: parts[1], Verb: parts[2], Resource: parts[3], Number: number, Relists: parts[5] != ""}, err
}

func (p Point) String() string {
	text := fmt.Sprintf("%s:%s:%s:%d", p.Step, p.Verb, p.Resource, p.Number)
	if p.Relists {
		text += ":relist"
	}
	return text
}
