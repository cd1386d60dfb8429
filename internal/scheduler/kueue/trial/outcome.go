package trial

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	// quietTime is how long the cluster must be unchanged before a reason that may be temporary counts as final. Kueue retries within a second of a change.
	quietTime = 2 * time.Second
	// statusTimeout is how long the cluster may stay unchanged before an optional wait for a status gives up.
	statusTimeout = 5 * time.Second
	// stallTimeout is how long the cluster may stay unchanged before a trial gives up.
	stallTimeout = 30 * time.Second
	// trialTimeout is the longest that a trial may take, even if the cluster keeps changing.
	trialTimeout = 5 * time.Minute
	// maxPods is the most pods that a trial schedules. For a larger workload, it checks only admission.
	maxPods = 1000
)

// state is the progress of a submission at one moment.
type state struct {
	// admitted and pending are its Workloads.
	admitted, pending []*kube.Object
	// wanted is the number of pods that Kueue has admitted, and placed is how many of them got a node.
	wanted, placed int64
	// unplaced are the pods that exist and have no node.
	unplaced []*kube.Object
	// errorEvent is an Event that says why a controller cannot continue. It may be nil.
	errorEvent *kube.Object
}

// permanentError matches the events of controllers whose objects are refused. Other errors, such as conflicts, are temporary.
var permanentError = regexp.MustCompile(`is forbidden|is invalid|denied the request|^Invalid|^ErrWorkloadCompose`)

func (s *submission) state() (now state) {
	workloads := s.caused(kueue.Workload)
	now.admitted = lists.Filter(workloads, kueue.IsAdmitted)
	now.pending = slices.DeleteFunc(workloads, kueue.IsAdmitted)
	now.wanted = lists.Sum(now.admitted, func(workload *kube.Object) int64 { return podsOf(workload, "status", "admission", "podSetAssignments") })
	now.placed = s.placed.Load()
	now.unplaced = slices.DeleteFunc(s.caused(kube.Pod), isPlaced)
	for _, event := range s.caused(kube.Event) {
		isAboutOwn := text(event, "involvedObject", "namespace") == s.to.namespace && s.isOwn(text(event, "involvedObject", "uid"))
		if isAboutOwn && permanentError.MatchString(text(event, "reason")+" "+text(event, "message")) {
			now.errorEvent = cmp.Or(now.errorEvent, event)
		}
	}
	return now
}

// isOwn reports whether a UID belongs to one of the submission's objects. The check is needed because a late Event may be about the previous trial.
func (s *submission) isOwn(uid string) bool {
	return slices.ContainsFunc(slices.Concat(s.created, s.caused(ownedKinds...)), func(object *kube.Object) bool { return string(object.GetUID()) == uid })
}

func podsOf(workload *kube.Object, sets ...string) int64 {
	return lists.Sum(kube.Entries(workload, sets...), func(set *kube.Object) int64 { return kube.Field[int64](set, "count") })
}

// whyPending returns Kueue's reason why a Workload has no quota. It returns "" until Kueue has tried the Workload, and while Kueue preempts other work.
func whyPending(workload *kube.Object) string {
	if reason := kueue.PendingReason(workload); !kueue.IsPreempting(reason) {
		return reason
	}
	return ""
}

// firstReason returns the first object for which why gives a reason, and that reason. If there is none, it returns nil and "".
func firstReason(objects []*kube.Object, why func(*kube.Object) string) (*kube.Object, string) {
	for _, object := range objects {
		if reason := why(object); reason != "" {
			return object, reason
		}
	}
	return nil, ""
}

var (
	finalReason     = regexp.MustCompile(`maximum capacity|unavailable in ClusterQueue|LimitRange|node affinity|untolerated taint`)
	temporaryReason = regexp.MustCompile(`(?i)unused quota|topology|not found`)
)

// isFinal reports whether Kueue's reason follows from the configuration. Any other reason may only mean that its caches are stale.
func isFinal(message string) bool {
	return finalReason.MatchString(message) && !temporaryReason.MatchString(message)
}

// waitForOutcome waits until the workload runs, or until nothing changes any more.
func (s *submission) waitForOutcome(ctx context.Context) (Outcome, error) {
	for deadline := s.session.Now().Add(trialTimeout); s.session.Now().Before(deadline); {
		changes := s.session.Objects().Changes()
		if err := s.finishEvictions(ctx); err != nil {
			return Outcome{}, err
		}
		now := s.state()
		quiet, conclude := s.assess(now)
		if quiet == 0 {
			return conclude(now), nil
		}
		if changed, err := s.session.WaitUnlessAtRest(ctx, quiet, func() bool { return s.session.Objects().Changes() != changes }); err != nil {
			return Outcome{}, err
		} else if !changed {
			return conclude(now), nil
		}
	}
	return because(NotMeasured, s.w.Pos(), "its objects were still changing after %s", trialTimeout), nil
}

// assess returns how long to wait for another change in the cluster, and a function that returns the outcome if nothing changes.
func (s *submission) assess(now state) (time.Duration, func(state) Outcome) {
	allSeen := len(now.admitted)+len(now.pending) >= workloadsOf(s.w)
	// One reason is enough, because among identical Workloads Kueue gives a reason only for the first that does not fit.
	_, pendingReason := firstReason(now.pending, whyPending)
	unschedulable, _ := firstReason(now.unplaced, quote.Unschedulable)
	switch {
	case allSeen && len(now.pending) == 0 && (s.whyAdmissionOnly(now) != "" || now.placed >= now.wanted && len(now.unplaced) == 0):
		// If Kueue queues each pod separately, wait for a quiet period, because nothing else shows that the operator has created all the pods.
		if _, ofPods := queueOf(s.w.documents[0]); ofPods && !isBuiltIn(s.w.Kind) {
			return quietTime, s.admitted
		}
		return 0, s.admitted
	case unschedulable != nil && s.whyAdmissionOnly(now) == "":
		return quietTime, s.explainUnplaced
	case pendingReason != "" && len(now.admitted) > 0:
		return quietTime, s.admitted
	case pendingReason != "" && allSeen && len(now.pending) == 1 && isFinal(pendingReason):
		return quietTime / 10, s.explainPending
	case pendingReason != "":
		return quietTime, s.explainPending
	case now.errorEvent != nil:
		return quietTime, s.explainErrorEvent
	case len(now.admitted) == 1 && kube.IsTrue(now.admitted[0], "Finished"):
		return quietTime, s.giveUp
	}
	return stallTimeout, s.giveUp
}

// whyAdmissionOnly returns the reason why the pods of an admitted workload are not scheduled locally, or "" if they are.
func (s *submission) whyAdmissionOnly(now state) string {
	if now.wanted > maxPods {
		return fmt.Sprintf("it has more than %d pods", maxPods)
	}
	return cmp.Or(s.WhyNotScheduled(s.to.clusterQueue, flavorsOf(now.admitted)...), s.whyNotPlaced(s.w, s.sources))
}

// admitted returns the outcome of a workload that Kueue has admitted, fully or in part.
func (s *submission) admitted(now state) Outcome {
	first := now.admitted[0]
	outcome := Outcome{Verdict: AtOnce, clusterQueue: kueue.ClusterQueueOf(first), priority: kube.Field[int64](first, "spec", "priority")}
	requested := lists.Sum(slices.Concat(now.admitted, now.pending), func(workload *kube.Object) int64 { return podsOf(workload, "spec", "podSets") })
	var reasons []string
	if amounts := borrowed(s.get(kueue.ClusterQueue, "", outcome.clusterQueue), now.admitted, s.list(kueue.Workload)); amounts != "" {
		outcome.Verdict, reasons = ByBorrowing, []string{fmt.Sprintf("the ClusterQueue %s must borrow %s", outcome.clusterQueue, amounts)}
	}
	if len(s.evicted) > 0 {
		outcome.Verdict, reasons = ByPreempting, slices.Insert(reasons, 0, "it evicts "+namesOf(s.evicted))
	}
	if now.wanted < requested {
		outcome.Verdict, reasons = InPart, slices.Insert(reasons, 0, fmt.Sprintf("Kueue admits only %d of its %d pods", now.wanted, requested))
	}
	if _, reason := firstReason(now.pending, whyPending); reason != "" {
		outcome = outcome.quoting(kueue.Title, reason)
		outcome.At = posOf(s.w.job(), "replicas", "parallelism")
	}
	outcome.Reason = strings.Join(reasons, ", and ")
	if why := s.whyAdmissionOnly(now); why != "" {
		if never := s.checkAnyNodeSuits(now); never.Verdict != "" {
			return never
		}
		outcome.AdmissionOnly = true
		s.assume("no pod was placed, because " + why)
	}
	return outcome
}

func (s *submission) giveUp(now state) Outcome {
	if len(now.admitted) > 0 {
		outcome := because(NotMeasured, s.w.Pos(), "Kueue admitted it, but its controller started only %d of its %d pods", now.placed, now.wanted)
		if finished := kube.ConditionOf(now.admitted[0], "Finished"); finished.Message != "" {
			outcome = outcome.quoting(kueue.Title, finished.Message)
		}
		return outcome
	}
	return because(NotMeasured, s.w.Pos(), "Kueue neither admitted it nor gave a reason within %s", stallTimeout)
}

// sourceOf returns the template in the files from which a pod or a pod set was made. If there is none, it returns the workload's document.
func (s *submission) sourceOf(template *kube.Object) *yamlfile.Node {
	return cmp.Or(s.templateOf(template), s.w.job())
}
