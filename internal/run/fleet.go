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
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// task is some work that needs a cluster. It calls free once it is in no other task's way, and may go on after that.
type task struct {
	// alone is set if it takes a whole cluster, where scenarios share controllers and nodes.
	alone  bool
	effort time.Duration
	// needs are the components that its cluster must have.
	needs []string
	do    func(opened cluster.Cluster, free func())
}

// fleet is the clusters of one group of scenarios. Those that it keeps are alike. Only local clusters come in more than one.
type fleet struct {
	target cluster.Target
	// config is the target's.
	config cluster.Config
	flags  *Flags
	// closeLimit is how long a cluster may take to close.
	closeLimit time.Duration
	// runs are the group for which the clusters were opened.
	runs     []scenario.Run
	clusters []cluster.Cluster
}

const (
	// A cluster that waits for a controller leaves its core idle most of the time.
	clustersPerCore = 3
	memoryOfCluster = 3 << 30
	// planeTime is about what a control plane's start adds to the installation.
	planeTime = 4 * time.Second
)

// serves reports whether the open clusters suit another group too.
func (f *fleet) serves(group []scenario.Run) bool {
	return len(f.clusters) > 0 && sets.New(cluster.NeedsOf(f.runs)...).HasAll(cluster.NeedsOf(group)...) &&
		len(cluster.Groups(f.target, slices.Concat(f.runs, group))) == 1
}

// turnTo leaves the fleet with a cluster for the group. It keeps what it can of the open ones.
func (f *fleet) turnTo(ctx context.Context, group []scenario.Run) (err error) {
	if f.serves(group) {
		return nil
	}
	needs := cluster.NeedsOf(group)
	var opened cluster.Cluster
	if len(f.clusters) == 1 && cluster.CanRefit(f.target, f.clusters[0], needs) {
		opened, err = cluster.Refit(ctx, f.clusters[0], needs)
	} else if err = f.close(ctx); err == nil {
		opened, err = f.target.Open(ctx, needs)
	}
	f.runs, f.clusters = group, nil
	if err == nil {
		f.clusters = []cluster.Cluster{opened}
	}
	return err
}

func (f *fleet) close(ctx context.Context) error {
	problems := make([]error, len(f.clusters))
	var all sync.WaitGroup
	for i, opened := range f.clusters {
		all.Go(func() { problems[i] = closeWithin(ctx, f.closeLimit, opened) })
	}
	all.Wait()
	f.clusters = nil
	return errors.Join(problems...)
}

// closeWithin closes a cluster even after the context has ended.
func closeWithin(ctx context.Context, limit time.Duration, opened cluster.Cluster) error {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	return opened.Close(closing)
}

// work does the tasks, the longest first. The first cluster begins with those that can share it, and all take those that run alone.
func (f *fleet) work(ctx context.Context, tasks []task) error {
	first := f.clusters[0]
	var sharers, loners []task
	for _, each := range slices.SortedStableFunc(slices.Values(tasks), func(a, b task) int { return cmp.Compare(b.effort, a.effort) }) {
		if each.alone {
			loners = append(loners, each)
		} else {
			sharers = append(sharers, each)
		}
	}
	if first.Info().VirtualClock {
		// Each scenario has controllers and nodes of its own there.
		sharers, loners = append(sharers, loners...), nil
	}
	queue := make(chan task, len(loners))
	for _, each := range loners {
		queue <- each
	}
	close(queue)

	var running sync.WaitGroup
	defer running.Wait()
	// An added cluster has only the components of the tasks that run alone, because each of the others would slow its start.
	needs := needsOf(loners)
	suitsGroup := needs.HasAll(cluster.NeedsOf(f.runs)...)
	// A cluster that is still starting when the queue is empty would get no work.
	opening, stopOpening := context.WithCancel(ctx)
	defer stopOpening()
	open := inTurns(f.target.Open, runtime.GOMAXPROCS(0))
	var others errgroup.Group
	added := make([]cluster.Cluster, max(f.size(loners, sharers)-len(f.clusters), 0))
	for _, opened := range f.clusters[1:] {
		running.Go(func() { takeTurns(&running, opened, queue) })
	}
	for i := range added {
		others.Go(func() error {
			opened, err := open(opening, sets.List(needs))
			if err == nil {
				var own sync.WaitGroup
				takeTurns(&own, opened, queue)
				own.Wait()
				if !suitsGroup {
					return closeWithin(ctx, f.closeLimit, opened)
				}
				added[i] = opened
			} else if opening.Err() == nil {
				return fmt.Errorf("one more local cluster could not be opened, and --clusters=1 does without: %w", err)
			}
			return nil
		})
	}
	share(&running, first, f.flags.parallelism(first), sharers)
	takeTurns(&running, first, queue)
	stopOpening()
	err := others.Wait()
	f.clusters = append(f.clusters, slices.DeleteFunc(added, func(opened cluster.Cluster) bool { return opened == nil })...)
	return err
}

type openFunc func(ctx context.Context, needs []string) (cluster.Cluster, error)

// inTurns limits how many clusters start at once. A start keeps a core busy,
// and one core is left to the scenarios that run meanwhile, because their time limits go on.
func inTurns(open openFunc, cores int) openFunc {
	starts := semaphore.NewWeighted(int64(max(cores-1, 1)))
	return func(ctx context.Context, needs []string) (cluster.Cluster, error) {
		if err := starts.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer starts.Release(1)
		return open(ctx, needs)
	}
}

func needsOf(tasks []task) sets.Set[string] {
	needs := sets.New[string]()
	for _, each := range tasks {
		needs.Insert(each.needs...)
	}
	return needs
}

// takeTurns has one task of the queue after the other on a cluster.
func takeTurns(running *sync.WaitGroup, opened cluster.Cluster, queue <-chan task) {
	for each := range queue {
		share(running, opened, 1, []task{each})
	}
}

// share has some tasks on a cluster at once, and returns when all have freed it.
func share(running *sync.WaitGroup, opened cluster.Cluster, atOnce int, tasks []task) {
	var pool errgroup.Group
	pool.SetLimit(atOnce)
	for _, each := range tasks {
		pool.Go(func() error {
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
	_ = pool.Wait()
}

// size is how many clusters are worth having for the tasks that run alone.
func (f *fleet) size(loners, sharers []task) int {
	first, isLocal := f.clusters[0].(*cluster.LocalCluster)
	if !isLocal || f.flags.RunPods {
		return 1
	}
	most := len(loners) + min(len(sharers), 1)
	if f.flags.Clusters > 0 {
		return min(most, f.flags.Clusters)
	}
	memory, err := isolate.Memory()
	if err != nil {
		return 1
	}
	atOnce := f.flags.parallelism(first)
	worthwhile := worthwhileClusters(totalEffort(loners), totalEffort(sharers)/time.Duration(atOnce), planeTime+first.InstallTime)
	return min(most, worthwhile, clustersPerCore*runtime.GOMAXPROCS(0), int(memory/memoryOfCluster), atOnce)
}

// worthwhileClusters weighs the work that runs alone against the starts, each of which keeps the cores busy.
// With n clusters a run takes n*start + alone/n, which is least at the root below. Nor need that work end before the shared work does.
func worthwhileClusters(alone, shared, start time.Duration) int {
	best := int(math.Sqrt(float64(alone) / float64(start)))
	if shared > 0 {
		best = min(best, 1+max(int(alone/shared), 1))
	}
	return max(best, 1)
}

func totalEffort(tasks []task) (total time.Duration) {
	for _, each := range tasks {
		total += each.effort
	}
	return total
}
