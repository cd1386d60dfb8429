package engine

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// session connects the engine's parts to one sandbox.
type session struct {
	config
	info    func() report.Cluster
	sandbox Sandbox
	vars    expr.Vars

	cache      *cache
	watches    *watches
	resolver   *resolver
	writer     *writer
	assertions *assertions
	invariants *invariants
	waiter     *waiter
	controls   *controls
	summariser *summariser
	timeline   *timeline
	evidence   *evidence
	cleanup    *cleanup
	warnings   *warnings
	bystanders *bystanders
	reactions  *reactions
	references *references

	// checked is set once the scenario, after its set-up, has checked something.
	checked bool
	// skippedLogs is set if a logs step was skipped.
	skippedLogs bool
	// mayLackPods is set if an apply was left out because of whether containers run.
	mayLackPods bool
}

func newSession(c config, info func() report.Cluster, sandbox Sandbox, cache *cache, vars expr.Vars) *session {
	client := sandbox.Client()
	timeouts := c.options.Profile.Timeouts
	cache.ownership.connect(client)

	s := &session{config: c, info: info, sandbox: sandbox, vars: vars, cache: cache, timeline: newTimeline(sandbox.Now), warnings: &warnings{}}
	s.watches = newWatches(sandbox, client, c.namespace)
	s.resolver = &resolver{config: c, client: client, cache: cache, watches: s.watches}
	s.writer = &writer{
		sandbox: sandbox, cache: cache, watches: s.watches, namespace: c.namespace, labels: c.labels(), timeout: timeouts.Step.Time(),
		applied: map[objectKey]*kube.Object{},
	}
	negatives := &negatives{cache: cache, warnings: s.warnings, components: c.components()}
	absences := &absences{cache: cache, warnings: s.warnings}
	s.assertions = &assertions{resolver: s.resolver, saved: newSavedObjects(), negatives: negatives, absences: absences, warnings: s.warnings}
	s.vars["saved"] = s.assertions.saved.lists
	s.invariants = &invariants{client: client, cache: cache, watches: s.watches, saved: s.assertions.saved, negatives: negatives, absences: absences}
	s.waiter = &waiter{name: c.FullName(), clock: sandbox, cache: cache, invariants: s.invariants}
	s.reactions = &reactions{cache: cache, watches: s.watches, waiter: s.waiter, warnings: s.warnings}
	s.references = &references{client: client, cache: cache, components: c.needs, warnings: s.warnings}
	if info().Existing {
		s.bystanders = newBystanders(c, sandbox, cache)
	}
	s.controls = &controls{sandbox: sandbox, needs: c.needs, waiter: s.waiter, timeline: s.timeline, states: map[string]*controllerState{}}
	s.summariser = newSummariser(c, cache)
	s.evidence = &evidence{config: c, sandbox: sandbox, cache: cache, watches: s.watches, writer: s.writer, podLogs: info().RunsContainers}
	s.cleanup = &cleanup{
		sandbox: sandbox, cache: cache, watches: s.watches, writer: s.writer, waiter: s.waiter, needs: c.needs, timeout: timeouts.Teardown.Time(),
		info: info(), onLeave: c.options.OnLeave, warn: func(format string, args ...any) { s.warnings.add(c.Pos, format, args...) },
	}
	return s
}

// prepare does all that comes before the first step of the set-up.
func (s *session) prepare(ctx context.Context) error {
	if err := evaluateVars(ctx, s.config, s.sandbox, s.vars); err != nil {
		return err
	}
	if err := s.bystanders.watch(ctx); err != nil {
		return err
	}
	if err := s.runPrepareHooks(ctx); err != nil {
		return err
	}
	if err := s.createNamespace(ctx); err != nil {
		return err
	}
	preview := newPreview(s.Run, s.vars)
	if err := s.startWatches(ctx, preview); err != nil {
		return err
	}
	return s.stopComponentsThatSetupStarts(ctx, preview)
}

func (s *session) runPrepareHooks(ctx context.Context) error {
	for _, c := range s.needs {
		for _, h := range s.options.Hooks.Named(c.Hooks) {
			if h.Dismantle != nil {
				s.cleanup.addBefore(func(ctx context.Context) error { return h.Dismantle(ctx, s.scene()) })
			}
			if h.Prepare == nil {
				continue
			}
			if err := h.Prepare(ctx, s.scene()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) createNamespace(ctx context.Context) error {
	namespace := kube.NewObject(kube.Namespace, "", s.namespace)
	namespace.SetAnnotations(map[string]string{"seatrial.test/name": s.FullName()})
	s.adaptNamespace(namespace)
	return s.writer.write(ctx, s.sandbox.Client(), namespace)
}

// startWatches follows the kinds whose history matters: those on the timeline, those that a step counts or limits, and events.
func (s *session) startWatches(ctx context.Context, preview preview) error {
	s.cache.listen(func() {}, func(change kube.Change) {
		if err := s.summariser.draw(s.timeline, change); err != nil {
			s.cache.abort(err)
		}
	})
	kinds := s.summariser.kinds()
	for _, step := range s.AllSteps() {
		for _, object := range step.Objects {
			kind, known := kindOf(object, preview.objectVars(object, preview.stepVars(step)))
			if known && (step.Count != nil || step.Limit != nil || kind.Kind == kube.Event.Kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	for _, kind := range kinds {
		served, err := s.sandbox.Client().Serves(kind)
		if served {
			err = s.watches.followEverywhere(ctx, kind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stopComponentsThatSetupStarts stops each component whose first step in the set-up is a start, so that it is down until then.
func (s *session) stopComponentsThatSetupStarts(ctx context.Context, preview preview) error {
	seen := map[string]bool{}
	for _, step := range s.Setup {
		if step.Component == "" || seen[step.Component] || !preview.mayRun(step) {
			continue
		}
		seen[step.Component] = true
		if step.Verb != scenario.Start {
			continue
		}
		if err := s.controls.stopAndWait(ctx, step.Component, false, s.options.Profile.Timeouts.Start.Time()); err != nil {
			return err
		}
	}
	return nil
}

// beginChecks ends the set-up. From here on the invariants must hold, and only later steps count as checks.
func (s *session) beginChecks(ctx context.Context) error {
	s.checked = len(s.Invariants) > 0
	if err := s.checkInvariantLookups(ctx); err != nil {
		return err
	}
	return s.invariants.start(ctx, s.Scenario, s.vars)
}

// stopChecks lets teardown break invariants.
func (s *session) stopChecks() {
	s.cache.removeListeners()
	s.invariants.stop()
}

// scene is what hooks and validators see of the scenario.
func (s *session) scene() *hook.Scene {
	return &hook.Scene{
		Client: s.sandbox.Client(), ID: s.id, Namespace: s.namespace, Labels: s.labels(), Profile: s.options.Profile,
		Faked: s.isFake,
		Now:   s.sandbox.Now,
		Watch: func(ctx context.Context, client *kube.Client, scope kube.Scope) error {
			return s.sandbox.Notify(ctx, client, scope, s.cache.changed)
		},
		Wait: func(ctx context.Context, limit time.Duration, judge func() (string, error)) error {
			return s.waiter.poll(ctx, limit, judge, s.sayMissing)
		},
		BeforeTeardown: s.cleanup.addBefore,
		AfterTeardown:  s.cleanup.addAfter,
		Hide:           s.cache.secrets.add,
	}
}

// sayMissing prints what a hook waits for. A run that saves no evidence stays quiet.
func (s *session) sayMissing(missing string) {
	if s.options.Artifacts != "" {
		progress.Say("%s [%s]: waiting: %s", s.FullName(), time.Duration(s.timeline.elapsed())*time.Second, s.cache.secrets.redact(missing))
	}
}
