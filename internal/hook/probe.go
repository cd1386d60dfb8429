package hook

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Probe holds what a readiness check needs.
type Probe struct {
	Client  *kube.Client
	Profile profile.Profile
	// Namespace and Labels are for canaries, the temporary objects that a check creates to see whether a controller reacts.
	Namespace string
	Labels    map[string]string
}

// CanaryName returns a new name for a canary.
func CanaryName() string { return "seatrial-canary-" + rand.String(6) }

// Try creates a canary, waits until the condition returns "" for it, and removes it again.
func (p Probe) Try(ctx context.Context, canary *kube.Object, condition func(*kube.Object) (missing string, err error)) error {
	kube.AddLabels(canary, p.Labels)
	created, err := p.Client.Create(ctx, canary)
	if err != nil {
		return err
	}
	waitErr := p.Client.WaitFor(ctx, kube.ScopeOf(created), func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "", errors.New("someone deleted the canary " + kube.Describe(created))
		}
		return condition(found[0])
	})
	ctx, cancel := clock.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return errors.Join(waitErr, p.Client.Remove(ctx, created))
}
