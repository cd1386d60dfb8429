package report

// Point is a moment in a scenario at which a search can crash a controller, or hold back its events.
type Point struct {
	Scenario string `json:"scenario"`
	// Step is the label of the step that had acted last.
	Step string `json:"step,omitempty"`
	// Point is the value for --crash-at or --stale-at.
	Point  string      `json:"point"`
	Result PointResult `json:"result"`
}

// PointResult says what became of a point.
type PointResult string

// A point is inconclusive if its scenario also fails with only the pauses of a stale view. It is not reached if the controller acted otherwise than in the recording.
const (
	PointFailed       = PointResult(Failed)
	PointKnown        = PointResult(Known)
	PointInconclusive = PointResult("inconclusive")
	PointPassed       = PointResult(Passed)
	PointNotReached   = PointResult("not reached")
	PointNotTried     = PointResult("not tried")
)

// PointResults returns all results, the most urgent first.
func PointResults() []PointResult {
	return []PointResult{PointFailed, PointKnown, PointInconclusive, PointPassed, PointNotReached, PointNotTried}
}
