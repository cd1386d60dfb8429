package checkrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// readLive completes the input from the user's cluster. The queues come from there too if the files have no ClusterQueue.
func (c *checker) readLive(ctx context.Context, input *check.Input, queuesToo bool) (err error) {
	if input.Cluster, _, err = c.setup.Existing().Connect(); err != nil {
		return err
	}
	if input.Nodes == nil {
		if input.Nodes, err = check.ReadLiveNodes(ctx, input.Cluster); err != nil {
			return err
		}
	}
	c.liveQueues = queuesToo || !check.HasClusterQueue(input.Documents)
	return c.completeFromCluster(ctx, input, c.liveQueues)
}

func (c *checker) completeFromCluster(ctx context.Context, input *check.Input, queuesToo bool) error {
	live, err := check.ReadLive(ctx, input.Cluster, input.Documents, queuesToo, c.setup.Profile)
	if err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	input.Documents, input.Live = live.Documents, live
	return nil
}

// measure measures the input. It uses the Kueue release of the user's cluster, unless that fails to start here or the user has chosen another.
// It also returns the profile that it used.
func (c *checker) measure(ctx context.Context, input check.Input) (*check.Result, profile.Profile, error) {
	if input.Live != nil && c.prefersRelease(input.Live.Release()) {
		release := input.Live.Release()
		settings, started := withKueue(c.setup.Profile, release), false
		result, err := check.Measure(ctx, input, settings, func(ctx context.Context, settings profile.Profile, others ...string) (*cluster.LocalCluster, error) {
			opened, err := c.setup.StartKueue(ctx, settings, others...)
			started = started || err == nil
			return opened, err
		})
		if err == nil || started || ctx.Err() != nil {
			return result, settings, err
		}
		progress.Say("the cluster's Kueue %s does not start here, so %s is used: %v", release, c.setup.Profile.Components["kueue"].Version, err)
	}
	result, err := check.Measure(ctx, input, c.setup.Profile, c.setup.StartKueue)
	return result, c.setup.Profile, err
}

// prefersRelease reports whether the cluster's release of Kueue replaces the profile's.
func (c *checker) prefersRelease(release string) bool {
	if check.CheckRelease(release) != nil {
		return false
	}
	builtIn, err := catalog.BuiltIn()
	usual := builtIn.DefaultProfile().Components["kueue"].Release
	isChosen := c.setup.Profile.Components["kueue"].Release != usual || slices.Contains(c.setup.Options.Real, "kueue@"+usual.Version)
	return err == nil && !isChosen && release != usual.Version
}
