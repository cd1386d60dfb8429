package engine

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/engine/evidence"
	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/engine/vacuity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// execution is the state of a scenario that has a session. The verbs work on it.
type execution struct {
	config
	session *Session
	vars    expr.Vars
	saved   assertion.Saved
	warn    vacuity.Warn

	resolver   resolver
	invariants *invariants
	vacuity    *vacuity.Checker
	summarizer *evidence.Summarizer
	timeline   *evidence.Timeline
	evidence   *evidence.Collector

	// where names the current step in messages. authors maps each object to the step that last wrote it.
	where   string
	authors map[kube.Key]string
	// checked is set once the scenario, after its setup, has checked something.
	checked bool
	// skippedLogs is set if a logs step was skipped.
	skippedLogs bool
	// mayLackPods is set if an apply step was skipped because its `when` depends on cluster.runsContainers.
	mayLackPods bool
	// met has the expect steps that have passed since the last step that acted. It and hasCaughtUp are used only with Options.Stale.
	met         []expectedState
	hasCaughtUp bool
}

func newExecution(c config, session *Session, vars expr.Vars, warn vacuity.Warn) *execution {
	e := &execution{
		config: c, session: session, vars: vars, warn: warn, authors: map[kube.Key]string{},
		resolver: resolver{scenario: c.Scenario, session: session}, invariants: &invariants{session: session, warn: warn},
		vacuity: vacuity.NewChecker(vacuity.Config{
			Client: session.Client(), Store: session.cache, Ownership: session.tracker, Clock: session,
			Kubernetes: c.options.Components.Kubernetes, Needs: c.needs, Warn: warn,
		}),
		summarizer: evidence.NewSummarizer(c.id, c.components(), c.options.Profile), timeline: evidence.NewTimeline(session.Now),
		evidence: &evidence.Collector{
			Artifacts: c.options.Artifacts, ID: c.id, Name: c.FullName(), Source: session.sandbox, Ownership: session.tracker, Watches: session.watches,
			Secrets: c.options.Secrets, PodLogs: session.cluster.Info().RunsContainers,
		},
	}
	e.setSaved(assertion.NewSaved())
	session.checkInvariants = e.invariants.check
	session.warn = func(format string, args ...any) { warn(c.Pos, format, args...) }
	session.components.onChange = func(name, state string) { e.timeline.Mark(name, name, state) }
	return e
}

func (e *execution) setSaved(saved assertion.Saved) {
	e.saved, e.vars["saved"] = saved, saved.Lists
	e.invariants.setSaved(saved)
}

// prepare does everything that comes before the first step of the setup.
func (e *execution) prepare(ctx context.Context) error {
	if err := evaluateVars(ctx, e.config, e.session.sandbox, e.vars); err != nil {
		return err
	}
	if err := e.session.prepare(ctx); err != nil {
		return err
	}
	if err := e.forgetExpiredWatches(ctx); err != nil {
		return err
	}
	preview := newPreview(e.Run, e.vars)
	if err := e.startWatches(ctx, preview); err != nil {
		return err
	}
	return e.stopComponentsThatSetupStarts(ctx, preview)
}

// startWatches watches the kinds whose history matters: kinds on the timeline, kinds in steps with a count or a limit, and events.
func (e *execution) startWatches(ctx context.Context, preview preview) error {
	e.session.cache.Subscribe(nil, func(change kube.Change) {
		if !e.session.tracker.Owns(change.Object) {
			return
		}
		if err := e.summarizer.Draw(e.timeline, change); err != nil {
			e.session.abort(err)
		}
	})
	kinds := e.summarizer.Kinds()
	for _, step := range e.AllSteps() {
		for _, object := range step.Objects {
			kind, known := kindOf(object, preview.objectVars(object, preview.stepVars(step)))
			if known && (step.Count != nil || step.Limit != nil || kind.Kind == kube.Event.Kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	for _, kind := range kinds {
		served, err := e.session.canWatch(kind)
		if served {
			err = e.session.WatchKind(ctx, kind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stopComponentsThatSetupStarts stops each component whose first step in the setup is a start, so that it is down until then.
func (e *execution) stopComponentsThatSetupStarts(ctx context.Context, preview preview) error {
	seen := map[subject]bool{}
	for _, step := range e.Setup {
		if step.Component == "" || seen[subject{component: step.Component}] || seen[subjectOf(step)] || !preview.mayRun(step) {
			continue
		}
		seen[subjectOf(step)] = true
		if step.Verb != scenario.Start {
			continue
		}
		if err := e.session.components.stopAndWait(ctx, subjectOf(step), false, e.options.Profile.Timeouts.Start.Time()); err != nil {
			return err
		}
	}
	return nil
}

// beginChecks ends the setup. From here on the invariants must hold, and only later steps count as checks.
func (e *execution) beginChecks(ctx context.Context) error {
	e.checked = len(e.Invariants) > 0
	e.session.rest.used.Store(false)
	for _, declared := range e.Invariants {
		vars, err := e.VarsAt(declared.Pos, declared.Includes, e.vars)
		if err != nil {
			return err
		}
		if err := (lookups{e}).checkInvariant(ctx, declared, vars); err != nil {
			return err
		}
		subjects, err := e.invariants.add(ctx, declared, vars)
		if err != nil {
			return err
		}
		e.vacuity.AddInvariant(declared, subjects, vars)
	}
	return e.invariants.check(ctx)
}

// stopChecks stops checking the invariants, because teardown may break them.
func (e *execution) stopChecks() {
	e.session.cache.UnsubscribeAll()
	e.invariants.stop()
}

// beforeWrite is called with each object as the current step is about to write it.
func (e *execution) beforeWrite(at yamlfile.Pos, object *kube.Object) {
	e.authors[kube.KeyOf(object)] = e.where
	e.vacuity.BeforeWrite(at, object)
}

// authorOf names the step that last wrote an object or, failing that, its nearest owner. It returns "" if there is none.
// A fake may refuse an object some steps after it was written, and the message should point to the step that wrote it.
func (e *execution) authorOf(ctx context.Context, object *kube.Object) string {
	const longestChain = 10
	for i := 0; object != nil && i < longestChain; i++ {
		author, owners := e.authors[kube.KeyOf(object)], own.OwnersOf(object)
		if author != "" || len(owners) == 0 {
			return author
		}
		object, _ = own.GetOwner(ctx, e.session.Client(), owners[0])
	}
	return ""
}
