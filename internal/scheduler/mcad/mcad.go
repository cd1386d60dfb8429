// Package mcad has the explorer's actions and properties for MCAD's quota trees, in the API of v1.36.0 and later.
package mcad

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

var (
	wrapperKind = kube.KindOf("workload.codeflare.dev/v1beta1", "AppWrapper")
	subtreeKind = kube.KindOf("quota.codeflare.dev/v1alpha1", "QuotaSubtree")
	// restartTimeout is short, because a controller that exits at its start never becomes ready.
	restartTimeout = scenario.DurationOf(30 * time.Second)
)

// Stack explores AppWrappers under one tree, which has a root and three leaves.
var Stack = explore.Stack{
	// Use one lane, because a quota tree applies to all AppWrappers of the cluster.
	Component: "mcad", Lanes: 1, Length: 9,
	// The back-off period is one second, and each AppWrapper that waits stalls all others for that long.
	Quiet: 2 * time.Second, Grace: 10 * time.Second,
	Generate: generate, Check: check,
	Disruptions: func(random *rand.Rand) []explore.Action {
		return []explore.Action{explore.TimePasses(), explore.RestartOf("mcad", restartTimeout)}[:explore.Pick(random, 0, 2, 2)]
	},
	Kinds: []kube.Kind{wrapperKind, subtreeKind},
	Facts: []explore.Fact{{Kind: wrapperKind, About: "admission", Value: "self.?status.?canrun.orValue(false)"}},
}

// treeName is the name of the quota tree. It is also the key of the label by which an AppWrapper picks its leaf.
const treeName = "seatrial"

var leafNames = []string{"default", "gold", "silver"}

// generator remembers what a history has created.
type generator struct {
	random *rand.Rand
	// wrappers has the AppWrappers that have not been deleted. submitted counts all AppWrappers.
	wrappers  []string
	submitted int
	// later are set-up actions that are delayed until some work has been submitted.
	later []explore.Action
}

func generate(random *rand.Rand) (setup []explore.Action, next func() explore.Action) {
	g := &generator{random: random}
	quota := random.IntN(4) > 0
	setup = append(setup, explore.Action{
		Kind: "start", Makes: "mcad", Name: fmt.Sprintf("MCAD starts, with quota set to %t", quota),
		Step: explore.Always(explore.Step{Start: "mcad", With: explore.Map{"quota": quota, "preemption": true, "backoff": 1}}),
	})
	if !quota {
		g.later = append(g.later, explore.Action{
			Kind: "enable-quota", Makes: "quota", Uses: []string{"mcad"}, Name: "MCAD is redeployed with quota on",
			Step: explore.Always(explore.Step{Restart: "mcad", With: explore.Map{"quota": true}, Timeout: restartTimeout}),
		})
	}
	// Create the tree only after quota is enabled, because the properties cannot see that setting and assume that any tree is enforced.
	for _, part := range []explore.Action{g.setRoot(), g.setLeaves()} {
		if quota {
			setup = append(setup, part)
		} else {
			part.Uses = append(part.Uses, "quota")
			g.later = append(g.later, part)
		}
	}
	if !quota && random.IntN(2) == 0 {
		g.later[1], g.later[2] = g.later[2], g.later[1]
	}
	return setup, g.next
}

func (g *generator) next() explore.Action {
	return explore.Choose(g.random,
		explore.Choice{Weight: 12, Make: g.submit},
		explore.Choice{Weight: 4, Make: g.deleteWrapper},
		explore.Choice{Weight: 16, Make: g.delayedSetup},
		explore.Choice{Weight: 2, Make: g.changeQuota},
	)
}

func (g *generator) delayedSetup() (explore.Action, bool) {
	if len(g.later) == 0 || g.submitted == 0 {
		return explore.Action{}, false
	}
	action := g.later[0]
	g.later = g.later[1:]
	return action, true
}

func (g *generator) changeQuota() (explore.Action, bool) {
	action := explore.Pick(g.random, g.setRoot, g.setLeaves)()
	action.Kind, action.Uses = "change-quota", append(action.Uses, action.Makes)
	return action, len(g.later) == 0
}

func subtree(name, words string, spec explore.Map) explore.Action {
	manifest := explore.Named(subtreeKind, name).Label("tree", treeName).Set(spec, "spec")
	return explore.Action{Kind: "add-" + name, Makes: name, Uses: []string{"mcad"}, Name: words, Step: explore.Always(explore.Apply(manifest))}
}

func (g *generator) setRoot() explore.Action {
	millicores := explore.Pick(g.random, 40, 60, 60, 80)
	children := []explore.Map{{"name": root, "quotas": explore.Map{"requests": explore.CPU(millicores)}}}
	return subtree(root, fmt.Sprintf("the root has %dm", millicores), explore.Map{"children": children})
}

func (g *generator) setLeaves() explore.Action {
	var children []explore.Map
	var words []string
	// Sometimes omit the first leaf, "default", which work without a label needs.
	for _, name := range leafNames[explore.Pick(g.random, 0, 0, 0, 1):] {
		millicores, hard := explore.Pick(g.random, 10, 20, 30), g.random.IntN(3) == 0
		children = append(children, explore.Map{"name": name, "quotas": explore.Map{"hardLimit": hard, "requests": explore.CPU(millicores)}})
		words = append(words, fmt.Sprintf("%s (%dm, %s)", name, millicores, map[bool]string{true: "hard", false: "soft"}[hard]))
	}
	return subtree("leaves", "the leaves are "+strings.Join(words, ", "), explore.Map{"parent": root, "children": children})
}

func (g *generator) submit() (explore.Action, bool) {
	g.submitted++
	name, leaf := fmt.Sprint("work-", g.submitted), explore.Pick(g.random, leafNames...)
	g.wrappers = append(g.wrappers, name)
	millicores, priority := explore.Pick(g.random, 10, 20, 20, 30), explore.Pick(g.random, 0, 0, 0, 1)
	words := fmt.Sprintf("%s asks the leaf %s for %dm at priority %d", name, leaf, millicores, priority)
	return explore.Action{Kind: "submit", Makes: name, Uses: []string{"mcad"}, Name: words, Step: func(lane explore.Lane) explore.Step {
		// Make the Job's name unique, because MCAD looks for it in all namespaces. Add a label, because MCAD labels only pod templates that already have one.
		job := explore.Job{Name: name + "-" + lane.ID(), Pods: 1, Millicores: millicores}.In(lane).PodLabel("app", "work")
		item := explore.Map{"custompodresources": []explore.Map{{"replicas": 1, "requests": explore.CPU(millicores)}}, "generictemplate": job}
		return explore.Apply(explore.Named(wrapperKind, name).Label(treeName, leaf).Spec("priority", priority).Set([]any{item}, "spec", "resources", "GenericItems"))
	}}, true
}

func (g *generator) deleteWrapper() (explore.Action, bool) {
	name, found := explore.Take(g.random, &g.wrappers)
	step := explore.Step{Delete: scenario.Objects{explore.Named(wrapperKind, name)}}
	return explore.Action{Kind: "delete-work", Uses: []string{name}, Name: name + " is deleted", Step: explore.Always(step)}, found
}
