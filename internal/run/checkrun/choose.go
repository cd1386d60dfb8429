package checkrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// chosen is the scheduler of one configuration.
type chosen struct {
	check.Scheduler
	component *component.Component
}

// schedulers returns the components that describe a scheduler. The user's own come first, then those that --real names, and then the others by name.
func (c *checker) schedulers() []chosen {
	rank := func(s chosen) int {
		return slices.Index([]bool{s.component.IsOnDisk, slices.Contains(c.setup.NamedReal(), s.component.Name), true}, true)
	}
	described := lists.Filter(c.setup.Components.Components, func(each *component.Component) bool { return each.Scheduler != nil })
	all := lists.Map(described, func(each *component.Component) chosen { return chosen{scheduler.ForCheck(each), each} })
	slices.SortFunc(all, func(a, b chosen) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.component.Name, b.component.Name))
	})
	return all
}

// choose finds the scheduler whose queues the input has: in its files, or else in its cluster. It warns about the queues of any other.
func (c *checker) choose(ctx context.Context, input *check.Input) (chosen, error) {
	all := c.schedulers()
	names := lists.Map(all, func(s chosen) string { return s.component.Name })
	if c.IsSchedulerFolder {
		if !all[0].component.IsOnDisk {
			return chosen{}, fmt.Errorf("--scheduler=%s: no component there has the key scheduler", c.Request.Scheduler)
		}
		return all[0], nil
	}
	if c.Request.Scheduler != "" {
		if i := slices.Index(names, c.Request.Scheduler); i >= 0 {
			return all[i], nil
		}
		return chosen{}, fmt.Errorf("--scheduler=%s is neither a scheduler nor a folder; %s", c.Request.Scheduler, yamlfile.Suggest(c.Request.Scheduler, names))
	}
	found := lists.Filter(all, func(s chosen) bool { return s.HasQueues(input.Documents) })
	if len(found) == 0 && input.Cluster != nil {
		found = lists.Filter(all, func(s chosen) bool {
			// Ignore the error. If it matters, reading the cluster reports it.
			queues, _ := usercluster.List(ctx, input.Cluster, kube.Scope{Kind: s.component.Scheduler.Queue.GroupVersionKind()})
			return len(queues) > 0
		})
	}
	if len(found) == 0 {
		return all[0], nil
	}
	for _, other := range found[1:] {
		check.AddFinding(&input.Warnings, check.FindingID("other-scheduler", other.component.Name), yamlfile.Pos{File: c.source()},
			"there are queues of %s too, and they were not measured; for those, give --scheduler=%s", other.component.Title(), other.component.Name)
	}
	return found[0], nil
}

// source names where the queues were looked for.
func (c *checker) source() string {
	return cmp.Or(strings.Join(c.Paths, ", "), check.WholeCluster.File)
}

// errNoQueues says which kinds were looked for.
func (c *checker) errNoQueues() error {
	all := c.schedulers()
	if c.Request.Scheduler != "" {
		all = []chosen{c.chosen}
	}
	titles := lists.Map(all, func(s chosen) string { return s.component.Title() })
	return fmt.Errorf("there is no queue of %s in %s; for a scheduler of your own, give the folder of its component.yaml with --scheduler", strings.Join(titles, " or "), c.source())
}

// checkReal returns an error if --real names a component that neither side runs.
func (c *checker) checkReal(old *baseline) error {
	for _, name := range c.setup.NamedReal() {
		if name != c.component.Name && (old == nil || name != old.component.Name) {
			return fmt.Errorf("--real=%s: this configuration runs only %s", name, c.component.Name)
		}
	}
	return nil
}
