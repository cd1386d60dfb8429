package mcad

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// treeName is also the key of the label by which an AppWrapper picks its leaf.
const treeName = "seatrial"

var leafNames = []string{"default", "gold", "silver"}

// story remembers what a history has made.
type story struct {
	random *rand.Rand
	// wrappers are those that have not been deleted, and submitted counts all.
	wrappers  []string
	submitted int
	// later are the actions of the set-up that come only during the history.
	later []explore.Action
}

func invent(random *rand.Rand) (setup []explore.Action, next func() explore.Action) {
	s := &story{random: random}
	quota := random.IntN(4) > 0
	setup = append(setup, explore.Action{Kind: "start", Makes: "mcad", Step: explore.Step{
		Name: fmt.Sprintf("MCAD starts, with quota set to %t", quota),
		YAML: fmt.Sprintf("start: mcad\nwith: {quota: %t, preemption: true, backoff: 1}", quota),
	}})
	if !quota {
		s.later = append(s.later, explore.Action{Kind: "enable-quota", Makes: "quota", Uses: []string{"mcad"}, Step: explore.Step{
			Name: "MCAD is redeployed with quota on", YAML: "restart: mcad\nwith: {quota: true}\ntimeout: 30s",
		}})
	}
	// The properties cannot see the setting, so the tree comes only once quota is on.
	for _, part := range []explore.Action{s.setRoot(), s.setLeaves()} {
		if quota {
			setup = append(setup, part)
		} else {
			part.Uses = append(part.Uses, "quota")
			s.later = append(s.later, part)
		}
	}
	if !quota && random.IntN(2) == 0 {
		s.later[1], s.later[2] = s.later[2], s.later[1]
	}
	return setup, s.next
}

func (s *story) next() explore.Action {
	return explore.Choose(s.random,
		explore.Choice{Weight: 12, Make: s.submit},
		explore.Choice{Weight: 4, Make: s.deleteWrapper},
		explore.Choice{Weight: 16, Make: s.catchUp},
		explore.Choice{Weight: 2, Make: s.changeQuota},
	)
}

func (s *story) catchUp() (explore.Action, bool) {
	if len(s.later) == 0 || s.submitted == 0 {
		return explore.Action{}, false
	}
	action := s.later[0]
	s.later = s.later[1:]
	return action, true
}

func (s *story) changeQuota() (explore.Action, bool) {
	action := explore.Pick(s.random, s.setRoot, s.setLeaves)()
	action.Kind, action.Uses = "change-quota", append(action.Uses, action.Makes)
	return action, len(s.later) == 0
}

func subtree(name, words, spec string) explore.Action {
	return explore.Action{Kind: "add-" + name, Makes: name, Uses: []string{"mcad"}, Step: explore.Step{Name: words, YAML: fmt.Sprintf(`apply:
  apiVersion: %s
  kind: QuotaSubtree
  metadata: {name: %s, labels: {tree: %s}}
  spec:
    %s`, subtreeKind.GroupVersion(), name, treeName, spec)}}
}

func (s *story) setRoot() explore.Action {
	millicores := explore.Pick(s.random, 40, 60, 60, 80)
	return subtree("root", fmt.Sprintf("the root has %dm", millicores), fmt.Sprintf("children: [{name: root, quotas: {requests: {cpu: %dm}}}]", millicores))
}

func (s *story) setLeaves() explore.Action {
	spec := "parent: root\n    children:"
	var words []string
	// A tree may lack its first leaf, which unlabelled work needs.
	for _, name := range leafNames[explore.Pick(s.random, 0, 0, 0, 1):] {
		millicores, hard := explore.Pick(s.random, 10, 20, 30), s.random.IntN(3) == 0
		spec += fmt.Sprintf("\n      - {name: %s, quotas: {hardLimit: %t, requests: {cpu: %dm}}}", name, hard, millicores)
		words = append(words, fmt.Sprintf("%s (%dm, %s)", name, millicores, map[bool]string{true: "hard", false: "soft"}[hard]))
	}
	return subtree("leaves", "the leaves are "+strings.Join(words, ", "), spec)
}

func (s *story) submit() (explore.Action, bool) {
	s.submitted++
	name, leaf := fmt.Sprint("work-", s.submitted), explore.Pick(s.random, leafNames...)
	s.wrappers = append(s.wrappers, name)
	// MCAD looks for an item's name in all namespaces, and labels only a pod template that has labels already.
	job := explore.Job{Name: name + "-${{ id }}", Pods: 1, Millicores: explore.Pick(s.random, 10, 20, 20, 30), PodLabels: "app: work"}
	priority := explore.Pick(s.random, 0, 0, 0, 1)
	return explore.Action{Kind: "submit", Makes: name, Uses: []string{"mcad"}, Step: explore.Step{
		Name: fmt.Sprintf("%s asks the leaf %s for %dm at priority %d", name, leaf, job.Millicores, priority),
		YAML: fmt.Sprintf(`apply:
  apiVersion: %s
  kind: AppWrapper
  metadata: {name: %s, labels: {%s: %s}}
  spec:
    priority: %d
    resources:
      GenericItems:
        - custompodresources: [{replicas: 1, requests: {cpu: %dm}}]
          generictemplate:
            %s`, wrapperKind.GroupVersion(), name, treeName, leaf, priority, job.Millicores, strings.ReplaceAll(job.YAML(), "\n", "\n            ")),
	}}, true
}

func wrapperPattern(name, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: AppWrapper, metadata: {name: %s}%s}", wrapperKind.GroupVersion(), name, fields)
}

func (s *story) deleteWrapper() (explore.Action, bool) {
	name, found := explore.Take(s.random, &s.wrappers)
	return explore.Action{Kind: "delete-work", Uses: []string{name}, Step: explore.Step{Name: name + " is deleted", YAML: "delete: " + wrapperPattern(name, "")}}, found
}
