package checkrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Side is a configuration, and the profile that has its release of Kueue.
type Side struct {
	Input   check.Input
	Profile profile.Profile
}

// ReadSides reads a request as a check does, for another command. It returns the configuration, and then the old one if the request has one.
// The notes say what a comparison of the two leaves out. Unlike a check, it fails if the old configuration is missing or cannot be read.
func ReadSides(ctx context.Context, setup *run.Setup, request Request) (sides []Side, notes []string, _ error) {
	c := &checker{Request: request, setup: setup}
	old, err := parseAgainst(c.Against)
	if err != nil {
		return nil, nil, err
	}
	input, err := c.readInput(ctx)
	if err != nil {
		return nil, nil, err
	}
	c.hideSecrets(input.Documents)
	settings := setup.Profile
	if input.Live != nil && c.prefersRelease(input.Live.Release()) {
		settings = withKueue(settings, input.Live.Release())
	}
	sides = []Side{{input, settings}}
	if old == nil {
		return sides, nil, nil
	}
	if i := slices.IndexFunc(old.paths, isMissing); i >= 0 {
		return nil, nil, fmt.Errorf("--against: there is no %s", old.paths[i])
	}
	switch err := c.readBaseline(ctx, old, input); {
	case err != nil:
		return nil, nil, err
	case old.unread != "":
		return nil, nil, errors.New("--against: " + old.unread)
	case !check.HasQueues(old.input.Documents):
		return nil, nil, errors.New("--against: the old configuration has no ClusterQueue or LocalQueue")
	case old.release != "":
		settings = withKueue(settings, old.release)
	}
	return append(sides, Side{old.input, settings}), old.gaps, nil
}
