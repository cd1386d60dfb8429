package run

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// takeShard returns the runs of one shard. It also returns the shard with Split set to a digest of how the runs were divided.
func takeShard(runs []scenario.Run, shard report.Shard, config cluster.Config) ([]scenario.Run, *report.Shard, error) {
	if shard.Count > len(runs) {
		return nil, nil, fmt.Errorf("--shard=%s: only %d runs are selected, so a shard would be empty", shard, len(runs))
	}
	efforts := map[string]time.Duration{}
	for _, run := range runs {
		efforts[run.FullName()] = effort(run, config)
	}
	shards := split(efforts, shard.Count)
	shard.Split = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", shards)))
	return slices.DeleteFunc(runs, func(run scenario.Run) bool { return !slices.Contains(shards[shard.Index-1], run.FullName()) }), &shard, nil
}

// split assigns the names in rounds, the longest runs first. Each shard gets one name in each round, so their sizes differ by at most one.
// The longest run of a round goes to the shard with the least work so far.
func split(efforts map[string]time.Duration, count int) [][]string {
	names := slices.SortedFunc(maps.Keys(efforts), func(a, b string) int { return cmp.Or(cmp.Compare(efforts[b], efforts[a]), cmp.Compare(a, b)) })
	shards, loads, order := make([][]string, count), make([]time.Duration, count), make([]int, count)
	for i := range order {
		order[i] = i
	}
	for round := range slices.Chunk(names, count) {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(loads[a], loads[b]) })
		for i, name := range round {
			shards[order[i]] = append(shards[order[i]], name)
			loads[order[i]] += efforts[name]
		}
	}
	return shards
}
