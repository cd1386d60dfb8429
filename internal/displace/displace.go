// Package displace predicts whether a scenario's work could make a scheduler preempt other users' work, and detects when it has.
//
// Each scheduler has one rule. A rule reports a risk unless it can show that there is none, since a needless skip does no harm.
package displace

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// Guard checks the writes of one scenario on a cluster that other people use.
type Guard struct {
	Client *kube.Client
	// IsOwn reports whether an object belongs to this run.
	IsOwn func(*kube.Object) bool
	// YuniKornNamespace is the namespace of YuniKorn's ConfigMaps.
	YuniKornNamespace string

	// written holds the latest manifest of each object that matters to a rule, in the order in which the objects were first written.
	written []*kube.Object
	// index maps each object to its position in written. The keys omit the API version, because a scenario may not use the cluster's preferred version.
	index map[kube.Key]int
}

// rule describes how the scenario's work could displace other users' work, or returns "" if it could not.
type rule func(context.Context, *view) (string, error)

var rules = []rule{kueueRisk, mcadRisk, defaultPriorityRisk, podRisk}

// Risk records objects that the scenario is about to write. It describes how they, together with the earlier ones, could displace other users' work.
// It returns "" if they could not.
func (g *Guard) Risk(ctx context.Context, objects ...*kube.Object) (string, error) {
	matters := false
	for _, object := range objects {
		if isConfiguration(object) || workOf(object) != nil {
			g.remember(object)
			matters = true
		}
	}
	if !matters {
		return "", nil
	}
	v := newView(g)
	for _, check := range rules {
		risk, err := check(ctx, v)
		if apierrors.IsForbidden(err) {
			return fmt.Sprintf("may displace other people's work, which cannot be ruled out without more rights (%v)", err), nil
		}
		if err != nil {
			// The error is not wrapped, so that a reject step cannot mistake it for a rejection of its object.
			return "", errors.New("cannot tell whether it would displace other people's work: " + err.Error())
		}
		if risk != "" {
			return risk, nil
		}
	}
	return "", nil
}

func (g *Guard) remember(object *kube.Object) {
	if i, known := g.index[kube.KeyOf(object)]; known && object.GetName() != "" {
		g.written[i] = object
		return
	}
	if g.index == nil {
		g.index = map[kube.Key]int{}
	}
	g.index[kube.KeyOf(object)] = len(g.written)
	g.written = append(g.written, object)
}

// isConfiguration reports whether an object can change how a scheduler treats existing work.
func isConfiguration(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	return kind.Group == kueue.Group || kind.GroupKind() == priorityClassKind || kind == kube.Namespace || kind == limitRangeKind
}
