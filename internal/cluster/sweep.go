package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/cluster/lease"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/origin"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// SweepAction is what a sweep does with an object that it has found.
type SweepAction int

// The actions of a sweep.
const (
	SweepRemoves SweepAction = iota
	SweepRestores
	SweepKeeps
)

// sweeper is one sweep of an existing cluster.
type sweeper struct {
	Existing
	client *kube.Client
	report func(action SweepAction, text string)
	// liveRuns returns the runs that still renew their Lease.
	liveRuns func(context.Context) (map[string]bool, error)
}

// Sweep restores what dead runs changed on the cluster, and removes what they created. It reports each object before it acts on it.
// With DryRun it only reports, and sends the cluster nothing but reads.
func (c Existing) Sweep(ctx context.Context, report func(action SweepAction, text string)) (err error) {
	client, _, err := c.Connect()
	if err != nil {
		return err
	}
	s := &sweeper{Existing: c, client: client, report: report}
	if c.DryRun {
		s.liveRuns = func(ctx context.Context) (map[string]bool, error) { return lease.ObserveLiveRuns(ctx, client) }
		return s.preview(ctx)
	}
	presence, err := lease.Announce(ctx, client, c.Profile.LeaseNamespace, c.Run, func(error) {})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, presence.Withdraw(context.WithoutCancel(ctx))) }()
	s.liveRuns = presence.LiveRuns
	return s.sweep(ctx, presence)
}

func (s *sweeper) preview(ctx context.Context) error {
	left, err := s.search(ctx)
	if err != nil {
		return err
	}
	changed := s.chooseChanged(left.changed)
	_, err = s.chooseRecords(left.records)
	plan := s.plan(ctx, left)
	plan.err = errors.Join(err, plan.err)
	if len(changed) > 0 && len(kube.FailedLists(left.unsearched)) == 0 && left.unsearched != nil {
		// This is not an error yet, because the missing API may be that of a controller which the dead run left stopped.
		progress.Say("%v\na sweep searches again after it has restored the controllers", left.unsearched)
		return plan.err
	}
	return errors.Join(plan.err, left.unsearched)
}

// sweep restores the controllers first, so that they can release their finalizers. Components with restartAfterUse are restored last.
// It goes on after an error, because each part that succeeds leaves less behind.
func (s *sweeper) sweep(ctx context.Context, presence *lease.Presence) error {
	left, err := s.search(ctx)
	if err != nil {
		return err
	}
	changed := s.chooseChanged(left.changed)
	records, unreadable := s.chooseRecords(left.records)
	if len(changed)+len(records) == 0 {
		return errors.Join(unreadable, s.remove(ctx, left))
	}
	// Restoring a component restarts it, so no scenario of a live run may be running.
	done := progress.Waitingf("waiting for a turn of its own")
	release, err := presence.Turn(ctx, s.Run+"-sweep", true, nil, lease.Room{})
	done()
	if err != nil {
		return err
	}
	defer func() { _ = release(context.WithoutCancel(ctx)) }()

	controllers, others := s.controllersAmong(changed, records)
	problems := lists.Map(others, func(object *kube.Object) error { return undo.Restore(ctx, s.client, object) })
	problems = append(problems, unreadable, s.restore(ctx, controllers, false))
	if left, err = s.searchAgain(ctx, left); err == nil {
		err = s.remove(ctx, left)
	}
	problems = append(problems, err, s.restore(ctx, controllers, true))
	for _, controller := range controllers {
		problems = append(problems, controller.returnCustom(ctx))
	}
	return errors.Join(problems...)
}

// searchAgain repeats the search after controllers were restored, because a stopped controller could not serve its API or convert its objects.
func (s *sweeper) searchAgain(ctx context.Context, before leftovers) (leftovers, error) {
	if before.unsearched != nil {
		// Wait, because the API server takes a while to notice that an aggregated API is back. If it never does, the search reports the error.
		waiting, cancel := context.WithTimeout(ctx, min(s.Profile.Timeouts.Teardown.Time(), time.Minute))
		defer cancel()
		_ = kube.Retry(waiting, func() error {
			_, _, err := s.client.Discovery().ServerGroupsAndResources()
			return err
		})
	}
	return s.search(ctx)
}

// chooseChanged reports each object that is marked as changed by a run. It returns the objects to restore, which excludes copies of a marked object.
func (s *sweeper) chooseChanged(objects []*kube.Object) (changed []*kube.Object) {
	for _, object := range objects {
		run := object.GetLabels()[undo.ChangedByLabel]
		if undo.IsCopy(object) {
			s.report(SweepKeeps, fmt.Sprintf("%s, which is a copy of an object that run %s changed", kube.Describe(object), run))
			continue
		}
		s.report(SweepRestores, fmt.Sprintf("%s, changed by run %s", kube.Describe(object), run))
		changed = append(changed, object)
	}
	return changed
}

// chooseRecords reads and reports the records of dead runs, and returns them by the name of their component.
// It keeps a record that no run would have written, because whoever can create a Secret could otherwise have a sweep write any object.
func (s *sweeper) chooseRecords(secrets []*kube.Object) (records map[string][]*undo.Record, problems error) {
	records = map[string][]*undo.Record{}
	for _, secret := range secrets {
		record, err := undo.ReadRecord(secret)
		if problems = errors.Join(problems, err); err != nil {
			continue
		}
		run := secret.GetLabels()[undo.RecordLabel]
		owner := lists.Find(s.Components.Components, func(c *component.Component) bool {
			return (&deploymentController{config: s.Config, component: c}).owns(record.Original)
		})
		// The client ignores the namespace of a cluster-scoped object, so a false one could pass any such object off as a component's.
		namespaced, err := s.client.Namespaced(record.Original.GroupVersionKind())
		switch {
		case origin.IsCopied(secret, "data") || secret.GetNamespace() != cmp.Or(record.Original.GetNamespace(), s.Profile.LeaseNamespace):
			s.report(SweepKeeps, fmt.Sprintf("%s, which is a copy of a record of run %s", kube.Describe(secret), run))
		case err != nil:
			problems = errors.Join(problems, fmt.Errorf("the record in %s: %w", kube.Describe(secret), err))
		case namespaced != (record.Original.GetNamespace() != ""):
			s.report(SweepKeeps, fmt.Sprintf("%s, which no run wrote, because its namespace for a %s does not fit that kind", kube.Describe(secret), record.Original.GetKind()))
		case owner == nil:
			problems = errors.Join(problems, fmt.Errorf("run %s changed %s, which belongs to no known component; sweep with the components and the profile of that run",
				run, kube.Describe(record.Original)))
		default:
			s.report(SweepRestores, fmt.Sprintf("%s, changed by run %s", kube.Describe(record.Original), run))
			records[owner.Name] = append(records[owner.Name], record)
		}
	}
	return records, problems
}

func (s *sweeper) restore(ctx context.Context, controllers []*deploymentController, restartAfterUse bool) (err error) {
	for _, controller := range controllers {
		if controller.component.RestartAfterUse == restartAfterUse {
			ctx, cancel := context.WithTimeout(ctx, s.Profile.Timeouts.Teardown.Time())
			err = errors.Join(err, controller.Restore(ctx))
			cancel()
		}
	}
	return err
}

func (s *sweeper) remove(ctx context.Context, left leftovers) error {
	plan := s.plan(ctx, left)
	// If dismantling fails, nothing is deleted, because the next attempt may need objects such as credentials.
	err := s.dismantle(ctx, left.created)
	if err == nil {
		teardown := &own.Teardown{
			Name: "sweep", Client: s.client, Cluster: report.Cluster{Existing: true}, Timeout: s.Profile.Timeouts.Teardown.Time(),
			WaitForRemoval: s.client.WaitForRemoval, Warn: progress.Say,
		}
		teardown.LoadLeftovers(plan.origins, slices.Concat(slices.Collect(maps.Values(plan.roots))...), plan.families)
		if err = teardown.Remove(ctx); err == nil {
			err = teardown.Finish(ctx)
		}
	}
	return errors.Join(plan.err, err, left.unsearched)
}

// controllersAmong returns a controller for each component that has records, or a Deployment among the changed objects. It also returns the remaining objects.
func (s *sweeper) controllersAmong(changed []*kube.Object, records map[string][]*undo.Record) (controllers []*deploymentController, others []*kube.Object) {
	others = slices.Clone(changed)
	for _, known := range s.Components.Components {
		belongs := func(object *kube.Object) bool {
			return slices.ContainsFunc(known.Controllers, func(c component.Controller) bool {
				return c.Namespace == object.GetNamespace() && c.Deployment == object.GetName()
			})
		}
		if i := slices.IndexFunc(others, belongs); i >= 0 || len(records[known.Name]) > 0 {
			deadRun := s.Config
			if i >= 0 {
				deadRun.Run = others[i].GetLabels()[undo.ChangedByLabel]
			}
			controllers = append(controllers, &deploymentController{config: deadRun, client: s.client, component: known, borrowed: records[known.Name]})
			others = slices.DeleteFunc(others, belongs)
		}
	}
	return controllers, others
}

// dismantle runs the components' Dismantle hooks on the namespaces of the dead runs.
func (s *sweeper) dismantle(ctx context.Context, created []*kube.Object) error {
	var problems []error
	for _, known := range s.Components.Components {
		for _, h := range s.Hooks.Named(known.Hooks) {
			if h.Dismantle == nil || detect(ctx, s.client, known).missing != "" {
				continue
			}
			for _, object := range created {
				if id := object.GetLabels()[kube.ScenarioLabel]; id != "" && object.GroupVersionKind() == kube.Namespace {
					done := progress.Waitingf("waiting until %s has emptied %s", known.Name, object.GetName())
					problems = append(problems, h.Dismantle(ctx, &hook.Scene{Client: s.client, ID: id, Namespace: object.GetName(), Wait: poll}))
					done()
				}
			}
		}
	}
	return errors.Join(problems...)
}

func poll(ctx context.Context, limit time.Duration, condition func() (string, error)) error {
	missing := ""
	err := wait.PollUntilContextTimeout(ctx, 2*time.Second, limit, true, func(context.Context) (_ bool, err error) {
		missing, err = condition()
		return missing == "", err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%s: %w", missing, err)
	}
	return err
}
