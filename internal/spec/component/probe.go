package component

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Probe is what Works gets.
type Probe struct {
	Client  *kube.Client
	Profile profile.Profile
	// Namespace takes any canary, and Labels go on it.
	Namespace string
	Labels    map[string]string
}

// CanaryName returns a new name for a canary.
func CanaryName() string { return "seatrial-canary-" + rand.String(6) }

// Try creates a canary, waits until the judge returns "" for it, and removes it again.
func (p Probe) Try(ctx context.Context, canary *kube.Object, judge func(*kube.Object) (missing string, err error)) error {
	kube.AddLabels(canary, p.Labels)
	if _, err := p.Client.Create(ctx, canary); err != nil {
		return err
	}
	seen := p.Client.Await(ctx, kube.ScopeOf(canary), func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "", errors.New("someone deleted the canary " + kube.Describe(canary))
		}
		return judge(found[0])
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return errors.Join(seen, p.Client.Remove(ctx, canary))
}

// TryStatus is Try for a controller that shows itself by writing a field of the canary's status.
func (p Probe) TryStatus(ctx context.Context, canary *kube.Object, field string) error {
	return p.Try(ctx, canary, func(current *kube.Object) (string, error) {
		if value := kube.Field[any](current, "status", field); value == nil || value == "" {
			return "no controller has looked at a new " + canary.GetKind(), nil
		}
		return "", nil
	})
}
