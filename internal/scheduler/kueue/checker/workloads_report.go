package checker

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/trial"
)

// reportWorkloads turns the outcomes that are known into verdicts, findings and test cases.
func (r *measurement) reportWorkloads(workloads []*trial.Workload) {
	for _, w := range workloads {
		if w.Outcome.Verdict == "" {
			continue
		}
		_, isAccepted := r.profile.AcceptedFindings[neverID(w)]
		verdict := report.WorkloadVerdict{
			Kind: w.KindName(), Namespace: w.Namespace, Name: w.Name, At: w.Pos().String(),
			Verdict: verdictText(w.Outcome), Reason: strings.Join(reasonsOf(w.Outcome), "; "), Failed: w.Outcome.Verdict == trial.Never && !isAccepted,
		}
		if w.Outcome.Refusal != nil {
			verdict.Reason += ": " + w.Outcome.Quote.Message
		}
		r.verdicts = append(r.verdicts, verdict)
		r.reportOutcome(w)
		// A failed workload is a problem, and each problem already becomes a test case.
		if !verdict.Failed {
			r.Report.Scenarios = append(r.Report.Scenarios, testCaseOf(w, verdict))
		}
	}
}

func verdictText(o trial.Outcome) string {
	switch {
	case !o.Verdict.IsAdmitted():
		return string(o.Verdict)
	case o.AdmissionOnly:
		return "admitted " + string(o.Verdict)
	}
	return "runs " + string(o.Verdict)
}

func reasonsOf(o trial.Outcome) []string {
	if o.Reason == "" {
		return o.Assumptions
	}
	return append([]string{o.Reason}, o.Assumptions...)
}

// idOf returns the part of a finding's ID that names a workload.
func idOf(w *trial.Workload) string {
	return path.Join(strings.ToLower(w.Kind.Kind), w.Namespace, strings.TrimSuffix(w.Name, "*"))
}

func neverID(w *trial.Workload) string { return check.FindingID("workload-never-runs", idOf(w)) }

// reportOutcome reports a problem for a workload that never runs, and a warning for one that may not do what its author meant.
func (c *configuration) reportOutcome(w *trial.Workload) {
	o := w.Outcome
	at, why := cmp.Or(o.At, w.Pos()), strings.Join(reasonsOf(o), "; ")
	if o.Refusal != nil {
		at = check.RefusalPos(o.Refused, o.Refusal)
	}
	why += o.Quote.String()
	switch o.Verdict {
	case trial.Never:
		c.Failf(neverID(w), at, "the %s never runs, because %s", w, why)
	case trial.NotMeasured:
		c.Warnf(check.FindingID("workload-not-measured", idOf(w)), at, "it is not known whether the %s runs, because %s", w, why)
	case trial.Held:
		c.Warnf(check.FindingID("workload-held", idOf(w)), at, "the %s is held, because %s", w, why)
	case trial.InPart:
		c.Warnf(check.FindingID("workload-runs-in-part", idOf(w)), at, "the %s runs only in part, because %s", w, why)
	case trial.NotQueued:
		if o.At.File != "" {
			c.Warnf(check.FindingID("workload-not-queued", idOf(w)), at, "Kueue does not queue the %s, because %s", w, why)
		}
	default:
	}
}

func testCaseOf(w *trial.Workload, verdict report.WorkloadVerdict) report.Scenario {
	result := report.Scenario{Name: path.Join("workloads", idOf(w)), Description: fmt.Sprintf("Whether the %s at %s runs.", w, verdict.At), Status: report.Passed}
	if !w.Outcome.Verdict.IsAdmitted() {
		result.Status, result.Reason = report.Skipped, verdict.Verdict+": "+verdict.Reason
	}
	return result
}
