package yunikorn

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// tally counts the unfinished pods of one Job.
type tally struct {
	members, boundMembers, placeholders, boundPlaceholders int
}

// isBound is a CEL expression that is true for a pod that uses quota.
const isBound = "has(self.spec.nodeName) && self.status.phase in ['Pending', 'Running']"

func podsOf(job, role string) explore.Object {
	return explore.Any(kube.Pod).Label(jobLabel, job).Label(roleLabel, role)
}

// roomIn returns how many pods the history's queue holds, or 0 if it has no quota.
func roomIn(namespaces []*corev1.Namespace) (int, error) {
	for _, namespace := range namespaces {
		if text := namespace.Annotations[quotaAnnotation]; text != "" {
			var quota corev1.ResourceList
			err := json.Unmarshal([]byte(text), &quota)
			return int(quota.Cpu().MilliValue() / podSize), err
		}
	}
	return 0, nil
}

func check(_, now explore.Snapshot) (violations []explore.Violation, _ error) {
	namespaces, namespaceErr := explore.All[corev1.Namespace](now, kube.Namespace)
	all, podErr := explore.All[corev1.Pod](now, kube.Pod)
	jobs, jobErr := explore.All[batchv1.Job](now, kube.Job)
	room, err := roomIn(namespaces)
	if err := errors.Join(namespaceErr, podErr, jobErr, err); err != nil || room == 0 {
		return nil, err
	}
	tallies, bound := count(all)
	unbound := 0
	for _, job := range jobs {
		t := tallies[job.Name]
		if violation, isBroken := checkJob(job, t); isBroken {
			violations = append(violations, violation)
		}
		if isGang(job) && t.boundMembers == 0 && t.placeholders > 0 {
			unbound += t.placeholders - t.boundPlaceholders
		} else if !isGang(job) {
			unbound += t.members - t.boundMembers
		}
	}
	for _, pod := range all {
		job := pod.Labels[jobLabel]
		if pod.DeletionTimestamp == nil && tallies[job].placeholders > 0 && !slices.ContainsFunc(jobs, func(j *batchv1.Job) bool { return j.Name == job }) {
			violations = append(violations, explore.Violation{Property: explore.Accounting, Rule: "placeholders-outlive-job", Proof: explore.ExpectCount(
				"the placeholders of "+job+" are gone with it", 0, podsOf(job, "placeholder"), "",
			)})
		}
	}
	want := min(room, bound+unbound)
	full := explore.ExpectCount(fmt.Sprintf("exactly %d pods are bound", want), want, explore.Any(kube.Pod), isBound)
	if bound > room {
		violations = append(violations, explore.Violation{Property: explore.Safety, Rule: "over-quota", Proof: full})
	} else if bound < room && unbound > 0 {
		violations = append(violations, explore.Violation{Property: explore.Progress, Rule: "waits-though-it-fits", Proof: full})
	}
	return violations, nil
}

// count tallies pods by their Job, and counts all bound pods. A terminating pod is in no tally but counts as bound, because it holds quota until it is gone.
func count(all []*corev1.Pod) (tallies map[string]tally, bound int) {
	tallies = map[string]tally{}
	for _, pod := range all {
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		onNode := 0
		if pod.Spec.NodeName != "" {
			onNode = 1
		}
		bound += onNode
		t := tallies[pod.Labels[jobLabel]]
		switch {
		case pod.DeletionTimestamp != nil:
		case pod.Labels[roleLabel] == "placeholder":
			t.placeholders++
			t.boundPlaceholders += onNode
		default:
			t.members++
			t.boundMembers += onNode
		}
		tallies[pod.Labels[jobLabel]] = t
	}
	return tallies, bound
}

func isGang(job *batchv1.Job) bool { return job.Spec.Template.Annotations[gangAnnotation] != "" }

func checkJob(job *batchv1.Job, t tally) (_ explore.Violation, isBroken bool) {
	size := int(*job.Spec.Parallelism)
	violation := func(property explore.Property, rule, words string, count int, role, condition string) (explore.Violation, bool) {
		return explore.Violation{Property: property, Rule: rule, Proof: explore.ExpectCount(job.Name+" "+words, count, podsOf(job.Name, role), condition)}, true
	}
	switch {
	case explore.EndsByItself(job) && t.boundMembers > 0:
		return violation(explore.Progress, "job-does-not-end", "has no running pod left", 0, "member", isBound)
	case !isGang(job) || explore.HasEnded(job) || t.members < size:
	case t.boundMembers == size && t.placeholders > 0:
		return violation(explore.Accounting, "running-gang-has-placeholders", "has no placeholders while all its members run", 0, "placeholder", "")
	case t.boundMembers > 0 && t.boundMembers < size:
		return violation(explore.Safety, "gang-runs-in-part", "runs whole", size, "member", isBound)
	case t.boundMembers == 0 && t.placeholders != size:
		return violation(explore.Accounting, "wrong-number-of-placeholders", "has a placeholder for each member", size, "placeholder", "")
	case t.boundMembers == 0 && t.boundPlaceholders == size:
		return violation(explore.Progress, "complete-gang-waits", "runs, because all its placeholders are bound", size, "member", isBound)
	}
	return explore.Violation{}, false
}
