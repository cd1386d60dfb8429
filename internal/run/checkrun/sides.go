package checkrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Side is a configuration, its scheduler, and the profile that has the scheduler's release.
type Side struct {
	Component *component.Component
	Input     check.Input
	Profile   profile.Profile
}

// ReadSides reads a request as a check does, for another command. It returns the configuration, and then the old one if the request has one.
// The notes say what a comparison of the two leaves out. Unlike a check, it fails if the old configuration is missing or cannot be read.
func ReadSides(ctx context.Context, setup *run.Setup, request Request) (sides []Side, notes []string, _ error) {
	c := &checker{Request: request, setup: setup}
	old, err := c.parseAgainst()
	if err != nil {
		return nil, nil, err
	}
	if old != nil && slices.ContainsFunc(old.paths, isMissing) {
		return nil, nil, fmt.Errorf("--against: there is no %s", lists.Find(old.paths, isMissing))
	}
	input, err := c.readBoth(ctx, old)
	if err != nil {
		return nil, nil, err
	}
	settings := setup.Profile
	if c.prefersReleaseOf(input.Live) {
		settings = withRelease(settings, c.component.Name, input.Live.Release)
	}
	sides = []Side{{c.component, input, settings}}
	if old == nil {
		return sides, nil, nil
	}
	switch {
	case old.unread != "":
		return nil, nil, errors.New("--against: " + old.unread)
	case !old.HasQueues(old.input.Documents):
		return nil, nil, errors.New("--against: the old configuration has no queues")
	case old.release != "":
		settings = withRelease(settings, old.component.Name, old.release)
	}
	return append(sides, Side{old.component, old.input, settings}), old.gaps, nil
}
