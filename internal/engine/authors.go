package engine

import (
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// author is the step that last wrote an object. A fake may refuse the object some steps later, and the message names this one.
type author struct {
	// where is how a message names the step.
	where string
	// manifest is the one that was last applied.
	manifest *kube.Object
}

// noteAuthor credits a step that has just run with the objects that it applied or patched.
func (r *Run) noteAuthor(step *scenario.Step, where string) {
	var patched []*kube.Object
	if step.Verb == scenario.Patch {
		patched = r.patchTargets(step)
	} else if step.Verb != scenario.Apply {
		return
	}
	for key, manifest := range r.session.writer.applied {
		if r.authors[key].manifest != manifest {
			r.authors[key] = author{where, manifest}
		}
	}
	for _, object := range patched {
		r.authors[keyOf(object)] = author{where, r.authors[keyOf(object)].manifest}
	}
}

// patchTargets returns what a patch step selects. An error gives nothing, since the step itself has reported it.
func (r *Run) patchTargets(step *scenario.Step) (targets []*kube.Object) {
	vars, err := r.VarsAt(step.Pos, step.Includes, r.session.vars)
	if err != nil || !newPreview(r.config.Run, r.session.vars).mayRun(step) {
		return nil
	}
	for _, template := range step.Objects {
		if pattern, err := r.session.resolver.render(template, vars); err == nil {
			targets = append(targets, newSelection(template.Pos, pattern, nil, r.session.cache).current()...)
		}
	}
	return targets
}

// authorOf names the step that wrote an object, or else its nearest owner. It is empty if there is none.
func (r *Run) authorOf(object *kube.Object) string {
	const longestChain = 10
	for range longestChain {
		if object == nil || r.session == nil {
			break
		}
		if author, found := r.authors[keyOf(object)]; found {
			return author.where
		}
		owners := ownersOf(object)
		if len(owners) == 0 {
			break
		}
		object, _ = getOwner(r.life, r.session.sandbox.Client(), owners[0])
	}
	return ""
}
