package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/displace"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// bystanders keeps a scenario from displacing other people's work, and names that work if it is displaced all the same.
// It is nil on a cluster that the run has created, where all work is the run's.
type bystanders struct {
	config
	cache *cache
	guard displace.Guard
	// allowed is set if the run may disturb the cluster.
	allowed bool

	witness *displace.Witness
	// watching is set once the witness follows the cluster.
	watching bool
}

func newBystanders(c config, sandbox Sandbox, cache *cache) *bystanders {
	b := &bystanders{config: c, cache: cache}
	if guard, isShared := sandbox.(Guard); isShared {
		b.allowed = guard.AllowsDisruption(cache.ctx)
	}
	b.guard = displace.Guard{Client: sandbox.Client(), IsOwn: b.isOwn}
	for _, yunikorn := range c.options.Components.Named(displace.YuniKorn) {
		b.guard.YuniKornNamespace = yunikorn.Profile.Namespace
	}
	b.witness = displace.NewWitness(cache.ctx, sandbox.Client(), b.onPreemption)
	return b
}

// isOwn includes the objects of the run's other scenarios, which take turns where they could affect each other.
func (b *bystanders) isOwn(object *kube.Object) bool {
	runID := b.options.RunID
	return strings.Contains(object.GetNamespace(), runID+"-") || labelsOf(object)[kube.RunLabel] == runID || b.cache.ownership.owns(object)
}

// watch starts to follow the cluster's preemptions. Any object can lead to one, since an operator may make pods of it.
func (b *bystanders) watch(ctx context.Context) error {
	if b == nil {
		return nil
	}
	err := b.witness.Sync(ctx)
	b.watching = err == nil
	if apierrors.IsForbidden(err) {
		progress.Say("%s: without the right to watch events in all namespaces, a preemption of other people's work would go unnoticed", b.FullName())
		return nil
	}
	return err
}

// guards reports whether check looks at anything.
func (b *bystanders) guards() bool { return b != nil && !b.allowed }

// check comes before some objects are written. It returns a hook.Skip if they could displace other people's work.
func (b *bystanders) check(ctx context.Context, objects ...*kube.Object) error {
	if !b.guards() {
		return nil
	}
	risk, err := b.guard.Risk(ctx, objects...)
	if risk != "" {
		return hook.Skipf("%s, which needs --allow-disruptive", risk)
	}
	return err
}

// onPreemption ends the scenario at once, so that the victim gets its place back.
func (b *bystanders) onPreemption() {
	if b.allowed {
		return
	}
	if victims := b.victims(); len(victims) > 0 {
		b.cache.abort(displacedError(victims))
	}
}

// victims returns the work of other people that the scenario's work has preempted.
func (b *bystanders) victims() (victims []string) {
	b.cache.Lock()
	defer b.cache.Unlock()
	for _, preemption := range b.witness.Preemptions() {
		byScenario := slices.ContainsFunc(preemption.Preemptors, func(uid types.UID) bool { return b.cache.wasOwned[uid] })
		victim := preemption.Victim
		if byScenario && !b.cache.wasOwned[victim.GetUID()] && !b.isOwn(victim) {
			victims = append(victims, kube.Describe(victim))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(victims)))
}

// conclude comes after teardown. It reports the victims that the scenario's failure, which may be nil, has not named.
func (b *bystanders) conclude(ctx context.Context, failure error, warnings *warnings) error {
	if b == nil || !b.watching {
		return nil
	}
	if err := b.witness.Sync(ctx); err != nil {
		return err
	}
	named, _ := errors.AsType[displacedError](failure)
	victims := slices.DeleteFunc(b.victims(), func(victim string) bool { return slices.Contains(named, victim) })
	switch {
	case len(victims) == 0:
		return nil
	case b.allowed:
		warnings.add(b.Pos, "%v", displacedError(victims))
		return nil
	}
	return displacedError(victims)
}

// displacedError is no failed assertion, so a profile cannot excuse it as a known failure.
type displacedError []string

func (victims displacedError) Error() string {
	return fmt.Sprintf("the scenario's work has preempted other people's: %s", strings.Join(victims, ", "))
}
