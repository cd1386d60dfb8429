package cli

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/check"
)

func (c *checker) readLive(ctx context.Context, input *check.Input, queuesToo bool) error {
	client, _, err := c.plan.Existing().Connect()
	input.Cluster = client
	if err == nil && input.Nodes == nil {
		input.Nodes, err = check.ReadLiveNodes(ctx, client)
	}
	if err == nil && queuesToo {
		input.Documents, err = check.ReadLiveQueues(ctx, client, c.plan.Profile.Components["kueue"].Namespace)
	}
	return err
}
