package trial

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	// restTime is how long nothing must change before a refusal counts that time could lift. Kueue retries within a second of a change.
	restTime = 2 * time.Second
	// settleTime is how long nothing must change before the bench stops waiting for a status that is only a precaution.
	settleTime = 5 * time.Second
	// patience is how long nothing must change before a workload is given up without a reason.
	patience = 30 * time.Second
	// timeLimit ends a trial in which things keep changing.
	timeLimit = 5 * time.Minute
	// maxPods is the most pods of one workload that are placed.
	maxPods = 1000
)

// Who gave a reason.
const (
	byAPIServer = "the API server"
	byKueue     = "Kueue"
	byScheduler = "the scheduler"
)

// state is how far a submission has come.
type state struct {
	// admitted and pending are its Workloads.
	admitted, pending []*kube.Object
	// wanted is the number of pods that Kueue has admitted, and placed is that of those which got a node.
	wanted, placed int64
	// unplaced are the pods that exist and have no node.
	unplaced []*kube.Object
	// complaint is an event that says why a controller cannot go on. It may be nil.
	complaint *kube.Object
}

// lastingComplaint matches the events of controllers whose objects are refused. Others, such as conflicts, pass by themselves.
var lastingComplaint = regexp.MustCompile(`is forbidden|is invalid|denied the request|^Invalid|^ErrWorkloadCompose`)

func (s *submission) state() (now state) {
	for _, workload := range s.fresh(workloadKind) {
		if isTrue(workload, "Admitted") {
			now.admitted = append(now.admitted, workload)
			now.wanted += podsOf(workload, "status", "admission", "podSetAssignments")
		} else {
			now.pending = append(now.pending, workload)
		}
	}
	now.placed = s.everPlaced()
	now.unplaced = slices.DeleteFunc(s.fresh(kube.Pod), isPlaced)
	for _, event := range s.fresh(kube.Event) {
		isOwn := text(event, "involvedObject", "namespace") == s.to.namespace && s.isFresh(text(event, "involvedObject", "uid"))
		if isOwn && lastingComplaint.MatchString(text(event, "reason")+" "+text(event, "message")) {
			now.complaint = cmp.Or(now.complaint, event)
		}
	}
	return now
}

// isFresh reports whether a UID is of this submission. A late event may be about the one before.
func (s *submission) isFresh(uid string) bool {
	return slices.ContainsFunc(slices.Concat(s.created, s.leftovers()), func(object *kube.Object) bool { return string(object.GetUID()) == uid })
}

func podsOf(workload *kube.Object, sets ...string) (count int64) {
	for _, set := range entries(workload, sets...) {
		count += kube.Field[int64](set, "count")
	}
	return count
}

// whyPending is Kueue's reason why a Workload has no quota. It is empty until Kueue has tried it, and while it preempts.
func whyPending(workload *kube.Object) string {
	reserved := conditionOf(workload, "QuotaReserved")
	isUndecided := slices.Contains([]string{"PendingEvaluation", "OnHold"}, text(reserved, "reason"))
	if text(reserved, "status") != "False" || isUndecided || underWay.MatchString(text(reserved, "message")) {
		return ""
	}
	return cmp.Or(text(reserved, "message"), text(reserved, "reason"))
}

// whyUnschedulable is empty until the scheduler has tried a pod, and while it preempts.
func whyUnschedulable(pod *kube.Object) string {
	scheduled := conditionOf(pod, string(corev1.PodScheduled))
	if text(scheduled, "reason") != corev1.PodReasonUnschedulable || text(pod, "status", "nominatedNodeName") != "" {
		return ""
	}
	return SchedulerReason(text(scheduled, "message"))
}

// SchedulerReason returns the scheduler's message without its remarks on preemption and claims.
func SchedulerReason(message string) string { return schedulerAside.ReplaceAllString(message, "") }

var (
	schedulerAside = regexp.MustCompile(` (no new claims|preemption:).*`)
	// underWay matches what Kueue says between two attempts.
	underWay       = regexp.MustCompile(`Pending the preemption`)
	finalRefusal   = regexp.MustCompile(`maximum capacity|unavailable in ClusterQueue|LimitRange|node affinity|untolerated taint`)
	passingRefusal = regexp.MustCompile(`(?i)unused quota|topology|not found`)
)

// isFinal reports whether a reason of Kueue follows from the configuration. Any other may only show that its caches are behind.
func isFinal(words string) bool {
	return finalRefusal.MatchString(words) && !passingRefusal.MatchString(words)
}

// follow waits until the workload runs, or has come to rest.
func (s *submission) follow(ctx context.Context) (Outcome, error) {
	for deadline := time.Now().Add(timeLimit); time.Now().Before(deadline); {
		if err := s.finishEvictions(ctx); err != nil {
			return Outcome{}, err
		}
		now := s.state()
		quiet, conclude := s.assess(now)
		if quiet == 0 {
			return conclude(ctx, now)
		}
		if changed, err := s.next(ctx, quiet); err != nil {
			return Outcome{}, err
		} else if !changed {
			return conclude(ctx, now)
		}
	}
	return because(NotMeasured, s.w.Pos(), "it did not come to rest within %s", timeLimit), nil
}

// assess returns what to conclude if nothing changes for some time.
func (s *submission) assess(now state) (time.Duration, func(context.Context, state) (Outcome, error)) {
	allSeen := len(now.admitted)+len(now.pending) >= workloadsOf(s.w)
	// Of several Workloads that are alike, Kueue explains only the first that does not fit.
	refusal := slices.IndexFunc(now.pending, func(workload *kube.Object) bool { return whyPending(workload) != "" })
	stuck := slices.ContainsFunc(now.unplaced, func(pod *kube.Object) bool { return whyUnschedulable(pod) != "" })
	switch {
	case allSeen && len(now.pending) == 0 && (s.whyAdmissionOnly(now) != "" || now.placed >= now.wanted && len(now.unplaced) == 0):
		// Where Kueue queues pod by pod, only a pause shows that an operator has created them all.
		if _, ofPods := queueOf(s.w.documents[0]); ofPods && !isBuiltIn(s.w.Kind) {
			return restTime, s.admitted
		}
		return 0, s.admitted
	case stuck && s.whyAdmissionOnly(now) == "":
		return restTime, s.explainUnplaced
	case refusal >= 0 && len(now.admitted) > 0:
		return restTime, s.admitted
	case refusal >= 0 && allSeen && len(now.pending) == 1 && isFinal(whyPending(now.pending[refusal])):
		return restTime / 10, s.explainPending
	case refusal >= 0:
		return restTime, s.explainPending
	case now.complaint != nil:
		return restTime, s.explainComplaint
	case len(now.admitted) == 1 && isTrue(now.admitted[0], "Finished"):
		return restTime, s.giveUp
	}
	return patience, s.giveUp
}

// whyAdmissionOnly says why the pods of an admitted workload are not placed here. It returns "" if they are.
func (s *submission) whyAdmissionOnly(now state) string {
	if now.wanted > maxPods {
		return fmt.Sprintf("it has more than %d pods", maxPods)
	}
	return cmp.Or(s.OffNodes(s.to.clusterQueue, usageOf(now.admitted...).flavors()...), s.whyNotPlaced(s.w, s.sources))
}

// admitted says how a workload got in.
func (s *submission) admitted(ctx context.Context, now state) (Outcome, error) {
	first := now.admitted[0]
	outcome := Outcome{Verdict: AtOnce, clusterQueue: text(first, "status", "admission", "clusterQueue"), priority: kube.Field[int64](first, "spec", "priority")}
	var asked int64
	for _, workload := range slices.Concat(now.admitted, now.pending) {
		asked += podsOf(workload, "spec", "podSets")
	}
	var reasons []string
	if borrowed := s.borrowed(outcome.clusterQueue, now.admitted); borrowed != "" {
		outcome.Verdict, reasons = ByBorrowing, []string{fmt.Sprintf("the ClusterQueue %s must borrow %s", outcome.clusterQueue, borrowed)}
	}
	if len(s.evicted) > 0 {
		outcome.Verdict, reasons = ByPreempting, slices.Insert(reasons, 0, "it evicts "+namesOf(s.evicted))
	}
	if now.wanted < asked {
		outcome.Verdict, reasons = InPart, slices.Insert(reasons, 0, fmt.Sprintf("Kueue admits only %d of its %d pods", now.wanted, asked))
	}
	if i := slices.IndexFunc(now.pending, func(workload *kube.Object) bool { return whyPending(workload) != "" }); i >= 0 {
		outcome = outcome.quoting(byKueue, whyPending(now.pending[i]))
		outcome.At = posOf(s.w.job(), "replicas", "parallelism")
	}
	outcome.Reason = strings.Join(reasons, ", and ")
	if why := s.whyAdmissionOnly(now); why != "" {
		if never, err := s.whyNoNodeCould(ctx, now); never.Verdict != "" || err != nil {
			return never, err
		}
		outcome.AdmissionOnly = true
		s.assume("no pod was placed, because " + why)
	}
	return outcome, nil
}

func (s *submission) giveUp(_ context.Context, now state) (Outcome, error) {
	if len(now.admitted) > 0 {
		outcome := because(NotMeasured, s.w.Pos(), "Kueue admitted it, but its controller started only %d of its %d pods", now.placed, now.wanted)
		if finished := conditionOf(now.admitted[0], "Finished"); text(finished, "message") != "" {
			outcome = outcome.quoting(byKueue, text(finished, "message"))
		}
		return outcome, nil
	}
	return because(NotMeasured, s.w.Pos(), "Kueue did not judge it within %s", patience), nil
}

// sourceOf returns the template in the files of a pod or a pod set, or else the workload's document.
func (s *submission) sourceOf(template *kube.Object) *yamlfile.Node {
	return cmp.Or(s.templateOf(template), s.w.job())
}
