package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// task is work that needs a cluster. Its do function calls free when the next task may start on that cluster, and may keep running afterwards.
type task struct {
	// alone is set if the task needs a whole cluster. That matters only where scenarios share controllers and nodes.
	alone  bool
	effort time.Duration
	// needs are the components that its cluster must have.
	needs []string
	do    func(opened cluster.Cluster, free func())
}

// pool holds the open clusters for one group of scenarios, and spreads tasks over them. Only the local target can have more than one.
type pool struct {
	options   Options
	targetFor func(cluster.Config) cluster.Target
	// target opens clusters with config.
	target cluster.Target
	config cluster.Config
	// open holds the open clusters. Each of them can run every run in the runs field.
	open []cluster.Cluster
	runs []scenario.Run
}

// newPool returns a pool without clusters. failed reports whether the run has failed, which decides whether --keep keeps a KinD cluster.
func newPool(plan *Plan, failed func() bool) *pool {
	targetFor := func(config cluster.Config) cluster.Target { return plan.target(config, plan.runs, failed) }
	return &pool{options: plan.Options, targetFor: targetFor, target: targetFor(plan.Config), config: plan.Config}
}

const (
	// Several clusters can share a core, because a cluster is idle most of the time while it waits for a controller.
	clustersPerCore = 3
	// A cluster on a virtual clock never waits, so it needs a core of its own. It takes about a fifth of the time that effort estimates.
	virtualSpeedUp  = 5
	memoryOfCluster = 3 << 30
	// controlPlaneTime is about how long a control plane takes to start, before any component is installed.
	controlPlaneTime = 4 * time.Second
)

// useConfig makes the pool open its next clusters with a configuration. It closes the open ones if their Kueue has other settings.
func (p *pool) useConfig(ctx context.Context, config cluster.Config) error {
	if sameKueue(p.config, config) {
		return nil
	}
	p.config, p.target = config, p.targetFor(config)
	return p.close(ctx)
}

// canRun reports whether the open clusters can run another group too.
func (p *pool) canRun(group []scenario.Run) bool {
	return len(p.open) > 0 && sets.New(cluster.NeedsOf(p.runs)...).HasAll(cluster.NeedsOf(group)...) &&
		len(cluster.Groups(p.target, slices.Concat(p.runs, group))) == 1
}

// openFor makes sure that the pool has a cluster for the group. It reuses the open ones if it can.
func (p *pool) openFor(ctx context.Context, group []scenario.Run) (err error) {
	if p.canRun(group) {
		return nil
	}
	needs := cluster.NeedsOf(group)
	var opened cluster.Cluster
	if len(p.open) == 1 && cluster.CanRefit(p.target, p.open[0], needs) {
		opened, err = cluster.Refit(ctx, p.open[0], needs)
	} else if err = p.close(ctx); err == nil {
		opened, err = p.target.Open(ctx, needs)
	}
	p.runs, p.open = group, nil
	if err == nil {
		p.open = []cluster.Cluster{opened}
	}
	return err
}

func (p *pool) close(ctx context.Context) error {
	problems := make([]error, len(p.open))
	var all sync.WaitGroup
	for i, opened := range p.open {
		all.Go(func() { problems[i] = closeCluster(ctx, p.config, opened) })
	}
	all.Wait()
	p.open = nil
	return errors.Join(problems...)
}

// closeCluster closes a cluster within the timeout of a teardown, even if the context has ended.
func closeCluster(ctx context.Context, config cluster.Config, opened cluster.Cluster) error {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), config.Profile.Timeouts.Teardown.Time())
	defer cancel()
	return opened.Close(closing)
}

// run runs the tasks, longest first. The first cluster starts with the tasks that can share a cluster.
// Tasks that need a whole cluster wait in a queue, and each free cluster takes the next one.
func (p *pool) run(ctx context.Context, tasks []task) error {
	first := p.open[0]
	tasks = slices.SortedStableFunc(slices.Values(tasks), func(a, b task) int { return cmp.Compare(b.effort, a.effort) })
	shared := lists.Filter(tasks, func(each task) bool { return !each.alone })
	alone := lists.Filter(tasks, func(each task) bool { return each.alone })
	if first.Info().IsSimulation() {
		// In simulation no task needs a whole cluster, because each scenario has its own controllers and nodes.
		shared, alone = append(shared, alone...), nil
	}
	queue := make(chan task, len(alone))
	for _, each := range alone {
		queue <- each
	}
	close(queue)

	var running sync.WaitGroup
	defer running.Wait()
	// An additional cluster gets only the components of the tasks that run alone, because any other component would slow down its start.
	needs := sets.New(lists.FlatMap(alone, func(each task) []string { return each.needs })...)
	canRunGroup := needs.HasAll(cluster.NeedsOf(p.runs)...)
	// Cancel clusters that are still starting once the queue is empty, because they would get no work.
	opening, stopOpening := context.WithCancel(ctx)
	defer stopOpening()
	open := limitStarts(p.target.Open, runtime.GOMAXPROCS(0))
	var others errgroup.Group
	added := make([]cluster.Cluster, max(p.size(alone, shared)-len(p.open), 0))
	for _, opened := range p.open[1:] {
		running.Go(func() { runQueue(&running, opened, queue) })
	}
	for i := range added {
		others.Go(func() error {
			opened, err := open(opening, sets.List(needs))
			if err == nil {
				var own sync.WaitGroup
				runQueue(&own, opened, queue)
				own.Wait()
				if !canRunGroup {
					return closeCluster(ctx, p.config, opened)
				}
				added[i] = opened
			} else if opening.Err() == nil {
				return fmt.Errorf("cannot open one more local cluster; to use only one, give --clusters=1: %w", err)
			}
			return nil
		})
	}
	runInParallel(&running, first, p.parallelism(first), shared)
	runQueue(&running, first, queue)
	stopOpening()
	err := others.Wait()
	p.open = append(p.open, slices.DeleteFunc(added, func(opened cluster.Cluster) bool { return opened == nil })...)
	return err
}

type openFunc func(ctx context.Context, needs []string) (cluster.Cluster, error)

// limitStarts limits how many clusters start in parallel. Each start keeps a core busy.
// One core is left for the scenarios that run meanwhile, so that they do not time out.
func limitStarts(open openFunc, cores int) openFunc {
	starts := semaphore.NewWeighted(int64(max(cores-1, 1)))
	return func(ctx context.Context, needs []string) (cluster.Cluster, error) {
		if err := starts.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer starts.Release(1)
		return open(ctx, needs)
	}
}

// runQueue runs tasks from the queue on a cluster, one at a time.
func runQueue(running *sync.WaitGroup, opened cluster.Cluster, queue <-chan task) {
	for each := range queue {
		runInParallel(running, opened, 1, []task{each})
	}
}

// runInParallel runs up to limit tasks in parallel on a cluster, and waits until each has called free. Wait on running for them to finish.
func runInParallel(running *sync.WaitGroup, opened cluster.Cluster, limit int, tasks []task) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, each := range tasks {
		group.Go(func() error {
			freed := make(chan struct{})
			free := sync.OnceFunc(func() { close(freed) })
			running.Go(func() {
				defer free()
				each.do(opened, free)
			})
			<-freed
			return nil
		})
	}
	_ = group.Wait()
}

// parallelism returns how many scenarios run at once on a cluster.
func (p *pool) parallelism(opened cluster.Cluster) int {
	return cmp.Or(p.options.Parallel, opened.Parallelism())
}

// size returns how many clusters to use for the tasks.
func (p *pool) size(alone, shared []task) int {
	first, isLocal := p.open[0].(*cluster.LocalCluster)
	if !isLocal || p.options.RunPods {
		return 1
	}
	most := len(alone) + min(len(shared), 1)
	if p.options.Clusters > 0 {
		return min(most, p.options.Clusters)
	}
	memory, err := isolate.Memory()
	if err != nil {
		return 1
	}
	limit, start, forCores := p.parallelism(first), controlPlaneTime+first.InstallTime, clustersPerCore*runtime.GOMAXPROCS(0)
	if first.Info().VirtualClock {
		start, forCores = start*virtualSpeedUp, runtime.GOMAXPROCS(0)
	}
	worthwhile := worthwhileClusters(totalEffort(alone), totalEffort(shared)/time.Duration(limit), start)
	return min(most, worthwhile, forCores, int(memory/memoryOfCluster), limit)
}

// worthwhileClusters returns the number of clusters that finishes the work soonest. Starting a cluster is CPU-bound, so the start times add up:
// with n clusters a run takes n*start + alone/n, which is least at n = sqrt(alone/start).
// More clusters also gain nothing once the tasks that run alone end before the shared ones.
func worthwhileClusters(alone, shared, start time.Duration) int {
	best := int(math.Sqrt(float64(alone) / float64(start)))
	if shared > 0 {
		best = min(best, 1+max(int(alone/shared), 1))
	}
	return max(best, 1)
}

func totalEffort(tasks []task) time.Duration {
	return lists.Sum(tasks, func(each task) time.Duration { return each.effort })
}
