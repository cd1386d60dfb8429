package engine

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// lagging is a stage whose watch of Jobs is behind until it is synced.
type lagging struct {
	Stage
	catchUp func()
}

func (lagging) Virtual() bool { return false }

func (s lagging) Sync(context.Context, kube.Scope) error {
	s.catchUp()
	return nil
}

func TestAViolationAcrossKindsCountsOnlyIfFreshReadsConfirmIt(t *testing.T) {
	check, err := expr.Compile("size(objects('v1', 'Pod')) <= size(objects('batch/v1', 'Job'))")
	require.NoError(t, err)
	for _, jobExists := range []bool{true, false} {
		view := newSight("ns", "id", nil, &secrets{})
		arrive := func(kind kube.Kind) {
			object := kube.NewObject(kind, "ns", "x")
			object.SetUID(types.UID(kind.Kind))
			view.OnChange(kube.Change{Object: object})
		}
		i := &invariant{saw: map[kube.Kind]bool{}, Invariant: scenario.Invariant{Check: check}, kinds: []kube.Kind{kube.Pod, kube.Job}, vars: expr.Vars{}}
		r := &Run{sight: view, invariants: []*invariant{i}, synced: map[kube.Scope]bool{{Kind: kube.Job}: true}, stage: lagging{catchUp: func() {
			if jobExists {
				arrive(kube.Job)
			}
		}}}
		arrive(kube.Pod)
		i.judge(view)
		require.Error(t, i.violation)
		assert.Equal(t, jobExists, r.checkInvariants(t.Context()) == nil)
	}
}
