// Package trial finds out whether the workloads among a team's files will run. In a trial, one workload is submitted alone to a local cluster.
package trial

import (
	"context"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Verdict says whether and how a workload runs.
type Verdict string

// The verdicts. The first four mean that Kueue admitted the workload.
const (
	AtOnce       Verdict = "at once"
	ByBorrowing  Verdict = "by borrowing"
	ByPreempting Verdict = "by preempting"
	InPart       Verdict = "in part"
	Waits        Verdict = "waits"
	Never        Verdict = "never"
	Held         Verdict = "held"
	NotQueued    Verdict = "not queued"
	NotMeasured  Verdict = "not measured"
)

// IsAdmitted reports whether Kueue admitted the workload, or a part of it.
func (v Verdict) IsAdmitted() bool {
	return slices.Contains([]Verdict{AtOnce, ByBorrowing, ByPreempting, InPart}, v)
}

// Outcome is the result of trying a workload.
type Outcome struct {
	Verdict Verdict
	// AdmissionOnly is set if the verdict says nothing about the placement of pods.
	AdmissionOnly bool
	// Reason is a clause that can follow "because". It is empty for a workload that runs at once.
	Reason string
	// At is the position of the field at fault. It is zero if there is no such field, or if Refusal is set.
	At yamlfile.Pos
	// Quote is the controller's own reason, if one gave a reason.
	Quote quote.Quote
	// Refusal is the error with which the API server refused a document, and Refused is that document.
	Refusal error
	Refused *yamlfile.Node
	// Assumptions lists what the trial assumed because the files do not say.
	Assumptions []string

	// isExcess is set if the workload requests too much. The verdict then holds whatever selectors or tolerations a TrainJob's real runtime adds.
	isExcess bool
	// clusterQueue and priority are those of an admitted workload.
	clusterQueue string
	priority     int64
}

func because(verdict Verdict, at yamlfile.Pos, format string, args ...any) Outcome {
	return Outcome{Verdict: verdict, At: at, Reason: fmt.Sprintf(format, args...)}
}

func tooMuch(at yamlfile.Pos, format string, args ...any) Outcome {
	outcome := because(Never, at, format, args...)
	outcome.isExcess = true
	return outcome
}

func (o Outcome) quoting(by, message string) Outcome {
	o.Quote = quote.Quote{By: by, Message: message}
	return o
}

// Run tries workloads on a cluster that has the team's queues and no work. It sets the Outcome of each as soon as that is final.
// If live is not nil, each workload that runs on the empty cluster is tried again with a copy of that work in place.
func Run(ctx context.Context, session *engine.Session, env *Environment, workloads []*Workload, live *LiveWork) error {
	r, err := newRunner(ctx, session, env)
	if err != nil {
		return err
	}
	var again []*Workload
	onEmpty := map[*Workload]Outcome{}
	for i, w := range workloads {
		progress.Say("submitting workload %d of %d, the %s", i+1, len(workloads), w)
		outcome, err := r.tryWorkload(ctx, w)
		if err != nil {
			return fmt.Errorf("%s: submitting the %s: %w", w.Pos(), w, err)
		}
		if live != nil && outcome.Verdict.IsAdmitted() {
			again, onEmpty[w] = append(again, w), outcome
		} else {
			w.Outcome = outcome
		}
	}
	if len(again) == 0 {
		return nil
	}
	if err := r.copyLiveWork(ctx, live); err != nil {
		return fmt.Errorf("copying the cluster's work: %w", err)
	}
	for i, w := range again {
		progress.Say("submitting workload %d of %d beside the cluster's work, the %s", i+1, len(again), w)
		if w.Outcome, err = r.tryWithLiveWork(ctx, w, onEmpty[w]); err != nil {
			return fmt.Errorf("%s: submitting the %s: %w", w.Pos(), w, err)
		}
	}
	return nil
}
