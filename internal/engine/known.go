package engine

import (
	"fmt"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func (r *Run) knownFailures() (listed []profile.KnownFailure) {
	for _, known := range r.options.Profile.KnownFailures {
		if known.Scenario == r.Name || known.Scenario == r.FullName() {
			listed = append(listed, known)
		}
	}
	return listed
}

// matchKnown turns a failed assertion at a listed step into a known failure.
func (r *Run) matchKnown(err error, isStep func(nameOrNumber string) bool) {
	if err == nil || !isAssertion(r.cause) {
		return
	}
	for _, known := range r.knownFailures() {
		if isStep(string(known.Step)) && strings.Contains(r.cause.Error(), known.Message) {
			r.known = &known
			r.result.Status, r.result.Reason = report.Known, known.Reason+"\n"+r.result.Reason
			r.result.Steps[len(r.result.Steps)-1].Status = report.Known
			return
		}
	}
}

func saying(known profile.KnownFailure) string {
	if known.Message == "" {
		return ""
	}
	return fmt.Sprintf(" that says %q", known.Message)
}

// checkKnown fails a scenario whose listed failure did not come.
func (r *Run) checkKnown() {
	for _, known := range r.knownFailures() {
		switch {
		case r.known != nil:
		case r.result.Status == report.Passed && !known.Intermittent:
			r.fail(fmt.Sprintf("%s: the scenario passed, though the profile lists a failure at step %q; remove that entry, or mark it intermittent", known.Pos, known.Step))
		case r.cause != nil && r.result.Status == report.Failed:
			r.fail(fmt.Sprintf("%s: this is not the known failure, which is a failed assertion at step %q%s", known.Pos, known.Step, saying(known)))
		}
	}
}
