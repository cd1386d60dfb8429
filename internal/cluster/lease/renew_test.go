package lease

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestAnOutage(t *testing.T) {
	for name, tc := range map[string]struct {
		lasts   time.Duration
		revoked bool
		// lost is empty where the run goes on.
		lost string
	}{
		"of an upgrade":                  {lasts: 4 * time.Minute},
		"in which another run took over": {lasts: time.Minute, revoked: true, lost: "another run considered this run dead"},
		"that does not end":              {lasts: time.Hour, lost: "could not renew its Lease for 5m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				back := time.Now().Add(tc.lasts)
				clientset := fake.NewClientset()
				clientset.PrependReactor("patch", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
					switch {
					case time.Now().Before(back):
						return true, nil, errors.New("connection refused")
					case tc.revoked:
						return true, nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), "ours")
					}
					return true, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Now()}}, nil
				})
				p := &Presence{
					client: &kube.Client{Interface: clientset}, lease: kube.NewObject(leaseKind, "", "ours"), renewals: newRenewalState(), stopped: make(chan struct{}),
				}
				var lost atomic.Bool
				go p.keepRenewing(t.Context(), func(error) { lost.Store(true) })

				time.Sleep(pauseAfter)
				err := p.renewals.wait(t.Context())
				assert.Equal(t, tc.lost != "", lost.Load())
				if tc.lost != "" {
					require.ErrorContains(t, err, tc.lost)
					assert.NoError(t, p.renewals.wait(t.Context()), "teardown is let through")
					return
				}
				require.NoError(t, err)
				assert.False(t, time.Now().Before(back), "the request was not held")
				assert.False(t, p.renewals.uninterruptedPeriod().from.Before(back), "the outage counts as observed")
			})
		})
	}
}

func TestIsDead(t *testing.T) {
	for name, tc := range map[string]struct {
		silent, observed time.Duration
		dead             bool
	}{
		"it renews":                           {silent: time.Second, observed: time.Hour},
		"it is silent while this run renews":  {silent: 31 * time.Second, observed: time.Hour, dead: true},
		"an outage silenced both":             {silent: 4 * time.Minute, observed: 10 * time.Second},
		"it did not return after that outage": {silent: 4 * time.Minute, observed: 31 * time.Second, dead: true},
		"it ended long before this run began": {silent: time.Hour, dead: true},
	} {
		now := time.Now().Truncate(time.Second)
		lease := kube.NewObject(leaseKind, "default", "theirs")
		lease.SetCreationTimestamp(metav1.NewTime(now.Add(-tc.silent)))
		lease.Object["spec"] = map[string]any{"leaseDurationSeconds": int64(leaseDuration.Seconds())}
		assert.Equal(t, tc.dead, isDead(lease, period{now.Add(-tc.observed), now}), name)
	}
}
