package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// outcome is a scenario's result so far.
type outcome struct {
	result report.Scenario
	// cause is what stopped the scenario early.
	cause error
	// knownFailures are those that the profile lists for this scenario.
	knownFailures []profile.KnownFailure
}

func newOutcome(run scenario.Run, knownFailures []profile.KnownFailure) *outcome {
	o := &outcome{result: report.Scenario{Name: run.FullName(), Description: strings.TrimSpace(run.Description), Status: report.Passed}}
	for _, known := range knownFailures {
		if known.Scenario == run.Name || known.Scenario == run.FullName() {
			o.knownFailures = append(o.knownFailures, known)
		}
	}
	return o
}

// fail marks the scenario as failed, and appends the reason to the reasons of earlier failures.
func (o *outcome) fail(reason string) {
	if o.result.Status == report.Failed {
		reason = o.result.Reason + "\n" + reason
	}
	o.result.Status, o.result.Reason = report.Failed, reason
}

func (o *outcome) skip(reason string) {
	o.result.Status, o.result.Reason = report.Skipped, reason
}

// matchKnownFailure turns a failed assertion in the last step into a known failure, if the profile lists it.
func (o *outcome) matchKnownFailure(isStep func(nameOrNumber string) bool) {
	if !isAssertion(o.cause) {
		return
	}
	for _, known := range o.knownFailures {
		if isStep(string(known.Step)) && o.isCoveredBy(known) {
			o.result.Status, o.result.Reason = report.Known, known.Reason+"\n"+o.result.Reason
			o.result.Steps[len(o.result.Steps)-1].Status = report.Known
			return
		}
	}
}

// isCoveredBy reports whether a known failure for the last step describes o.cause. Normally a known failure covers the step's own assertion.
// A broken invariant or a controller's exit can happen during any step, so it is covered only if the known failure's message matches it.
func (o *outcome) isCoveredBy(known profile.KnownFailure) bool {
	if broken, isViolation := errors.AsType[violation](o.cause); isViolation {
		headline, _, _ := strings.Cut(broken.Message, "\n")
		return known.Message != "" && strings.Contains(headline, known.Message)
	}
	verb := scenario.Verb(o.result.Steps[len(o.result.Steps)-1].Verb)
	failure, _ := errors.AsType[*hook.Failure](o.cause)
	if failure.IsExit && known.Message == "" {
		return verb == scenario.Start || verb == scenario.Restart
	}
	return strings.Contains(o.cause.Error(), known.Message)
}

// checkKnownFailures fails the scenario if the profile lists a known failure for it, and that failure did not happen.
func (o *outcome) checkKnownFailures() {
	for _, known := range o.knownFailures {
		switch {
		case o.result.Status == report.Passed && !known.Intermittent:
			o.fail(fmt.Sprintf("%s: the scenario passed, though the profile lists a failure at step %q; remove that entry, or mark it intermittent", known.Pos, known.Step))
		case o.result.Status == report.Failed && o.cause != nil:
			message := fmt.Sprintf("%s: this is not the known failure, which is a failed assertion at step %q", known.Pos, known.Step)
			if known.Message != "" {
				message += fmt.Sprintf(" that says %q", known.Message)
			}
			if _, isViolation := errors.AsType[violation](o.cause); isViolation {
				message += "; an entry covers a broken invariant only if its message names that"
			}
			o.fail(message)
		}
	}
}

func isAssertion(err error) bool {
	_, ok := errors.AsType[*hook.Failure](err)
	return ok
}

// warnings say where a scenario proved less than it seems to. They do not fail it.
type warnings struct {
	texts []string
}

// add records a warning once, however often its step runs.
func (w *warnings) add(at yamlfile.Pos, format string, args ...any) {
	text := fmt.Sprintf("%s: %s", at, fmt.Sprintf(format, args...))
	if !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}
