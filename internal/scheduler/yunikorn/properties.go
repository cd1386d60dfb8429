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

// isBound is CEL for a pod that takes quota.
const isBound = "check: has(self.spec.nodeName) && self.status.phase in ['Pending', 'Running']"

func pods(labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {labels: {%s}}}", labels)
}

func podsOf(job, role string) string {
	return pods(fmt.Sprintf("%s: %s, %s: %s", jobLabel, job, roleLabel, role))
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

func judge(_, now explore.Snapshot) (violations []explore.Violation, _ error) {
	namespaces, namespaceErr := explore.All[corev1.Namespace](now, kube.Namespace)
	all, podErr := explore.All[corev1.Pod](now, kube.Pod)
	jobs, jobErr := explore.All[batchv1.Job](now, jobKind)
	room, err := roomIn(namespaces)
	if err := errors.Join(namespaceErr, podErr, jobErr, err); err != nil || room == 0 {
		return nil, err
	}
	tallies, bound := count(all)
	wanting := 0
	for _, job := range jobs {
		t := tallies[job.Name]
		if violation, isBroken := judgeJob(job, t); isBroken {
			violations = append(violations, violation)
		}
		if isGang(job) && t.boundMembers == 0 && t.placeholders > 0 {
			wanting += t.placeholders - t.boundPlaceholders
		} else if !isGang(job) {
			wanting += t.members - t.boundMembers
		}
	}
	for _, pod := range all {
		job := pod.Labels[jobLabel]
		if pod.DeletionTimestamp == nil && tallies[job].placeholders > 0 && !slices.ContainsFunc(jobs, func(j *batchv1.Job) bool { return j.Name == job }) {
			violations = append(violations, explore.Violation{Property: explore.Books, Rule: "placeholders-outlive-job", Proof: explore.Expect(
				"the placeholders of "+job+" are gone with it", podsOf(job, "placeholder"), "count: 0",
			)})
		}
	}
	full := explore.Expect(fmt.Sprintf("exactly %d pods are bound", min(room, bound+wanting)), "{apiVersion: v1, kind: Pod}", isBound, fmt.Sprint("count: ", min(room, bound+wanting)))
	if bound > room {
		violations = append(violations, explore.Violation{Property: explore.Safety, Rule: "over-quota", Proof: full})
	} else if bound < room && wanting > 0 {
		violations = append(violations, explore.Violation{Property: explore.Progress, Rule: "waits-though-it-fits", Proof: full})
	}
	return violations, nil
}

// count tallies pods by their Job. A pod that is being deleted only counts as bound, since it keeps its quota until it is gone.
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

func judgeJob(job *batchv1.Job, t tally) (_ explore.Violation, isBroken bool) {
	size := int(*job.Spec.Parallelism)
	violation := func(property explore.Property, rule, words, role string, options ...string) (explore.Violation, bool) {
		return explore.Violation{Property: property, Rule: rule, Proof: explore.Expect(job.Name+" "+words, podsOf(job.Name, role), options...)}, true
	}
	switch {
	case explore.EndsByItself(job) && t.boundMembers > 0:
		return violation(explore.Progress, "job-does-not-end", "has no running pod left", "member", isBound, "count: 0")
	case !isGang(job) || explore.HasEnded(job) || t.members < size:
	case t.boundMembers == size && t.placeholders > 0:
		return violation(explore.Books, "running-gang-has-placeholders", "has no placeholders while all its members run", "placeholder", "count: 0")
	case t.boundMembers > 0 && t.boundMembers < size:
		return violation(explore.Safety, "gang-runs-in-part", "runs whole", "member", isBound, fmt.Sprint("count: ", size))
	case t.boundMembers == 0 && t.placeholders != size:
		return violation(explore.Books, "wrong-number-of-placeholders", "has a placeholder for each member", "placeholder", fmt.Sprint("count: ", size))
	case t.boundMembers == 0 && t.boundPlaceholders == size:
		return violation(explore.Progress, "complete-gang-waits", "runs, because all its placeholders are bound", "member", isBound, fmt.Sprint("count: ", size))
	}
	return explore.Violation{}, false
}
