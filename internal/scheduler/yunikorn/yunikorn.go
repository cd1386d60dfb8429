// Package yunikorn has the explorer's actions and properties for YuniKorn's gangs.
package yunikorn

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

var jobKind = kube.KindOf("batch/v1", "Job")

// Stack explores Jobs, some of them gangs, in the queue of one namespace.
var Stack = explore.Stack{
	Component: "yunikorn", Lanes: 12, Length: 10,
	// The shim looks at its applications once a second, and a gang takes several such rounds.
	Quiet: 3 * time.Second, Patience: 15 * time.Second,
	Invent: invent, Disturb: disturb, Judge: judge,
	Kinds: []kube.Kind{kube.Namespace, kube.Pod, jobKind},
	// A gang's placeholders come and go for several seconds before its Job shows anything.
	Busy: []kube.Kind{kube.Pod},
	Facts: []explore.Fact{
		{Kind: jobKind, About: "number of ready pods", Value: "self.?status.?ready.orValue(0)"},
		{Kind: jobKind, About: "end", Value: "[condition(self, 'Complete'), condition(self, 'Failed')]"},
	},
}

func disturb(random *rand.Rand) []explore.Action {
	restart := []explore.Action{explore.RestartOf("yunikorn")}
	return explore.Pick(random, nil, nil, restart, restart, restart, explore.NodeFailure())
}

const (
	// podSize is in millicores, and the same for all pods.
	podSize         = 10
	quotaAnnotation = "yunikorn.apache.org/namespace.quota"
	gangAnnotation  = "yunikorn.apache.org/task-groups"
	// jobLabel and roleLabel are on members and placeholders alike.
	jobLabel, roleLabel = "job", "role"
)

// story remembers what a history has made.
type story struct {
	random *rand.Rand
	// room is how many pods the quota holds. It never changes, because YuniKorn reads it only when an application arrives.
	room int
	// jobs are those that have not been deleted, and submitted counts all.
	jobs      []string
	submitted int
}

func invent(random *rand.Rand) (setup []explore.Action, next func() explore.Action) {
	s := &story{random: random, room: 3 + random.IntN(4)}
	limit := explore.Action{Kind: "set-quota", Makes: "quota", Step: explore.Step{
		Name: fmt.Sprintf("the queue has room for %d pods", s.room),
		YAML: fmt.Sprintf(`patch:
  apiVersion: v1
  kind: Namespace
  metadata:
    name: ${{ namespace }}
    annotations: {%s: '{"cpu": "%dm"}'}`, quotaAnnotation, s.room*podSize),
	}}
	return []explore.Action{limit}, func() explore.Action {
		return explore.Choose(random, explore.Choice{Weight: 3, Make: s.submit}, explore.Choice{Weight: 2, Make: s.deleteJob})
	}
}

func (s *story) submit() (explore.Action, bool) {
	s.submitted++
	name := fmt.Sprint("job-", s.submitted)
	s.jobs = append(s.jobs, name)
	job := explore.Job{
		Name: name, Pods: 1 + s.random.IntN(3), Millicores: podSize, End: explore.DrawEnd(s.random), PodSpec: "schedulerName: yunikorn",
		PodLabels: fmt.Sprintf(`yunikorn.apache.org/app-id: "${{ id }}-%s", %s: %[1]s, %[3]s: member`, name, jobLabel, roleLabel),
	}
	kind, words := "submit", " is submitted"
	if s.random.IntN(3) > 0 {
		kind, words = "submit-gang", " is submitted as a gang"
		job.Pods = 2 + s.random.IntN(s.room-1)
		job.PodAnnotations = fmt.Sprintf(
			`yunikorn.apache.org/task-group-name: all, %s: '[{"name": "all", "minMember": %d, "minResource": {"cpu": "%dm"}, "labels": {%q: %q, %q: "placeholder"}}]'`,
			gangAnnotation, job.Pods, podSize, jobLabel, name, roleLabel)
	}
	return explore.Action{Kind: kind, Makes: name, Uses: []string{"quota"}, Step: explore.Step{
		Name: job.String() + words, YAML: "apply:\n  " + strings.ReplaceAll(job.YAML(), "\n", "\n  "),
	}}, true
}

func (s *story) deleteJob() (explore.Action, bool) {
	name, found := explore.Take(s.random, &s.jobs)
	return explore.DeleteJob(name), found
}
