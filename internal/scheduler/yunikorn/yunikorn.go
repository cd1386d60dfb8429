// Package yunikorn has the explorer's actions and properties for YuniKorn's gangs.
package yunikorn

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// Stack explores Jobs, some of them gangs, in the queue of one namespace.
var Stack = explore.Stack{
	Component: "yunikorn", Lanes: 12, Length: 10,
	// YuniKorn's Kubernetes shim processes its applications once a second, and a gang takes several such rounds.
	Quiet: 3 * time.Second, Grace: 15 * time.Second,
	Generate: generate, Disruptions: disruptions, Check: check,
	Kinds: []kube.Kind{kube.Namespace, kube.Pod, kube.Job},
	// Watch pods for changes, because a gang's placeholders come and go for several seconds before its Job changes.
	Busy: []kube.Kind{kube.Pod},
	Facts: []explore.Fact{
		{Kind: kube.Job, About: "number of ready pods", Value: "self.?status.?ready.orValue(0)"},
		{Kind: kube.Job, About: "end", Value: "[condition(self, 'Complete'), condition(self, 'Failed')]"},
	},
}

func disruptions(random *rand.Rand) []explore.Action {
	restart := []explore.Action{explore.TimePasses(), explore.RestartOf("yunikorn", nil)}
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

// generator remembers what a history has created.
type generator struct {
	random *rand.Rand
	// room is how many pods the quota holds. It never changes, because YuniKorn reads it only when an application arrives.
	room int
	// jobs has the Jobs that have not been deleted. submitted counts all Jobs.
	jobs      []string
	submitted int
}

func generate(random *rand.Rand) (setup []explore.Action, next func() explore.Action) {
	g := &generator{random: random, room: 3 + random.IntN(4)}
	limit := explore.Action{Kind: "set-quota", Makes: "quota", Name: fmt.Sprintf("the queue has room for %d pods", g.room), Step: func(lane explore.Lane) explore.Step {
		quota := explore.JSON(explore.CPU(g.room * podSize))
		return explore.Patch(explore.Named(kube.Namespace, lane.Namespace()).Set(quota, "metadata", "annotations", quotaAnnotation))
	}}
	return []explore.Action{limit}, func() explore.Action {
		return explore.Choose(random, explore.Choice{Weight: 3, Make: g.submit}, explore.Choice{Weight: 2, Make: g.deleteJob})
	}
}

func (g *generator) submit() (explore.Action, bool) {
	g.submitted++
	name := fmt.Sprint("job-", g.submitted)
	g.jobs = append(g.jobs, name)
	job := explore.Job{Name: name, Pods: 1 + g.random.IntN(3), Millicores: podSize, End: explore.DrawEnd(g.random)}
	kind, words, asGang := "submit", " is submitted", g.random.IntN(3) > 0
	if asGang {
		kind, words, job.Pods = "submit-gang", " is submitted as a gang", 2+g.random.IntN(g.room-1)
	}
	return explore.Action{Kind: kind, Makes: name, Uses: []string{"quota"}, Name: job.String() + words, Step: func(lane explore.Lane) explore.Step {
		manifest := job.In(lane).PodSpec("schedulerName", "yunikorn").
			PodLabel("yunikorn.apache.org/app-id", lane.Name(name)).PodLabel(jobLabel, name).PodLabel(roleLabel, "member")
		if asGang {
			manifest.PodAnnotation("yunikorn.apache.org/task-group-name", "all").PodAnnotation(gangAnnotation, explore.JSON([]explore.Map{{
				"name": "all", "minMember": job.Pods, "minResource": explore.CPU(podSize), "labels": explore.Map{jobLabel: name, roleLabel: "placeholder"},
			}}))
		}
		return explore.Apply(manifest)
	}}, true
}

func (g *generator) deleteJob() (explore.Action, bool) {
	name, found := explore.Take(g.random, &g.jobs)
	return explore.DeleteJob(name), found
}
