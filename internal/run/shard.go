package run

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// parseShard reads I/N.
func parseShard(text string) (*report.Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return nil, fmt.Errorf("--shard=%s: want I/N, with I from 1 to N, as in 2/4", text)
	}
	return &report.Shard{Index: index, Count: count}, nil
}

// keepShard leaves only the runs of this shard.
func (p *Plan) keepShard() error {
	shard := *p.flags.shard
	if shard.Count > len(p.runs) {
		return fmt.Errorf("--shard=%d/%d: only %d runs are selected, so a shard would be empty", shard.Index, shard.Count, len(p.runs))
	}
	efforts := map[string]time.Duration{}
	for _, run := range p.runs {
		efforts[run.FullName()] = p.effort(run)
	}
	shards := split(efforts, shard.Count)
	shard.Split = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", shards)))
	p.runs = slices.DeleteFunc(p.runs, func(run scenario.Run) bool { return !slices.Contains(shards[shard.Index-1], run.FullName()) })
	p.shard, p.whole = &shard, p.whole && shard.Count == 1
	return nil
}

// split deals out the names in rounds, the longest first. So the shards differ by at most one run, and each round's longest goes to the lightest.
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
