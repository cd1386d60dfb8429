package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/cluster/lease"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// leftovers are what dead runs created and changed.
type leftovers struct {
	created, changed []*kube.Object
	// families has, for each run, its created objects with their dependents.
	families []kube.Family
	// unsearched says where there may be more.
	unsearched error
}

// Sweep lists what dead runs left on the cluster, then restores and removes it.
func (c Existing) Sweep(ctx context.Context, say func(string)) (err error) {
	client, _, err := c.Connect()
	if err != nil {
		return err
	}
	presence, err := lease.Announce(ctx, client, c.Profile.LeaseNamespace, c.Run, func(error) {})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, presence.Withdraw(context.WithoutCancel(ctx))) }()
	left, err := findLeftovers(ctx, client, presence)
	if err != nil {
		return err
	}
	for _, object := range left.changed {
		say(fmt.Sprintf("%s, changed by run %s", kube.Describe(object), object.GetLabels()[undo.ChangedByLabel]))
	}
	for _, object := range left.created {
		say(fmt.Sprintf("%s, created by run %s", kube.Describe(object), object.GetLabels()[kube.RunLabel]))
	}
	if len(left.changed) > 0 {
		// Restoring restarts components, which a live run's scenario must not meet.
		done := progress.Waitingf("waiting for a turn of its own")
		release, err := presence.Turn(ctx, c.Run+"-sweep", true, nil, lease.Room{})
		done()
		if err != nil {
			return err
		}
		defer func() { _ = release(context.WithoutCancel(ctx)) }()
	}
	return errors.Join(c.remove(ctx, client, left), left.unsearched)
}

// findLeftovers lists first and asks who lives second, so that a run which starts in between is not taken for dead.
func findLeftovers(ctx context.Context, client *kube.Client, presence *lease.Presence) (left leftovers, err error) {
	if left.created, err = client.Inventory(ctx, "", kube.RunLabel); err != nil {
		left.unsearched = fmt.Errorf("more may be left, because some kinds could not be searched: %w", err)
	}
	for _, kind := range undo.Kinds {
		changed, err := client.List(ctx, kube.Scope{Kind: kind, Labels: undo.ChangedByLabel})
		if err != nil {
			return left, err
		}
		left.changed = append(left.changed, changed...)
	}
	defer progress.Waitingf("waiting to see which runs still renew their lease")()
	live, err := presence.LiveRuns(ctx)
	doomedNamespaces := map[string]bool{}
	for _, object := range left.created {
		doomedNamespaces[object.GetName()] = doomedNamespaces[object.GetName()] || object.GroupVersionKind() == kube.Namespace
	}
	left.created = slices.DeleteFunc(left.created, func(o *kube.Object) bool {
		return live[o.GetLabels()[kube.RunLabel]] || doomedNamespaces[o.GetNamespace()] || metav1.GetControllerOfNoCopy(o) != nil
	})
	left.changed = slices.DeleteFunc(left.changed, func(o *kube.Object) bool { return live[o.GetLabels()[undo.ChangedByLabel]] })
	left.findFamilies(ctx, client)
	return left, err
}

// remove follows a scenario's teardown. Controllers come back first to release their finalizers, and those that restart after use come last.
// It goes on after an error, since each part that works leaves less behind.
func (c Existing) remove(ctx context.Context, client *kube.Client, left leftovers) error {
	var problems []error
	attempt := func(work func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, c.Profile.Timeouts.Teardown.Time())
		defer cancel()
		err := work(ctx)
		problems = append(problems, err)
		return err
	}
	controllers, others := c.controllersAmong(client, left.changed)
	restore := func(restartAfterUse bool) {
		for _, controller := range controllers {
			if controller.component.RestartAfterUse == restartAfterUse {
				_ = attempt(controller.Restore)
			}
		}
	}
	for _, object := range others {
		problems = append(problems, undo.Restore(ctx, client, object))
	}
	restore(false)
	// Without dismantling, nothing is deleted. What is left, such as credentials, may be needed to finish that.
	dismantleErr := c.dismantle(ctx, client, left.created)
	problems = append(problems, dismantleErr)
	defer progress.Waitingf("waiting until the deleted objects are gone")()
	if dismantleErr == nil && attempt(func(ctx context.Context) error { return removeFamilies(ctx, client, left.families) }) != nil {
		problems = append(problems, client.ExplainStuck(ctx, left.created))
	}
	restore(true)
	return errors.Join(problems...)
}

// controllersAmong splits changed objects into the components that they are Deployments of, and the rest.
func (c Existing) controllersAmong(client *kube.Client, changed []*kube.Object) (controllers []*deploymentController, others []*kube.Object) {
	others = slices.Clone(changed)
	for _, known := range c.Components.Components {
		belongs := func(object *kube.Object) bool {
			return slices.ContainsFunc(known.Controllers, func(own component.Controller) bool {
				return own.Namespace == object.GetNamespace() && own.Deployment == object.GetName()
			})
		}
		if i := slices.IndexFunc(others, belongs); i >= 0 {
			deadRun := c.Config
			deadRun.Run = others[i].GetLabels()[undo.ChangedByLabel]
			controllers = append(controllers, &deploymentController{config: deadRun, client: client, component: known})
			others = slices.DeleteFunc(others, belongs)
		}
	}
	return controllers, others
}

// dismantle has the cluster's components empty the dead scenarios' namespaces in their own order.
func (c Existing) dismantle(ctx context.Context, client *kube.Client, created []*kube.Object) error {
	var problems []error
	for _, known := range c.Components.Components {
		for _, h := range c.Hooks.Named(known.Hooks) {
			if h.Dismantle == nil || detect(ctx, client, known).missing != "" {
				continue
			}
			for _, object := range created {
				if id := object.GetLabels()[kube.ScenarioLabel]; id != "" && object.GroupVersionKind() == kube.Namespace {
					done := progress.Waitingf("waiting until %s has emptied %s", known.Name, object.GetName())
					problems = append(problems, h.Dismantle(ctx, &hook.Scene{Client: client, ID: id, Namespace: object.GetName(), Wait: poll}))
					done()
				}
			}
		}
	}
	return errors.Join(problems...)
}

func poll(ctx context.Context, limit time.Duration, judge func() (string, error)) error {
	missing := ""
	err := wait.PollUntilContextTimeout(ctx, 2*time.Second, limit, true, func(context.Context) (_ bool, err error) {
		missing, err = judge()
		return missing == "", err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%s: %w", missing, err)
	}
	return err
}
