// Package cluster provides the places where scenarios run: the simulation, the local cluster, KinD and existing clusters.
package cluster

import (
	"context"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Target opens control planes.
type Target interface {
	// Clash reports whether two scenarios need different control planes.
	Clash(a, b *scenario.Scenario) bool
	// Open returns a control plane with the named components. After an error, nothing is left to close.
	Open(ctx context.Context, needs []string) (Cluster, error)
}

// Cluster is an open control plane.
type Cluster interface {
	engine.Cluster
	// Parallelism is how many scenarios should run at once, unless the user sets a number.
	Parallelism() int
	// Access returns the flags that kubectl needs to reach the cluster.
	Access() ([]string, error)
	Close(ctx context.Context) error
}

func (c Config) crdsClash(a, b *scenario.Scenario) bool {
	others := c.Components.Named(b.Needs...)
	return slices.ContainsFunc(c.Components.Named(a.Needs...), func(own *component.Component) bool { return slices.ContainsFunc(others, own.Clashes) })
}

// installsClash reports whether two scenarios cannot share a control plane on which every installed component is visible to all scenarios.
func (c Config) installsClash(a, b *scenario.Scenario) bool {
	return c.crdsClash(a, b) || overlap(a.Needs, b.Without) || overlap(b.Needs, a.Without)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// Groups splits the runs into a small number of groups. The runs of a group can share a control plane.
func Groups(target Target, runs []scenario.Run) [][]scenario.Run {
	var groups [][]scenario.Run
	for _, run := range runs {
		i := slices.IndexFunc(groups, func(group []scenario.Run) bool {
			return !slices.ContainsFunc(group, func(member scenario.Run) bool { return target.Clash(run.Scenario, member.Scenario) })
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], run)
	}
	return groups
}

// NeedsOf returns the components that any of the runs needs.
func NeedsOf(runs []scenario.Run) []string {
	return lists.Unique(lists.FlatMap(runs, func(run scenario.Run) []string { return run.Needs }))
}
