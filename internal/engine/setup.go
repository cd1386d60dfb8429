package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Variables are those that come from the profile.
func Variables(p profile.Profile, runsContainers bool) expr.Vars {
	placement, _ := kube.Untyped(kube.Pod, &corev1.PodSpec{NodeSelector: p.NodeSelector, Tolerations: p.Tolerations})
	images := map[string]any{}
	for name, image := range p.Images {
		images[name] = image
	}
	return expr.Vars{"images": images, "params": p.Params, "index": int64(0), "cluster": map[string]any{
		"runsContainers": runsContainers,
		// Only a run can tell what is free.
		"free":         nil,
		"nodeSelector": maps.Collect(maps.All(kube.Field[map[string]any](placement, "nodeSelector"))),
		"tolerations":  append([]any{}, kube.Field[[]any](placement, "tolerations")...),
	}}
}

func (r *Run) enter() (err error) {
	r.sight = newSight(r.namespace, r.id, r.abort, &r.secrets)
	demand := demandOf(r.Run, r.needs, r.vars)
	demand.ID, demand.Namespace, demand.Faults, demand.Observer = r.id, r.namespace, r.options.Faults, r.sight
	if r.stage, err = r.venue.Enter(r.ctx, demand); err != nil {
		return err
	}
	r.client, r.started, r.result.VirtualClock = r.stage.Client(), time.Now(), r.stage.Virtual()
	r.timeline = newTimeline(r.stage.Now)
	for _, part := range []func() error{r.leaveTimeToStopPaying, r.workOutValues, r.prepareComponents, r.createNamespace, r.watchFromTheStart, r.stopThoseThatSetupStarts} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

// leaveTimeToStopPaying ends a scenario that costs money long before the run's deadline, after which nothing cleans up.
func (r *Run) leaveTimeToStopPaying() error {
	const reserve = 45 * time.Minute
	deadline, limited := r.ctx.Deadline()
	if !limited || r.venue.Info().Simulated || !slices.ContainsFunc(r.needs, func(c *component.Component) bool { return c.CostsMoney }) {
		return nil
	}
	tooLate := fmt.Errorf("a scenario that costs money needs the last %s before go test's deadline to clean up; raise -timeout", reserve)
	if time.Until(deadline) <= reserve {
		return tooLate
	}
	time.AfterFunc(time.Until(deadline)-reserve, func() { r.abort(tooLate) })
	return nil
}

// workOutValues checks the requirements that need no values first, since they guard the values.
func (r *Run) workOutValues() error {
	if r.Uses("nodes") || r.Reads("cluster", "free") {
		rooms, err := r.stage.Rooms(r.ctx)
		if err != nil {
			return err
		}
		r.vars["nodes"] = describeNodes(capacity.Usable(rooms, r.options.Profile.NodeSelector, r.options.Profile.Tolerations))
		r.vars["cluster"].(map[string]any)["free"] = describeAmounts(capacity.TotalFree(rooms))
	}
	row, err := expr.Render(map[string]any(r.Case), r.vars)
	if err != nil {
		return fmt.Errorf("the case: %w", err)
	}
	values := map[string]any{}
	r.vars["case"], r.vars["values"] = row, values
	if err := r.checkRequirements(false); err != nil {
		return err
	}
	for _, value := range r.Values {
		if values[value.Name], err = expr.Render(value.Template, r.vars); err != nil {
			return value.Errorf("%w", err)
		}
	}
	return r.checkRequirements(true)
}

func (r *Run) checkRequirements(thatUseValues bool) error {
	for _, requirement := range r.Requires {
		if requirement.Check.Uses("values") != thatUseValues {
			continue
		}
		met, err := requirement.Check.Bool(r.vars)
		if err != nil {
			return requirement.Errorf("%w", err)
		}
		if !met {
			missing, err := expr.RenderText(requirement.Missing, r.vars)
			if err != nil {
				return requirement.Errorf("%w", err)
			}
			return hook.Skip("needs " + missing)
		}
	}
	return nil
}

func describeAmounts(all capacity.Amounts) map[string]any {
	described := map[string]any{}
	for name, amount := range all {
		described[string(name)] = max(amount, 0)
	}
	return described
}

func describeNodes(rooms []capacity.Node) []any {
	nodes := make([]any, len(rooms))
	for i, room := range rooms {
		nodes[i] = map[string]any{
			"name": room.Name, "labels": room.Labels, "free": describeAmounts(room.Free), "allocatable": describeAmounts(capacity.Of(room.Status.Allocatable)),
		}
	}
	return nodes
}

func (r *Run) prepareComponents() error {
	for _, c := range r.needs {
		if c.Dismantle != nil {
			r.before = append(r.before, func(ctx context.Context) error { return c.Dismantle(ctx, r.scene()) })
		}
		if c.Prepare != nil {
			if err := c.Prepare(r.ctx, r.scene()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) createNamespace() error {
	namespace := kube.NewObject(kube.Namespace, "", r.namespace)
	namespace.SetAnnotations(map[string]string{"seatrial.test/name": r.FullName()})
	keepBystandersOut(namespace, r.options.Components.Components, r.needs)
	if err := r.write(r.client, namespace); err != nil || r.venue.Info().Simulated {
		return err
	}
	// Until its default ServiceAccount exists, a namespace takes no pod.
	ctx, cancel := context.WithTimeout(r.ctx, r.options.Profile.Timeouts.Step.Time())
	defer cancel()
	scope := kube.Scope{Kind: serviceAccountKind, Namespace: r.namespace, Name: "default"}
	return r.client.Await(ctx, scope, func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "the namespace has no default ServiceAccount", nil
		}
		return "", nil
	})
}

// watchFromTheStart follows the kinds that the timeline draws, those whose history a `count: 0` or a `limit` needs, and events, which pass.
func (r *Run) watchFromTheStart() error {
	r.sight.listen(r.draw)
	kinds := r.summaryKinds()
	for _, step := range r.AllSteps() {
		for _, object := range step.Objects {
			identity, err := expr.Render(map[string]any{"apiVersion": object.Body["apiVersion"], "kind": object.Body["kind"]}, r.vars)
			if err == nil && (step.Count != nil || step.Limit != nil || object.Body["kind"] == kube.Event.Kind) {
				kinds = append(kinds, (&kube.Object{Object: identity.(map[string]any)}).GroupVersionKind())
			}
		}
	}
	for _, kind := range kinds {
		served, err := r.client.Serves(kind)
		if served {
			err = r.followEverywhere(kind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) stopThoseThatSetupStarts() error {
	seen := map[string]bool{"": true}
	for _, step := range r.Setup {
		if wanted, err := isWanted(step, r.vars); seen[step.Component] || err == nil && !wanted {
			continue
		}
		if seen[step.Component] = true; step.Verb == scenario.Start {
			if err := r.stopComponent(step, r.options.Profile.Timeouts.Start.Time(), true); err != nil {
				return err
			}
		}
	}
	return nil
}
