// Package scheduler attaches Go code to the components that describe a scheduler. A component without any is served by its description alone.
package scheduler

import (
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/actions"
	kueuechecker "github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/checker"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/features"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/replayer"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/mcad"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	volcanoactions "github.com/seatrial-k8s/seatrial/internal/scheduler/volcano/actions"
	volcanochecker "github.com/seatrial-k8s/seatrial/internal/scheduler/volcano/checker"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/yunikorn"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// ForCheck returns what reads and measures the configuration of a component. The component must describe a scheduler.
func ForCheck(c *component.Component) check.Scheduler {
	switch c.Name {
	case kueue.Name:
		return kueuechecker.Kueue{}
	case volcano.Name:
		return volcanochecker.New(c)
	}
	return check.Described{Component: c}
}

// ForReplay returns what plays jobs on a staged configuration. The component must describe a scheduler.
func ForReplay(c *component.Component, staged *check.Staged, quotaOnly bool) (replay.Scheduler, error) {
	described, err := replay.Describe(c, staged.Objects, staged.Profile)
	switch {
	case err != nil:
		return nil, err
	case c.Name == kueue.Name:
		return replayer.New(described, quotaOnly), nil
	case quotaOnly:
		return nil, fmt.Errorf("--quota-only: %s has no object that only takes quota, so its jobs need pods", c.Title())
	}
	return described, nil
}

// modelled has the explorer's actions and properties that know a scheduler's rules.
var modelled = map[string][]*explore.Stack{
	kueue.Name:   {&actions.Stack, features.Installed, features.Configured, features.Installed, features.Configured, features.Installed, features.Configured},
	volcano.Name: {volcanoactions.Installed, volcanoactions.Evicting},
	"mcad":       {&mcad.Stack},
	"yunikorn":   {&yunikorn.Stack},
}

// CanExplore reports whether ForExplorer takes a component.
func CanExplore(c *component.Component) bool {
	return modelled[c.Name] != nil || c.Scheduler != nil && len(c.Scheduler.Queue.Create) > 0
}

// ForExplorer returns the actions and properties for a component.
func ForExplorer(c *component.Component, settings profile.Profile) ([]*explore.Stack, error) {
	if stacks := modelled[c.Name]; stacks != nil {
		return stacks, nil
	}
	stack, err := explore.Describe(c, settings)
	return []*explore.Stack{stack}, err
}
