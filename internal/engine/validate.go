package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

func (r *Run) validate(step *scenario.Step) error {
	scene := r.scene()
	args, err := expr.Render(step.With, r.vars)
	timeout, timeoutErr := step.Timeout.Eval(r.vars, 0)
	if err = errors.Join(err, timeoutErr); err != nil {
		return err
	}
	scene.Args, scene.Timeout = args.(map[string]any), timeout
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	return r.options.Components.AllValidators()[step.Validate](ctx, scene)
}

func (r *Run) scene() *hook.Scene {
	return &hook.Scene{
		Client: r.client, ID: r.id, Namespace: r.namespace, Labels: r.labels(), Profile: r.options.Profile,
		Faked: func(name string) bool {
			return slices.ContainsFunc(r.venue.Info().Components, func(c report.Component) bool { return c.Name == name && c.Fake })
		},
		Now: r.stage.Now, Watch: r.wakeOn, Wait: r.waitFor, Hide: r.secrets.add,
		BeforeTeardown: func(work func(context.Context) error) { r.before = append(r.before, work) },
		AfterTeardown:  func(work func(context.Context) error) { r.after = append(r.after, work) },
	}
}

func (r *Run) wakeOn(ctx context.Context, client *kube.Client, scope kube.Scope) error {
	if r.stage.Virtual() {
		return nil
	}
	return kube.NewWatcher(ctx, client, alarm(r.sight.changed)).Sync(ctx, scope)
}

// alarm only wakes a wait, whose judge reads for itself and so meets any error too.
type alarm chan struct{}

func (a alarm) OnChange(kube.Change) { kube.Notify(a) }
func (a alarm) OnRelist()             { kube.Notify(a) }
func (a alarm) OnWatchError(error)       { kube.Notify(a) }

func (r *Run) waitFor(ctx context.Context, limit time.Duration, judge func() (string, error)) error {
	var last atomic.Value
	last.Store("")
	defer r.askNowAndThen()()
	done, err := r.wait(ctx, limit, func() string { return last.Load().(string) }, func() (bool, error) {
		missing, err := judge()
		if last.Swap(missing) != missing && missing != "" && r.options.Artifacts != "" {
			progress.Say("%s [%s]: waiting: %s", r.FullName(), time.Duration(r.timeline.elapsed())*time.Second, r.secrets.redact(missing))
		}
		return missing == "", err
	})
	if done || err != nil {
		return err
	}
	return hook.Failf("%s: %s", r.tooLate(limit), last.Load())
}

// askNowAndThen is for what no watch shows, such as a server that begins to answer.
func (r *Run) askNowAndThen() (stop func()) {
	const interval = 10 * time.Second
	ctx, stop := context.WithCancel(r.life)
	go wait.Until(func() { kube.Notify(r.sight.changed) }, interval, ctx.Done())
	return stop
}
