package own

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
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// NeighborsConfig configures Neighbors.
type NeighborsConfig struct {
	Client     *kube.Client
	Tracker    *Tracker
	RunID      string
	Components component.Set
	// MayDisplace is set if the run may disturb the cluster.
	MayDisplace bool
	// WasOwned reports whether an object was the session's when it was last seen.
	WasOwned func(types.UID) bool
	// Abort ends the session.
	Abort func(error)
}

// Neighbors keeps a session from displacing other users' work, and reports any work that is displaced anyway. A nil *Neighbors does nothing.
// It is used on a cluster that the run has created, where all work belongs to the run.
type Neighbors struct {
	config  NeighborsConfig
	guard   displace.Guard
	witness *displace.Witness
	// watching is set once the witness watches the cluster.
	watching bool
}

// NewNeighbors returns the guard of one session. Its watches end with the context.
func NewNeighbors(ctx context.Context, config NeighborsConfig) *Neighbors {
	n := &Neighbors{config: config}
	n.guard = displace.Guard{Client: config.Client, IsOwn: n.isOwn}
	for _, yunikorn := range config.Components.Named(displace.YuniKorn) {
		n.guard.YuniKornNamespace = yunikorn.Profile.Namespace
	}
	n.witness = displace.NewWitness(ctx, config.Client, func() {
		// Abort the session at once, so that the preempted work gets its resources back.
		if victims := n.victims(); len(victims) > 0 && !config.MayDisplace {
			config.Abort(victims)
		}
	})
	return n
}

// isOwn reports whether an object belongs to any scenario of this run. That is safe because scenarios that could affect each other run one at a time.
func (n *Neighbors) isOwn(object *kube.Object) bool {
	runID := n.config.RunID
	return strings.Contains(object.GetNamespace(), runID+"-") || kube.Labels(object)[kube.RunLabel] == runID || n.config.Tracker.Owns(object)
}

// Watch starts to watch the cluster for preemptions. Any object can cause a preemption, because an operator may create pods for it.
func (n *Neighbors) Watch(ctx context.Context, name string) error {
	if n == nil {
		return nil
	}
	err := n.witness.Sync(ctx)
	n.watching = err == nil
	if apierrors.IsForbidden(err) {
		progress.Say("%s: without the right to watch events in all namespaces, a preemption of other people's work would go unnoticed", name)
		return nil
	}
	return err
}

// Guards reports whether Check is enabled.
func (n *Neighbors) Guards() bool { return n != nil && !n.config.MayDisplace }

// Check returns a hook.Skip if writing these objects could displace other users' work.
func (n *Neighbors) Check(ctx context.Context, objects ...*kube.Object) error {
	if !n.Guards() {
		return nil
	}
	risk, err := n.guard.Risk(ctx, objects...)
	if risk != "" {
		return hook.Skipf("%s, which needs --allow-disruptive", risk)
	}
	return err
}

// victims returns the work of other users that the session's work has preempted.
func (n *Neighbors) victims() (victims displacedError) {
	for _, preemption := range n.witness.Preemptions() {
		victim := preemption.Victim
		if slices.ContainsFunc(preemption.Preemptors, n.config.WasOwned) && !n.config.WasOwned(victim.GetUID()) && !n.isOwn(victim) {
			victims = append(victims, kube.Describe(victim))
		}
	}
	slices.Sort(victims)
	return slices.Compact(victims)
}

// Finish is called after teardown. It reports the preempted work that is not already named in failure, which may be nil.
// It returns an error for that work, or only warns if the run may disturb the cluster.
func (n *Neighbors) Finish(ctx context.Context, failure error, warn func(format string, args ...any)) error {
	if n == nil || !n.watching {
		return nil
	}
	if err := n.witness.Sync(ctx); err != nil {
		return err
	}
	named, _ := errors.AsType[displacedError](failure)
	switch victims := slices.DeleteFunc(n.victims(), func(victim string) bool { return slices.Contains(named, victim) }); {
	case len(victims) == 0:
	case n.config.MayDisplace:
		warn("%v", victims)
	default:
		return victims
	}
	return nil
}

// displacedError lists preempted work. It is not a failed assertion, so a profile cannot list it as a known failure.
type displacedError []string

func (victims displacedError) Error() string {
	return fmt.Sprintf("the scenario's work has preempted other people's: %s", strings.Join(victims, ", "))
}
